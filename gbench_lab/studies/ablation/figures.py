"""The ablation's figures: the saving shared out, and the eight conditions."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from gbench import formats as n
from gbench.report.claims import INTERVAL, whose
from gbench.report.figures import marks, style
from gbench_lab.studies.ablation.analysis import NAMES, leader
from gbench_lab.studies.ablation.switches import SWITCHES

COLORS = dict(zip(SWITCHES, [style.BLUE, style.GREEN, style.PURPLE], strict=True))
_SETTINGS = {
    "joins": ("no joins", "joins"),
    "context": ("up front", "on demand"),
    "results": ("JSON", "CSV"),
}
_SCRIPTED = "Scripted agents are not language models: they repeat, so they have no intervals."


def saving_shares(effects: pd.DataFrame) -> Figure | None:
    """For each group, the way down from all switches off to all on, one switch at a time."""
    shares = effects[effects["criterion"].eq("solved") & effects["kind"].eq("share")]
    if shares.empty:
        return None
    steps = []
    for group, own in shares.groupby("group", sort=False):
        level = own["tokens_off"].iloc[0]
        steps.append({"group": group, "label": "all three off", "end": level})
        for step in own.sort_values("ratio").to_dict("records"):
            ends = {f"end{x}": level * step[f"ratio{x}"] for x in ("", "_low", "_high")}
            steps.append(step | ends | {"label": NAMES[step["term"]], "start": level})
            level = ends["end"]
        steps.append({"group": group, "label": "all three on", "end": level})
    rows = marks.place_rows(pd.DataFrame(steps))
    rows["group"] = rows["group"].map(style.shorten)
    bars, levels = rows[rows["start"].notna()], rows[rows["start"].isna()]

    notes = [] if shares["scripted"].all() else [f"Whiskers are {INTERVAL}s, for these models."]
    figure, (ax,) = style.new_figure(
        _shares_title(shares),
        "A bar is a switch's Shapley share: its step in log tokens, averaged over the six orders "
        "in which the three could be turned on. The bars add up to the whole saving.",
        height=marks.height(rows, 0.3, 0.26),
        note=" ".join([*notes, *([_SCRIPTED] if shares["scripted"].any() else [])]),
    )
    colors = bars["term"].map(COLORS).tolist()
    ax.barh(bars["y"], bars["end"] - bars["start"], 0.62, bars["start"], color=colors, linewidth=0)
    ax.hlines(bars["y"], bars["end_low"], bars["end_high"], style.INK, linewidth=1.2)
    ax.scatter(levels["end"], levels["y"], color=style.INK, zorder=3)
    for row in levels.itertuples():
        marks.tag(ax, row.end, row.y, n.count(row.end), (7, 0), weight="bold")
    for row in bars.itertuples():
        share = f"{n.percent(row.share)} of the saving" if n.known(row.share) else "no share"
        marks.beside(ax, row.y, f"×{row.ratio:.2f}, {share}")
    ends = pd.Series(marks.bounds(rows, "end"))
    ax.set(xscale="log", xlim=(ends.min() / 1.2, ends.max() * 1.7))
    style.format_axis(ax.xaxis, n.compact)
    ax.set_xlabel("Tokens to a correct answer, geometric mean (log scale)")
    marks.label_rows([ax], rows)
    return figure


def eight_conditions(cells: pd.DataFrame) -> Figure:
    """Tokens to a correct answer: a row a condition, a panel a group and a dot a task."""
    by_task = cells.groupby(["group", "task", *SWITCHES], sort=False, as_index=False).agg(
        tokens=("tokens", "median"), successes=("successes", "sum")
    )
    rows = cells[list(SWITCHES)].drop_duplicates().sort_values(list(SWITCHES))
    rows["label"] = [
        ", ".join(_SETTINGS[switch][on] for switch, on in row.items()) for _, row in rows.iterrows()
    ]
    rows = marks.place_rows(rows)
    tasks = list(cells["task"].unique())
    looks = dict(zip(tasks, zip(cycle(style.PALETTE), cycle(style.MARKERS)), strict=False))
    groups = by_task.merge(rows).groupby("group", sort=False)
    figure, axes = style.new_figure(
        "Tokens to a correct answer under each setting of the three switches",
        "A dot is the median over a task's successes; with several models, the median over those "
        "that had one. A task with no success has no dot, and is named.",
        height=marks.height(rows) + 0.2,
        legend=looks,
        note=_SCRIPTED if cells["scripted"].any() else "",
        ncols=len(groups),
    )
    for ax, (group, own) in zip(axes, groups, strict=True):
        for place, (task, (color, marker)) in enumerate(looks.items()):
            dots = own[own["task"].eq(task)]
            y = dots["y"] + 0.6 * (place - (len(tasks) - 1) / 2) / len(tasks)
            ax.scatter(dots["tokens"], y, s=26, color=color, marker=marker, zorder=3)
        for y, failed in own[own["successes"].eq(0)].groupby("y")["task"]:
            said = f"no success: {', '.join(failed)}"
            marks.beside(ax, y - 0.36, said, side=0, gap=-3, ha="left", size=7, color=style.MUTED)
        scale = marks.scale_x(ax, by_task["tokens"], n.compact, ticks=max(3, 10 // len(axes)))
        ax.set(title=style.shorten(group), xlabel=f"Tokens{scale}")
    marks.label_rows(axes, rows)
    return figure


def _shares_title(shares: pd.DataFrame) -> str:
    scripted = bool(shares["scripted"].all())
    leading = shares[shares["scripted"].eq(scripted)].dropna(subset="share")
    if leading.empty:
        return "No saving was shown, so there is none to share out"
    if not scripted and leader(leading) is None:
        return "These runs do not show which switch saves most"
    tops = leading.loc[leading.groupby("group")["share"].idxmax()]
    if tops["term"].nunique() > 1:
        return "Which switch saves most depends on the scripted agent"
    sizes = " to ".join(dict.fromkeys(map(n.percent, tops["share"].agg(["min", "max"]))))
    first = NAMES[tops["term"].iloc[0]]
    return whose(f"the largest share of the saving, {sizes}, is from {first}", scripted)
