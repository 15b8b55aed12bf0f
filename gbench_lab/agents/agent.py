"""Runs the script one turn at a time, in place of a language model."""

from gbench.formats import compact_json
from gbench.models.tokens import count_usage
from gbench.records import Call, Conversation, Turn, Usage
from gbench_lab.agents.question import Behaviour
from gbench_lab.agents.script import Script
from gbench_lab.agents.steps import CALLS_A_TURN, GiveUpError, Request, Steps


class ReferenceAgent:
    def __init__(self, behaviour: Behaviour) -> None:
        self._behaviour = behaviour
        self._script: Steps[str] | None = None
        self._asked: list[Request] = []
        self._results: list[str] = []

    async def reply(self, conversation: Conversation) -> Turn:
        turn = Turn(usage=Usage(uncached_input=0, output=0))
        try:
            requests = self._next_requests(conversation)
        except StopIteration as finished:
            turn.text = finished.value
        except GiveUpError as cause:
            turn.text = f"I am a scripted agent, and I give up: {' '.join(str(cause).split())}."
        else:
            turn.finish_reason = "tool_calls"
            turn.calls = [
                Call(
                    id=f"call_{len(conversation.turns) + 1}_{place}",
                    name=request.tool,
                    arguments=compact_json(request.arguments),
                )
                for place, request in enumerate(requests, 1)
            ]
        turn.usage = count_usage(conversation, turn)
        return turn

    def _next_requests(self, conversation: Conversation) -> list[Request]:
        if self._script is None:
            self._script = Script(conversation, self._behaviour).run()
            self._asked = next(self._script)
        else:
            for call in conversation.turns[-1].calls:
                expected = self._asked[len(self._results)].expected_error
                if call.is_error and not (expected and expected in call.result):
                    raise GiveUpError(f"{call.name} failed with “{call.result[:200]}”")
                self._results.append(call.result)
        while len(self._results) == len(self._asked):
            self._asked, self._results = self._script.send(self._results), []
        return self._asked[len(self._results) :][:CALLS_A_TURN]
