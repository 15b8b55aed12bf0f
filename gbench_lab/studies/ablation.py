"""The ablation's switches and report. Its method and figures are in ablation.ipynb."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench import stats, via
from gbench.errors import GbenchError
from gbench.report import ReportData, cautions, method
from gbench.report.claims import INTERVAL, change, span, whose
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench.report.viewer import list_runs
from gbench.results.analysis import StudyAnalysis
from gbench.results.manifest import Manifest
from gbench.stats.cells import agent_of, model_names, with_kind
from gbench.stats.headline import PAIR

__all__ = ["NAMES", "SWITCHES", "compose", "design", "grouped_runs", "shares_title", "verdict"]

# Each switch's two settings: off, as in a pass-through gateway, and on, as in a federated one.
SWITCHES: dict[str, tuple[object, object]] = {
    "joins": (False, True),
    "context": ("up_front", "on_demand"),
    "results": ("json", "csv"),
}
NAMES = {"joins": "joins across systems", "context": "context on demand", "results": "CSV results"}
LANGUAGE_MODELS = "language models"
Leaders = Mapping[str, str | None]  # for each group, the switch that is shown to save most

_METHOD = [
    "A block is one model, effort and task. It counts only with a correct run under all eight "
    "conditions, and each condition's value is the geometric mean of those runs. A run that "
    "fails early is cheap, so tokens are never compared without a correct answer.",
    "The effects are the coefficients of {formula}, fitted by statsmodels, with off as −½ and on "
    "as +½. A switch's effect is averaged over the settings of the other two. An interaction is "
    "how much one switch multiplies the effect of another: below 1, they help each other.",
    "A switch's share is its Shapley value in log tokens, as a part of the whole. It is given "
    "only where the three together save tokens.",
    f"{INTERVAL}s and tests come from the variance between runs, and speak for these models, not "
    "for models in general. Tests are Holm-adjusted across the terms. Scripted agents get "
    "neither, and are pooled with nothing.",
    "With all three switches off, each system still takes SQL and there are few tools. A "
    "pass-through gateway also has more tools and weaker query languages, so it may cost more.",
]


def _settings(manifest: Manifest | None) -> dict[str, tuple[int, ...]]:
    """The conditions that give the three switches and nothing else, with 1 for on and 0 for off."""
    found = {}
    for name, record in manifest.conditions.items() if manifest else ():
        spec = record.endpoint.get("lab", "") if len(record.endpoint) == 1 else ""
        given = json.loads(spec) if spec.startswith("{") else {}
        if given.keys() == SWITCHES.keys() and all(given[s] in SWITCHES[s] for s in given):
            found[name] = tuple(SWITCHES[switch].index(given[switch]) for switch in SWITCHES)
    return found


def design(manifest: Manifest | None) -> pd.DataFrame:
    """A row for each condition that sets the switches, and a column for each switch.

    >>> design(results.manifest)  # doctest: +SKIP
    """
    if not (rows := _settings(manifest)):
        raise GbenchError(
            "the ablation takes a results folder with conditions such as "
            "{lab: {joins: true, context: on_demand, results: csv}}, and this has none"
        )
    switches = pd.DataFrame(rows.values(), pd.Index(rows, name="condition"), list(SWITCHES))
    if len(twins := switches.index[switches.duplicated(keep=False)]):
        raise GbenchError(f"the conditions {' and '.join(twins)} repeat a setting of the switches")
    return switches.sort_values(list(SWITCHES))


def grouped_runs(table: pd.DataFrame, switches: pd.DataFrame) -> pd.DataFrame:
    """The runs with their switches, and a `group`: each scripted agent, or an agent's models.

    >>> grouped_runs(results.table, design(results.manifest))  # doctest: +SKIP
    """
    runs = stats.marked(table).merge(switches, on="condition")
    names, agent = model_names(runs), agent_of(runs)
    several = names.groupby([runs["scripted"], agent]).transform("nunique") > 1
    pooled = names.mask(several, agent.map(lambda name: via.name_of(LANGUAGE_MODELS, name)))
    runs["group"] = with_kind(runs["model"].where(runs["scripted"], pooled), runs["scripted"])
    return runs.sort_values(["scripted", "group"], kind="stable", ignore_index=True)


def verdict(cells: pd.DataFrame, effects: pd.DataFrame, leaders: Leaders) -> list[str]:
    """The finding, as a paragraph for each group.

    >>> print(*verdict(cells, effects, leaders))  # doctest: +SKIP
    """
    said = []
    for group, own in cells.groupby("group", sort=False):
        blocks = own.groupby(PAIR)["complete"].first()
        found = effects[effects["group"].eq(group) & effects["criterion"].eq("exact")]
        if found.empty:
            said.append(
                f"{group}: no task had a correct answer under all eight conditions, so nothing "
                "can be said of the switches."
            )
            continue
        total = found[found["kind"].eq("total")].iloc[0]
        text = f"{group}: with all three switches on, {_amount(total)}"
        shares = found.dropna(subset="share").sort_values("share", ascending=False)
        parts = [f"{n.percent(row.share)} from {NAMES[row.term]}" for row in shares.itertuples()]
        text += (
            f". On the log scale, that saving is {n.listing(parts)}."
            if parts
            else "; no saving is shown."
        )
        if parts and leaders[group] is None:
            text += " These runs do not show which switch saves most."
        if not blocks.all():
            text += (
                f" This leaves out {(~blocks).sum()} of {len(blocks)} blocks (a model on a task), "
                "which lack a correct answer under some condition."
            )
        said.append(text)
    return said


def shares_title(shares: pd.DataFrame, leaders: Leaders) -> str:
    """The finding in one line, as the title of the figure of shares.

    >>> shares_title(shares, leaders)  # doctest: +SKIP
    'These runs do not show which switch saves most'
    """
    scripted = bool(shares["scripted"].all())
    leading = shares[shares["scripted"].eq(scripted)].dropna(subset="share")
    if leading.empty:
        return "No saving was shown, so there is none to share out"
    if not all(leaders[group] for group in leading["group"]):
        return "These runs do not show which switch saves most"
    tops = leading.loc[leading.groupby("group")["share"].idxmax()]
    if tops["term"].nunique() > 1:
        return "Which switch saves most depends on the scripted agent"
    sizes = n.extent(tops["share"], n.percent)
    first = NAMES[tops["term"].iloc[0]]
    return whose(f"the largest share of the saving, {sizes}, is from {first}", scripted)


def compose(
    analysis: StudyAnalysis,
    finding: list[str],
    cells: pd.DataFrame,
    effects: pd.DataFrame,
    formula: str,
    figures: list[Path],
) -> Document:
    """The report, from what the notebook computed and drew.

    >>> compose(analysis, finding, cells, effects, FORMULA, drawn).write(folder)  # doctest: +SKIP
    """
    data = ReportData(analysis)
    blocks: list[Block] = [Paragraph(text, "verdict") for text in finding]
    notes = [cautions.SCRIPTED] if cells["scripted"].any() else []
    notes += cautions.about_the_runs(data)
    blocks += [*([Bullets(notes)] if notes else []), *map(Figure, figures)]
    if not effects.empty:
        blocks += [Heading("Effects and interactions"), *_effect_tables(effects)]
    blocks += [Heading("Success under each condition"), *_cell_tables(cells)]
    blocks += [
        Heading("Method"),
        Bullets([text.format(formula=formula) for text in _METHOD]),
        Heading("What was run"),
    ]
    return Document(
        "Which difference saves the tokens",
        f"{data.headline.source} · {n.plural(len(data.every_run), 'run')}",
        [*blocks, *method.what_was_run(data)],
        list_runs(data.results),
    )


def _amount(total: pd.Series) -> str:
    text = (
        f"a correct answer took {n.count(total['tokens_on'])} tokens against "
        f"{n.count(total['tokens_off'])} with all off, {change(1 - total['ratio'])}"
    )
    if interval := span(1 - total["ratio_high"], 1 - total["ratio_low"]):
        return f"{text} ({INTERVAL} {interval})"
    return text if total["scripted"] else f"{text} (too few differing runs for an interval)"


def _effect_tables(effects: pd.DataFrame) -> Iterator[Table]:
    def times(ratio: float | None) -> str:
        return f"{ratio:.2f}×" if n.known(ratio) else n.MISSING

    terms = effects[effects["kind"].ne("share")]
    for group, own in terms.groupby("group", sort=False):
        solved, exact = (own[own["criterion"].eq(name)] for name in ("solved", "exact"))
        if exact.empty:
            continue
        by_bar = dict(zip(solved["term"], solved["ratio"], strict=True))
        differs = list(solved["ratio"]) != list(exact["ratio"])
        chance = exact["ratio_low"].notna().any()
        rows = []
        for row in exact.itertuples():
            name = " × ".join(
                NAMES.get(part, "all three, on against off") for part in row.term.split(":")
            )
            inference = [f"{times(row.ratio_low)} to {times(row.ratio_high)}", n.p_value(row.p)]
            bar = [times(by_bar.get(row.term))] * differs
            rows.append([name, times(row.ratio), *(inference if chance else []), *bar])
        columns = ["Term", "Tokens", *([INTERVAL, "p"] if chance else [])]
        columns += ["By the published bar"] * differs
        blocks = n.plural(int(exact["blocks"].iloc[0]), "block")
        yield Table(
            columns,
            rows,
            f"{group}, over {blocks}. Below 1×, a switch saves tokens, or two help each other.",
        )


def _cell_tables(cells: pd.DataFrame) -> Iterator[Table]:
    for group, own in cells.groupby("group", sort=False):
        rows, links = [], []
        for condition, under in own.sort_values(list(SWITCHES)).groupby("condition", sort=False):
            successes = int(under["successes"].sum())
            rows.append(
                [
                    condition,
                    f"{successes:,} of {under['runs'].sum():,}",
                    n.count(under["errored_runs"].sum()),
                    n.count(under["successes"].eq(0).sum()),
                    n.count(under["spent_tokens"].sum() / successes if successes else None),
                ]
            )
            links.append({"condition": condition, "model": list(under["model"].unique())})
        columns = ["Correct", "Without a score", "Cells with none", "Tokens per correct answer"]
        caption = f"{group}. Tokens are over all scored runs, failures included."
        yield Table(["Condition", *columns], rows, caption, links)
