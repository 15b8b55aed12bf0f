"""What an outside agent did to each condition, and how agents' verdicts differ, in sentences."""

from collections.abc import Iterator

from gbench import formats as n
from gbench import via
from gbench.report import claims
from gbench.stats.headline import Analysis, Headline

MOST_NAMED = 4  # conditions, for each thing that it did
# Each count of `Client`, and what the agent did.
_DEEDS = {
    "instructions_dropped": "dropped the server's instructions",
    "instructions_cut": "cut the server's instructions",
    "results_cut": "cut tool results",
    "results_structured": "read structured content in place of text",
    "results_doubled": "sent results as both text and structured content",
}


def did(analysis: Analysis) -> Iterator[str]:
    clients = {name: own.client for name, own in analysis.conditions.items() if own.client}
    if not clients:
        return
    deeds = []
    for count, deed in _DEEDS.items():
        whole = "results" if count.startswith("results") else "runs"
        if where := [
            f"{name} ({size:,} of {n.plural(getattr(own, whole), whole[:-1])})"
            for name, own in clients.items()
            if (size := getattr(own, count))
        ]:
            deeds.append(f"{deed} under {n.listing(where, MOST_NAMED)}")
    first, *rest = deeds or ["dropped no instructions and cut no result"]
    sizes = sorted(own.own_tokens_per_turn or 0 for own in clients.values())
    added = " to ".join(dict.fromkeys(map(n.compact, (sizes[0], sizes[-1]))))
    said = [f"The agent {analysis.agent} {first}.", *(f"It {deed}." for deed in rest)]
    yield " ".join([*said, f"It added {added} tokens of its own a turn."])


def contrast(headline: Headline) -> Iterator[str]:
    """Before several agents' verdicts. It claims no more than each of them shows."""
    if not headline.other_agents:
        return
    cheapest = {
        f"{ranks[0].condition} in {via.shown(each.agent or '')}": ranks[0].condition
        for each in headline.agents
        if (ranks := claims.ranked(each))[1:] and ranks[0].per_correct is not None
    }
    said = f"{len(headline.agents)} agents ran. Each has its own result, and they are never pooled."
    if len(set(cheapest.values())) > 1:
        said += f" The lowest cost of a correct answer was under {n.listing(cheapest)}."
    yield said
