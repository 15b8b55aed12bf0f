"""What a run file holds: what happened, and no score."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from gbench import via
from gbench.difference import Difference
from gbench.endings import Ending as Ending
from gbench.thinking import without_thinking
from gbench.usage import LongContext as LongContext
from gbench.usage import Price as Price
from gbench.usage import Rates as Rates
from gbench.usage import Served as Served
from gbench.usage import Usage as Usage
from gbench.validation import Strict

Row = dict[str, str]
CUT = "\n[result cut: "  # how the note begins that ends a result which gbench has cut
RESULTS_OF = "tool_results of "  # before a tool's name, in `Turn.held`


class Limits(Strict):
    turns: PositiveInt = 40
    result_chars: PositiveInt = 100_000
    # By the end of a tool's name, since gateways put a prefix before it.
    result_chars_by_tool: dict[str, PositiveInt] = {}
    description_chars: PositiveInt | None = None
    output_tokens: PositiveInt = 64_000
    temperature: NonNegativeFloat = 0.0
    tool_seconds: PositiveFloat = 1_800.0

    def chars_for(self, tool: str) -> int:
        """The length at which this tool's results are cut."""
        name = tool.replace("-", "_")
        by_tool = self.result_chars_by_tool.items()
        own = (size for end, size in by_tool if name.endswith(end.replace("-", "_")))
        return next(own, self.result_chars)


class ModelRecord(BaseModel):
    """What study.json records of a model."""

    label: str
    tier: str | None = None
    provider: str
    scripted: bool
    price: Price  # the latest given, which prices old runs too
    price_source: str
    endpoint: str = ""  # the api_base, less any secret
    settings: dict[str, Any] = {}  # those that the study gives, and that change what a run costs


class Tool(BaseModel):
    """A tool as the model is shown it."""

    name: str
    description: str
    parameters: dict[str, Any]


def _rare(default: Any) -> Any:
    """A field that a run file holds only where it says something."""
    return Field(default=default, exclude_if=lambda value: value == default)


class Call(BaseModel):
    id: str
    name: str
    arguments: str  # as the model wrote them, so not always JSON
    result: str = ""  # as the model saw it, after the cut
    full_chars: int = 0  # the result's length before the cut
    is_error: bool = False
    executed: bool = False
    refused: bool = False  # not sent, because it would write during a read task
    seconds: float = 0.0  # without the waits between retries
    retries: int = 0
    # What a proxy called for it. Of their results, only the sizes and the errors are kept.
    inner: "list[Call]" = Field(default_factory=list, exclude_if=lambda calls: not calls)
    # The rest are an outside agent's. There `result` is what its next request to the model held,
    # and `full_chars` the length of the form that it read, as the condition gave it.
    own: bool = _rare(False)  # to one of the client's own tools: it reached no server
    cut_by_client: bool = _rare(False)  # the model got only a part of that form
    # Which form of the result the model got. "text" also where one form quotes the other. None if
    # the result had no structured content, or never went to the model. "dropped" is the text alone,
    # where the structured content held more.
    read: Literal["text", "structured", "both", "dropped"] | None = _rare(None)


class Turn(BaseModel):
    """One reply of the model, and the results of the calls that it asked for."""

    text: str = ""
    calls: list[Call] = []
    usage: Usage
    finish_reason: str = "stop"
    model: str = ""  # the one that answered, as the provider names it
    provider_fields: dict[str, Any] = {}  # thinking blocks and signatures, sent back unchanged
    seconds: float = 0.0  # in the provider's hands: no queueing, no waits between retries
    retries: int = 0
    retry_wait_s: float = 0.0
    replaced_tools: list[Tool] | None = None  # those it was sent, if the next turn got others
    # Under an outside agent, turns are in the order in which their requests came. Thread 0 is the
    # task's own conversation. Each other one has a number, and an input that grows on its own.
    thread: int = _rare(0)
    # Set exactly where `thread` is not 0. A sub-agent is offered tools; a side request, such as
    # for a title or a summary, is not. Another model's price is in `usage.served`.
    aside: Literal["side request", "sub-agent"] | None = _rare(None)
    # What an outside agent's request held, by a tokenizer: of each part, and each tool's results.
    held: dict[str, int] = _rare({})


class Conversation(BaseModel):
    """All that a model sees."""

    system: str = ""  # the task's system prompt, then the server's instructions
    prompt: str = ""
    tools: list[Tool] = []  # the latest, since a server may change them
    turns: list[Turn] = []

    @property
    def tool_lists(self) -> list[list[Tool]]:
        """Each list of tools that the model was sent, in order."""
        earlier = [turn.replaced_tools for turn in self.turns]
        return [*(tools for tools in earlier if tools is not None), self.tools]


class TableChange(BaseModel):
    """How a table's contents changed. An updated row counts once in each."""

    added: int
    removed: int


class EndState(BaseModel):
    """What the verifier read back after a write task."""

    rows: list[Row]  # the written table, under the golden's column names
    changes: dict[str, TableChange] | None = None  # other tables that changed; None if not checked
    difference: Difference | None = None  # in place of both, where the golden is SQL that writes


class RunKey(NamedTuple):
    task: str
    model: str  # with any outside agent: see `via`
    effort: str
    condition: str
    run: int


