"""What to change: as the report's section, as a list for a comment, and for JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from gbench import formats as n
from gbench.report import claims
from gbench.report.comparisons import link
from gbench.report.document import Block, Bullets, Heading, Paragraph, Table
from gbench.results.advice import LEAST_SHARE
from gbench.stats.headline import Headline

TITLE = "What to change"
MOST_ROWS = 15  # in all, though each condition keeps its first; advice.csv has the rest
_ALONE = "Each saving is a forecast for that change alone. They overlap, so do not add them up."


def section(
    advice: pd.DataFrame | None, conditions: Sequence[str], scripted: bool
) -> Iterator[Block]:
    """`conditions` are those that were looked at."""
    if advice is None or not conditions:
        return
    least = n.percent(LEAST_SHARE)
    if advice.empty:
        yield Paragraph(f"No change was found that would save {least} of a condition's spend.")
        return
    prices = ", at the runs' own prices and cache hits" if advice["measure"].eq("usd").any() else ""
    said = [_ALONE, f"They assume that the {claims.noun(scripted)} takes the same path{prices}."]
    if scripted:
        said.append("A language model may need what a script does not.")
    if advice["sampled"].any():
        size = n.extent(advice["runs_examined"][advice["sampled"]], n.count)
        said.append(
            f"They are priced and seen in a sample of {size} of a condition's runs, but what is "
            "called unused is so in every run."
        )
    if rest := [name for name in conditions if name not in set(advice["condition"])]:
        said.append(f"Nothing that saves {least} was found under {n.listing(rest, 6)}.")
    if len(shown := _shown(advice)) < len(advice):
        said.append(f"advice.csv has {len(advice) - len(shown):,} more.")
    yield Paragraph(" ".join(said))
    for name, own in shown.groupby("condition", sort=False):
        rows = own.to_dict("records")
        per = _saving(rows[0])[1]
        yield Heading(f"Under {name}", 2)
        yield Table(
            ["Change", f"Saves per {per}", "Share", "Seen in runs", "Seen in tasks"],
            [
                [row["change"], _saving(row)[0], n.percent(row["share"]), *_seen(row)]
                for row in rows
            ],
            "No run was correct, so mend that first." * (per == "run"),
            [link(str(name), scripted) | _narrowed(row) for row in rows],
        )


def refusal(headline: Headline) -> Iterator[str]:
    if agents := [each.agent for each in headline.agents if each.agent]:
        yield (
            f"Advice is only for gbench's loop, and not for {n.listing(agents)}: an outside agent "
            "chooses what the model gets, so its runs do not show what a change would save."
        )


def as_list(advice: pd.DataFrame | None) -> Iterator[Block]:
    if advice is None or advice.empty:
        return
    yield Paragraph(f"{TITLE}. {_ALONE}")
    yield Bullets(
        [
            f"Under {row['condition']}, {' per '.join(_saving(row))} ({n.percent(row['share'])}), "
            f"seen in {' runs and '.join(_seen(row))} tasks. {row['change']}"
            for row in _shown(advice).to_dict("records")
        ]
    )


def as_records(advice: pd.DataFrame | None) -> list[dict[Any, Any]]:
    if advice is None:
        return []
    return list(advice.astype(object).where(advice.notna(), None).to_dict("records"))


def _shown(advice: pd.DataFrame) -> pd.DataFrame:
    return advice.groupby("condition").head(max(MOST_ROWS // advice["condition"].nunique(), 1))


def _saving(row: dict[Any, Any]) -> tuple[str, str]:
    if n.known(row["saving_per_correct"]):
        return n.cost(row["saving_per_correct"], row["measure"]), "correct answer"
    return n.cost(row["saving_per_run"], row["measure"]), "run"


def _seen(row: dict[Any, Any]) -> list[str]:
    return [f"{row[key]:,} of {row[f'{key}_examined']:,}" for key in ("runs", "tasks")]


def _narrowed(row: dict[Any, Any]) -> dict[str, Any]:
    """To the tasks and models that show it, unless all runs do."""
    return {key: row[key] for key in ("task", "model") if row["runs"] < row["runs_examined"]}
