"""The agent loop."""

from gbench.agents.toolbox import Toolbox
from gbench.gateway.protocols import Model
from gbench.records import Ending, Run


async def converse(model: Model, toolbox: Toolbox, run: Run) -> Ending:
    """Ask the model, run the tools that it calls, and repeat until it answers.

    Each turn joins the run as it happens, so a run that ends in an error keeps all before it.
    """
    conversation = run.conversation
    while len(conversation.turns) < run.limits.turns:
        turn = await model.reply(conversation)
        conversation.turns.append(turn)
        if turn.finish_reason == "content_filter":
            return Ending.PROVIDER_REFUSAL
        if not turn.calls:
            return Ending.ANSWERED
        await toolbox.answer(turn)
    return Ending.TURN_CAP