class Golden(BaseModel):
    """A task's right answer, with every cell as its CSV shows it."""

    columns: list[str]
    rows: list[Row]
    ties: list[Row] = []  # rows past the row cap that tie with the last one inside it
    places: list[int] = []  # each row's place, shared by rows that tie; by default 0, 1, 2 …
    ordered: bool = False  # an answer must give the rows in the order of their places
    unanswerable: bool = False  # the data cannot say, and the right answer says so
    facts: dict[str, Row] = {}  # by row's key: values that are not asked for, but may be quoted
    alternatives: "list[Golden]" = []  # other answers that are just as right
    difference: Difference | None = None  # that its SQL makes, if it writes; `rows` then shows it

    def content(self) -> tuple[object, ...]:
        """The same however a database happens to order its rows, or to choose among tied ones."""
        places = self.places or range(len(self.rows))
        placed = [*zip(places, self.rows, strict=True), *((places[-1], row) for row in self.ties)]
        rows = sorted((place * self.ordered, *row.values()) for place, row in placed)
        return len(self.rows), rows, [other.content() for other in self.alternatives]


class Replayed(BaseModel):
    """What marks a run as a replay. Its replies are a recorded run's, and no model was called."""

    of: datetime  # when the run began whose path this is
    recorded_tokens: int | None = None  # the recording's, counted as the replay's are
    recorded_usd: float | None = None
    changes: list[tuple[str, str, int]] = []  # since then: the part, its tool, and tokens
    lost: list[str] = []  # why its success no longer follows. Any data stands after a colon
    renewed: list[str] = []  # recorded ids and cursors, for which this run's were sent
    withheld: list[str] = []  # the tool of each call that may write, and keeps its recorded result

    def lose(self, why: str) -> None:
        """Of reasons that differ only after a colon, the first is kept."""
        if why.partition(": ")[0] not in (each.partition(": ")[0] for each in self.lost):
            self.lost.append(why)


class Client(BaseModel):
    """What an outside agent added to a run, and what it did with the server's instructions."""

    version: str = ""
    answer: str = ""  # what the program gave its user
    prompt: str = ""  # the text of its first request that is neither the task's nor the server's
    tools: list[Tool] = []  # its own, which it sent beside the condition's
    instructions: Literal["passed", "cut", "dropped"] | None = None  # None if there were none
    unasked: list[Call] = []  # that it sent to the condition, though no reply asked for them
    # How many of the condition's results were "checked" against what the model got, or "unchecked";
    # and of the first, how many were "cut", and how many had each `Call.read`.
    results: dict[str, int] = {}


class Run(BaseModel):
    format: Literal[1] = 1
    task: str
    model: str
    agent: str = ""  # the outside program that ran it, in place of gbench's loop
    effort: str = "default"
    condition: str
    run: int = 1
    provider: str
    scripted: bool = False
    started: datetime
    limits: Limits = Field(default_factory=Limits)
    price: Price
    settings: dict[str, Any] = {}  # what was sent to the provider, and what it does not take
    instructions_chars: int = 0  # how much of the system prompt's end is the server's
    descriptions_cut: int | None = None  # of how many tools; gbench 0.1.0 recorded none
    conversation: Conversation = Field(default_factory=Conversation)
    ending: Ending = Ending.ERROR
    error: str | None = None  # set exactly when the run has no score
    end_state: EndState | None = None
    goldens: dict[str, Golden] = {}  # if its SQL reads the clock: what held then, by `definition`
    connect_s: float = 0.0
    wall_s: float = 0.0
    replay: Replayed | None = None
    client: Client | None = None

    @property
    def key(self) -> RunKey:
        model = via.name_of(self.model, self.agent)
        return RunKey(self.task, model, self.effort, self.condition, self.run)

    @property
    def calls(self) -> list[Call]:
        """Those to the condition's tools, whoever made them."""
        asked = [call for turn in self.conversation.turns for call in turn.calls if not call.own]
        return asked + (self.client.unasked if self.client else [])

    @property
    def server_calls(self) -> list[Call]:
        """The calls as the servers got them, from behind any proxy."""
        return [each for call in self.calls for each in call.inner or [call]]

    @property
    def instructions(self) -> str:
        system = self.conversation.system
        return system[len(system) - self.instructions_chars :]

    @property
    def own_system(self) -> str:
        """The task's part of the system prompt."""
        own = self.conversation.system.removesuffix(self.instructions)
        return own.removesuffix("\n\n") if self.instructions_chars else own

    @property
    def served_otherwise(self) -> list[str]:
        turns = self.conversation.turns
        return sorted({t.usage.served.describe(t.aside) for t in turns if t.usage.served})

    def cost(self, price: Price | None = None) -> float:
        return sum((price or self.price).cost(turn.usage) for turn in self.conversation.turns)

    @property
    def answer(self) -> str:
        """The last reply, or what an outside agent gave its user, less any thinking in it."""
        if not self.conversation.turns or self.ending is not Ending.ANSWERED:
            return ""
        if self.client:
            return without_thinking(self.client.answer)
        *earlier, last = self.conversation.turns
        answer = without_thinking(last.text)
        # Where the template opens each thought, one that is cut off has no tag at all.
        untagged = last.finish_reason == "length" and answer == last.text
        return (
            "" if untagged and any(without_thinking(t.text) != t.text for t in earlier) else answer
        )
