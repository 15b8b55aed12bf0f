"""What an outside agent did to each condition, and how agents' verdicts differ, in words."""

from collections.abc import Iterator

from gbench import formats as n
from gbench import via
from gbench.report import claims
from gbench.stats.headline import Analysis, Client, Headline, Rank

MOST_NAMED = 4  # conditions, for each thing that it did
MOST_COLUMNS = 6  # of conditions, side by side
# Each count of `Client`, and what the agent did.
_DEEDS = {
    "instructions_dropped": "dropped the server's instructions",
    "instructions_cut": "cut the server's instructions",
    "results_cut": "cut tool results",
    "results_structured": "read structured content in place of text",
    "results_doubled": "sent results as both text and structured content",
    "structured_dropped": "dropped structured content that the text lacked",
}


def did(analysis: Analysis) -> Iterator[str]:
    clients = {name: own.client for name, own in analysis.conditions.items() if own.client}
    if not clients:
        return
    deeds = []
    for count, deed in _DEEDS.items():
        if where := [f"{name} ({of})" for name, own in clients.items() if (of := _of(count, own))]:
            deeds.append(f"{deed} under {n.listing(where, MOST_NAMED)}")
    checked = sum(own.results_checked for own in clients.values())
    first, *rest = deeds or ["dropped no instructions" + " and cut no result" * bool(checked)]
    said = [f"The agent {analysis.agent} {first}.", *(f"It {deed}." for deed in rest)]
    if unchecked := sum(own.results_unchecked for own in clients.values()):
        said.append(f"What it did to {n.plural(unchecked, 'result')} is not checked.")
    if added := [size for own in clients.values() if n.known(size := own.own_tokens_per_turn)]:
        said.append(f"It added {n.extent(map(round, added), n.compact)} tokens of its own a turn.")
    yield " ".join(said)


def by_deed(headline: Headline) -> Iterator[str]:
    """The same of several agents, over all conditions."""
    agents = {
        e.agent: [c.client for c in e.conditions.values() if c.client] for e in headline.agents
    }
    for count, deed in (_DEEDS | {"results_unchecked": "had results that are not checked"}).items():
        if who := [f"{name} ({of})" for name, own in agents.items() if (of := _of(count, *own))]:
            yield f"The agent{'s' * bool(who[1:])} {n.listing(who)} {deed}."


def _of(count: str, *clients: Client) -> str:
    """Such as "1 of 4 results", or nothing for none."""
    if not (size := sum(getattr(own, count) for own in clients)) or count == "results_unchecked":
        return f"{size:,}" * bool(size)
    whole, noun = ("runs", "run") if "instructions" in count else ("results_checked", "result")
    return f"{size:,} of {n.plural(sum(getattr(own, whole) for own in clients), noun)}"


def side_by_side(headline: Headline) -> list[list[str]]:
    """A header, and for each agent its cost per correct answer under each condition."""
    names = list(dict.fromkeys(name for each in headline.agents for name in each.conditions))
    others = [name for name in names if name != headline.baseline][: MOST_COLUMNS - 1]
    names = [name for name in names if name in (*others, headline.baseline)]
    rows = [["Agent", "Model", "Tasks", *names, "Cheapest"]]
    for each in headline.agents:
        ranks = claims.ranked(each)
        cells = {
            name: "not ranked" if own.runs else "no score" for name, own in each.conditions.items()
        }
        for rank in ranks:
            cost = f"{n.cost(rank.per_correct, rank.measure)} ({n.percent(rank.success_rate)})"
            cells[rank.condition] = cost if rank.success_rate else "none correct"
        models = [name.replace(f"{via.VIA}{each.agent}", "").split("/")[-1] for name in each.models]
        rows.append(
            [
                *(via.shown(each.agent or ""), n.listing(models, 3)),
                n.count(ranks[0].tasks if ranks else None),
                *(cells.get(name, n.MISSING) for name in names),
                _cheapest(each, ranks),
            ]
        )
    return rows


def _cheapest(analysis: Analysis, ranks: list[Rank]) -> str:
    if not (ranks[1:] and ranks[0].per_correct):
        return n.MISSING
    if ranks[1].per_correct and (pair := claims.pair(analysis, ranks)):
        return f"{ranks[0].condition}: {claims.saving(pair[0], analysis.measure)}"
    return ranks[0].condition + " (could be chance)" * any(r.could_be_best for r in ranks[1:])


def contrast(headline: Headline) -> str:
    """Before the table of several agents. It claims no more than each of them shows."""
    ranked = {via.shown(each.agent or ""): claims.ranked(each) for each in headline.agents}
    ranked = {name: own for name, own in ranked.items() if own[1:] and own[0].per_correct}
    said = [f"{len(headline.agents)} agents ran, and they are never pooled."]
    cheapest: dict[str, list[str]] = {}
    for name, own in ranked.items():
        cheapest.setdefault(own[0].condition, []).append(name)
    if len(cheapest) > 1:
        where = "; ".join(f"under {name} in {n.listing(own)}" for name, own in cheapest.items())
        could = ({rank.condition for rank in own if rank.could_be_best} for own in ranked.values())
        doubt = ", though that difference could be chance" * bool(set.intersection(*could))
        said.append(f"A correct answer cost least {where}{doubt}.")
    said.append("Here is what a correct answer cost in each, with the share of correct runs.")
    return " ".join(said)
