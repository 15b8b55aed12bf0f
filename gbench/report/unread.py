"""Unread answers by condition, in words. Light to import, since the terminal prints them."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any

from gbench import formats as n
from gbench import via

MANY = 0.05  # of one condition's runs
_COUNTS = ("runs", "successes", "unread_runs", "judged_right", "judged_wrong")


def unread_in(out_dir: Path) -> Iterator[str]:
    """The sentences for the matrix.csv in a folder, if it has one."""
    agents = defaultdict(list)
    if (path := out_dir / "matrix.csv").is_file():
        with path.open(encoding="utf-8-sig", newline="") as file:
            for cell in csv.DictReader(file):
                agents[cell.get("agent", "")].append(cell)
    for agent, cells in agents.items():
        whose = f"In {via.shown(agent)}: " * (len(agents) > 1)
        yield from (whose + sentence for sentence in unread_answers(cells))


def unread_answers(cells: Iterable[Mapping[Any, Any]], judge_usd: float = 0) -> Iterator[str]:
    """From the rows of matrix.csv: what a judge decided, what is unread, and whether it matters."""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        if "unread_runs" in cell:
            sums[cell["condition"]].update({name: int(cell[name]) for name in _COUNTS})
    sums = {name: own for name, own in sums.items() if own["runs"]}
    judged = any(own["judged_right"] or own["judged_wrong"] for own in sums.values())
    if judged:
        rulings = (
            f"{own['judged_right']:,} right and {own['judged_wrong']:,} wrong under {name}"
            for name, own in sums.items()
        )
        yield f"A judge model ruled on answers that could not be read: {'; '.join(rulings)}."
    if judge_usd:
        yield f"The judge cost {n.dollars(judge_usd)}, which is in no condition's cost."
    if not any(own["unread_runs"] for own in sums.values()):
        return
    counts = (
        f"{own['unread_runs']:,} of {own['runs']:,} under {name}" for name, own in sums.items()
    )
    said = f"Unread answers count as failures: {n.listing(counts)}."
    rates = [
        (own["successes"] / own["runs"], own["unread_runs"] / own["runs"]) for own in sums.values()
    ]
    closes_a_gap = any(
        unread and own <= other <= own + unread
        for (own, unread), (other, _) in permutations(rates, 2)
    )
    if closes_a_gap or any(unread >= MANY for _, unread in rates):
        advice = "Read them" if judged else "Read them, or give the study a judge"
        said += f" If they are right, that is enough to sway the result. {advice}."
    yield said
