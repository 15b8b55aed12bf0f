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
    added = n.extent((own.own_tokens_per_turn or 0 for own in clients.values()), n.compact)
    said = [f"The agent {analysis.agent} {first}.", *(f"It {deed}." for deed in rest)]
    yield " ".join([*said, f"It added {added} tokens of its own a turn."])


def contrast(headline: Headline) -> Iterator[str]:
    """Before several agents' verdicts. It claims no more than each of them shows."""
    if not headline.other_agents:
        return
    ranked = {via.shown(each.agent or ""): claims.ranked(each) for each in headline.agents}
    ranked = {name: own for name, own in ranked.items() if own[1:] and own[0].per_correct}
    said = f"{len(headline.agents)} agents ran. Each has its own result, and they are never pooled."
    if len({own[0].condition for own in ranked.values()}) > 1:
        where = n.listing(f"{own[0].condition} in {name}" for name, own in ranked.items())
        could = ({rank.condition for rank in own if rank.could_be_best} for own in ranked.values())
        doubt = ", though that difference could be chance" * bool(set.intersection(*could))
        said += f" A correct answer cost least under {where}{doubt}."
    yield said
