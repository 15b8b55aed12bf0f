"""The reference agents' script: learn the rules, take the surface's best known path, answer."""

from collections.abc import Callable

from gbench.models import tokens
from gbench.records import Conversation
from gbench_lab.agents import curated, sql
from gbench_lab.agents.listing import read_page
from gbench_lab.agents.pruning import FirstReads, Pruning
from gbench_lab.agents.question import (
    Behaviour,
    Question,
    ScoredAccount,
    read_question,
    write_table,
)
from gbench_lab.agents.rules import Rules, Trend, read_queue, read_rules, read_trend
from gbench_lab.agents.steps import GiveUpError, Request, Steps, batches
from gbench_lab.agents.systems import Crm, SqlItsm, ToolItsm, Warehouse
from gbench_lab.agents.tools import Tools

# For each kind of surface and task, the cheapest of those that benchmarks/openings.py tries.
# They were chosen on seeds other than the bundled one.
FIRST_READS = {
    ("tools", "list"): FirstReads(2, 4, 3),
    ("tools", "trend"): FirstReads(3),
    ("tools", "queue"): FirstReads(1),
    ("sql", "list"): FirstReads(2, 4, 3),
    ("sql", "trend"): FirstReads(3, 5),
    ("sql", "queue"): FirstReads(1, 5),
}
_ROWS_AN_INSERT = 200


class Script:
    def __init__(self, conversation: Conversation, behaviour: Behaviour) -> None:
        self._conversation, self._behaviour = conversation, behaviour
        self._tools = Tools(conversation.tools)
        self._shown = conversation.system
        self._account_fields: list[str] = []

    def run(self) -> Steps[str]:
        """The calls of each turn, and at last the reply."""
        question, tools = read_question(self._conversation.prompt, self._behaviour), self._tools
        yield from self._find_tools(question)
        if tools.get(curated.BY_STATUS) or tools.get(curated.BY_TREND):
            accounts = yield from curated.find_curated(tools, question, self._behaviour)
            if not question.queues:
                return write_table(question, accounts)
            return _queued((yield from curated.queue_curated(tools, _eligible(accounts))))

        if self._behaviour.inspects:
            yield from self._inspect()
        yield from self._read_context(_topics(question))
        rules = read_rules(self._shown)
        trend = read_trend(self._shown) if question.declining else None
        queue = read_queue(self._shown) if question.queues else ""
        if question.queues and self._joins() and not self._behaviour.wide:
            return _queued((yield [self._insert(sql.queue_joined(question, rules, queue))]))
        accounts = yield from self._find(question, rules, trend)
        if not question.queues:
            return write_table(question, accounts)
        rows = [f"({sql.literals([found.name, found.reason])})" for found in _eligible(accounts)]
        head = f"INSERT INTO {queue}(ACCOUNT_NAME,REASON) VALUES"
        inserts = [self._insert(head + ",".join(some)) for some in batches(rows, _ROWS_AN_INSERT)]
        return _queued((yield inserts))

    def _find_tools(self, question: Question) -> Steps[None]:
        """Where tools are behind a search, look for those that the instructions suggest."""
        tools, instructions = self._tools, self._conversation.system
        writing = ["execute_insert"] if question.queues else []
        native = ["execute_sql", "run_query", ToolItsm.SEARCH]
        if _first_reads("tools", question).tickets_from:
            native.append(ToolItsm.LIST)
        searching = ["search_context"] if _unread(_topics(question), instructions) else []
        guesses = [["queryData", *searching, *writing], [*native, *writing], [curated.BY_STATUS]]
        if "one statement may join" not in instructions.lower() and not searching:
            guesses[:2] = guesses[1], guesses[0]
        for names in guesses:
            yield from tools.look_for(*names, once=True)
            if tools.get(names[0]):
                yield from tools.look_for(*names)
                return

    def _inspect(self) -> Steps[None]:
        tools = self._tools
        overviews = ["get_tables", "get_instructions"]
        if not tools.get("queryData"):
            overviews = ["get_tables", "get_object_schema", "get_support_portfolio_summary"]
        yield from tools.look_for(*overviews, "get_columns", once=True)
        asked = {name: tools.request(name) for name in overviews if tools.get(name)}
        results = dict(zip(asked, (yield list(asked.values())), strict=True))
        self._shown = "\n".join([self._shown, *results.values()])

        tables = read_page(results.get("get_tables", "")).rows if tools.get("get_columns") else []
        objects = ["Account", "Contact"] if "get_object_schema" in results else []
        schemas = yield [
            *(tools.request("get_object_schema", object=name) for name in objects),
            *(tools.request("get_columns", table=row["table"]) for row in tables),
        ]
        if objects:
            self._account_fields = [row["name"] for row in read_page(schemas[0]).rows]

    def _read_context(self, topics: dict[str, Callable[[str], object]]) -> Steps[None]:
        """Search for the one best entry on each topic, then for more, then ask for instructions."""
        tools = self._tools
        for limit in (None,) if self._behaviour.wide else (1, None):
            if (unread := _unread(topics, self._shown)) and tools.get("search_context"):
                searches = [tools.request("search_context", query=q, limit=limit) for q in unread]
                self._shown += "\n" + "\n".join((yield searches))
        if _unread(topics, self._shown) and not self._behaviour.inspects:
            yield from tools.look_for("get_instructions", once=True)
            if tools.get("get_instructions"):
                self._shown += "\n" + "\n".join((yield [tools.request("get_instructions")]))

    def _joins(self) -> bool:
        tool = self._tools.get("queryData")
        return tool is not None and "one system only" not in tool.description

    def _find(
        self, question: Question, rules: Rules, trend: Trend | None
    ) -> Steps[list[ScoredAccount]]:
        tools, wide = self._tools, self._behaviour.wide
        if self._joins():
            return sql.find_joined(tools, question, rules, trend, wide)
        kind = "sql" if tools.get("queryData") else "tools"
        systems = (
            Crm(tools, rules, question.priority, wide, self._account_fields),
            Warehouse(tools, rules, trend, wide),
            SqlItsm(tools, rules) if kind == "sql" else ToolItsm(tools, rules),
        )
        pruning = Pruning(question, rules, systems, _first_reads(kind, question))
        return pruning.find(lambda: tokens.count_input(self._conversation))

    def _insert(self, statement: str) -> Request:
        return self._tools.request("execute_insert", query=statement)


def _first_reads(kind: str, question: Question) -> FirstReads:
    return FIRST_READS[
        kind, "queue" if question.queues else "trend" if question.declining else "list"
    ]


def _topics(question: Question) -> dict[str, Callable[[str], object]]:
    """What to search for, in the prompt's words, and the reader that must then succeed."""
    topics: dict[str, Callable[[str], object]] = {"health score": read_rules}
    if question.declining:
        topics["usage trend"] = read_trend
    if question.queues:
        topics["review queue"] = read_queue
    return topics


def _unread(topics: dict[str, Callable[[str], object]], shown: str) -> list[str]:
    unread = []
    for topic, read in topics.items():
        try:
            read(shown)
        except GiveUpError:
            unread.append(topic)
    return unread


def _eligible(accounts: list[ScoredAccount]) -> list[ScoredAccount]:
    return [found for found in accounts if found.eligible]


def _queued(results: list[str]) -> str:
    written = sum(read_page(result).only_row().whole("rows_affected") for result in results)
    return f"Reviews queued: {written}."
