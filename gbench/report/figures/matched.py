"""Figures of the matched correct pairs: what the same correct answer took under each condition."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gbench import formats as n
from gbench import stats
from gbench.report.claims import INTERVAL, change, solved, span, support, widest
from gbench.report.figures import marks, style
from gbench.report.figures.evidence import MODEL, Evidence
from gbench.report.verdict import overall
from gbench.stats.headline import Comparison, Verdict
from gbench.stats.in_general import MIN_MODELS
from gbench.stats.matching import SIDES

MOST_ROWS = 45  # with several comparisons; past it, each keeps its summary row alone
BLOCK = 4.4  # rows that one comparison takes in the summary picture
SHADE = "#eef1f4"


def tokens_to_answer(evidence: Evidence) -> Figure | None:
    """Tokens to the same correct answer: each comparison's summary, then its models."""
    comparisons = solved(evidence.headline)
    paired = [each for each in comparisons if each.token_reduction.estimate is not None]
    if not paired:
        return None
    rows = _rows(evidence, paired)
    pairs, possible = (sum(getattr(c, f) for c in comparisons) for f in ("pairs", "possible_pairs"))
    subtitle = f"A pair is one {evidence.noun} and task with a success under both conditions."
    if len(comparisons) == 1:
        backing = support(paired[0], evidence.scripted)
        subtitle = f"{backing[0].upper()}{backing[1:]}. {subtitle}"
    unpaired = f" A side had no success in {possible - pairs:,} of {possible:,} possible pairs."
    medians = rows["shaded"].dropna().eq("median")
    some = "" if medians.all() else f", given {MIN_MODELS} models"
    shaded = f"; a shaded row is their median{some}" if medians.any() else ""
    untested = rows["token_reduction_low"].isna().any()
    figure, (tokens, saved) = style.new_figure(
        overall(evidence.headline),
        subtitle,
        height=marks.height(rows, tight=0.205) + 0.05,
        legend=evidence.legend([*(c.condition for c in paired), evidence.headline.baseline]),
        note=evidence.note(
            "A pair's side is the median of its successes. A row is the geometric mean of its "
            f"pairs{shaded}.{unpaired if pairs < possible else ''}",
            "A row with no interval had too few successes that varied." if untested else "",
        ),
        ncols=2,
        width_ratios=[5, 2],
    )
    for ax, y in product((tokens, saved), rows["y"][rows["shaded"].notna()]):
        ax.axhspan(y - 0.6, y + 0.6, color=SHADE, linewidth=0, zorder=0)
    _draw_tokens(tokens, evidence, rows)
    _draw_savings(saved, evidence, rows)
    marks.label_rows([tokens, saved], rows)
    return figure


def typical_answer(evidence: Evidence) -> Figure | None:
    """The median pair's tokens, tool calls and dollars, on linear scales."""
    paired = [c for c in solved(evidence.headline) if c.token_reduction.estimate is not None]
    if not paired:
        return None
    panels = [("token_reduction", "Tokens", n.compact), ("call_reduction", "Tool calls", n.count)]
    panels += [("cost_reduction", "Cost", n.dollars)] if evidence.priced else []
    rows = pd.DataFrame(
        {"y": BLOCK * index + place, "condition": getattr(comparison, side)}
        | {key: getattr(getattr(comparison, key), f"{side}_median") for key, _, _ in panels}
        for index, comparison in enumerate(paired)
        for place, side in enumerate(SIDES)
    )
    rows["label"] = rows["condition"].map(evidence.short)
    best = max(paired, key=lambda each: each.token_reduction.estimate or 0)
    tokens = best.token_reduction
    figure, axes = style.new_figure(
        f"{'For scripted agents, the' if evidence.scripted else 'The'} typical correct answer took "
        f"{n.compact(tokens.condition_median)} tokens under {evidence.short[best.condition]} and "
        f"{n.compact(tokens.baseline_median)} under {evidence.short[best.baseline]}",
        "Bars are medians over the matched pairs. The change is taken pair by pair, so it need "
        "not equal the ratio of the bars.",
        height=0.35 + len(paired) * (1.1 if evidence.scripted or len(paired) > 1 else 1.6),
        note=evidence.note("", f"Under each change is its {INTERVAL}."),
        ncols=len(panels),
    )
    for ax, (key, heading, write) in zip(axes, panels, strict=True):
        values = rows[key].astype(float)
        sns.barplot(
            x=values, y=rows["y"], hue=rows["condition"], palette=evidence.colors, ax=ax,
            orient="y", native_scale=True, dodge=False, saturation=1, errorbar=None, legend=False,
        )  # fmt: skip
        for value, y in zip(values.fillna(0), rows["y"], strict=True):
            marks.tag(ax, value, y, write(value), (4, 0), size=10, weight="bold")
        for index, comparison in enumerate(paired):
            said, _, interval = _change(comparison, key).partition("\n")
            below = BLOCK * index + 1.4
            marks.tag(ax, 0, below, said, (0.1, -4), va="top", size=9, weight="bold")
            marks.tag(ax, 0, below, interval, (0.1, -17), va="top", size=7.5, color=style.MUTED)
        ax.set(xlim=(0, 1.4 * (values.fillna(0).max() or 1)), xticks=[], xlabel="", title=heading)
        marks.bare(ax)
    marks.label_rows(axes, rows)
    for ax in axes:
        ax.set_ylim(
            rows["y"].max() + (1.2 if evidence.scripted else 2 if len(paired) == 1 else 2.8), -0.6
        )
    return figure


def _change(comparison: Comparison, key: str) -> str:
    finding, scope, _ = widest(getattr(comparison, key), comparison.models)
    less = "less" if key == "cost_reduction" else "fewer"
    if finding.low is None:
        untested = ", untested" if finding.verdict is Verdict.TOO_FEW else ""
        return change(finding.estimate, less) + untested
    shown = finding.verdict is not Verdict.NOT_SHOWN
    said = change(finding.estimate, less) if shown else "no difference shown"
    return f"{said}\n{span(finding.low, finding.high, less)},\nfor {scope}"


def _rows(evidence: Evidence, comparisons: list[Comparison]) -> pd.DataFrame:
    """Each comparison's summary, then a row a model; or for a lone model, a row a task."""
    runs, baseline = evidence.runs, evidence.headline.baseline
    labels = runs[[*MODEL, "label"]].drop_duplicates()
    models = stats.by_model(runs, baseline).merge(labels, on=MODEL)
    details = models.query("criterion == 'solved'").sort_values(
        "token_reduction", ascending=False, kind="stable"
    )
    if len(labels) == 1:
        tasks = [stats.by_model(own, baseline).assign(label=t) for t, own in runs.groupby("task")]
        details = pd.concat(tasks).query("criterion == 'solved'")
    if len(comparisons) > 1 and len(details) + len(comparisons) > MOST_ROWS:
        details = details[:0]

    rows: list[dict[str, Any]] = []
    for comparison in comparisons:
        summary = _summary(comparison, models)
        if len(comparisons) > 1:
            summary["label"] = evidence.short[comparison.condition]
        elif len(labels) == 1:
            summary["label"] = labels["label"].iloc[0]
        own = details[details["condition"].eq(comparison.condition)].to_dict("records")
        top = rows[-1]["y"] + 1.4 if rows else 0
        rows.append(summary | {"y": top})
        exact = evidence.headline.comparison(comparison.condition, "exact")
        if len(comparisons) == 1 and exact.token_reduction.estimate is not None:
            top += 1
            label = f"exact only, {n.plural(exact.pairs, 'pair')}"
            rows.append(_summary(exact, models) | {"y": top, "label": label, "weight": "normal"})
        rows += [row | {"y": top + 1.2 + i, "weight": "normal"} for i, row in enumerate(own)]
    return pd.DataFrame(rows).reindex(columns=[*models.columns, "y", "weight", "shaded"])


def _summary(comparison: Comparison, models: pd.DataFrame) -> dict[str, Any]:
    reduction = comparison.token_reduction
    finding, _, in_general = widest(reduction, comparison.models)
    sides = [reduction.condition_median, reduction.baseline_median]
    if not in_general:  # that scope's estimate is the ratio of the pairs' geometric means
        models = models[models["condition"].eq(comparison.condition)]
        models = models[models["criterion"].eq(comparison.criterion)]
        logs = np.log(models[[f"{side}_tokens" for side in SIDES]])
        sides = list(np.exp(np.average(logs, axis=0, weights=models["pairs"])))
    return {
        "label": f"{'Median of' if in_general else 'All'} {n.plural(comparison.pairs, 'pair')}",
        "weight": "bold",
        "shaded": "median" if in_general else "geometric mean",
        "condition": comparison.condition,
        "baseline": comparison.baseline,
        "condition_tokens": sides[0],
        "baseline_tokens": sides[1],
        "token_reduction": finding.estimate,
        "token_reduction_low": finding.low,
        "token_reduction_high": finding.high,
    }


def _draw_tokens(ax: Axes, evidence: Evidence, rows: pd.DataFrame) -> None:
    ends = pd.concat(
        pd.DataFrame({"y": rows["y"], "condition": rows[side], "tokens": rows[f"{side}_tokens"]})
        for side in SIDES
    )
    ax.hlines(rows["y"], rows["condition_tokens"], rows["baseline_tokens"], style.GREY, lw=1.4)
    marks.dots(ax, evidence, ends, "tokens", s=54)
    cramped = rows["label"].str.len().max() > 24
    ticks, pad = (4, 0.32) if cramped else (7, 0.19)
    scale = marks.scale_x(ax, ends["tokens"], n.compact, ticks, pad)
    ax.set_title(f"Tokens{'' if cramped else ' to a correct answer'}{scale}", size=8.8)
    for row in rows.to_dict("records"):
        values = sorted(row[f"{side}_tokens"] for side in SIDES)
        for value, shift in zip(values, (-6, 6), strict=True):
            marks.tag(ax, value, row["y"], n.compact(value), (shift, -0.5), weight=row["weight"])


def _draw_savings(ax: Axes, evidence: Evidence, rows: pd.DataFrame) -> None:
    share, low, high = (rows[f"token_reduction{e}"].astype(float) for e in ("", "_low", "_high"))
    heading, right = "Saved", 1.0
    if share[rows["weight"].eq("bold")].lt(0).all():  # a negative saving reads badly
        heading, share, low, high = "Extra", -share, -high, -low
        right = max(share.max(), min(high.fillna(0).max(), 2 * share.max() + 0.5))
    colors = rows["condition"].map(evidence.colors).tolist()
    ax.barh(rows["y"], share, 0.56, color=colors, alpha=0.4, linewidth=0)
    ax.hlines(rows["y"], low, high, style.INK, linewidth=1.2)
    ax.axvline(0, color=style.MUTED, linewidth=0.8)
    # An interval from two runs can reach very far; the scale does not follow it all the way.
    left = min(0, share.min(), max(low.fillna(0).min(), min(0, share.min()) - 1))
    ax.set_xlim(left - 0.03 * (right - left), right + 0.03 * (right - left))
    ax.locator_params(
        axis="x", nbins=3 if right - left < 1.5 else 2, steps=[1, 2, 5, 10], min_n_ticks=1
    )
    style.format_axis(ax.xaxis, n.percent)
    ax.set_title(f"{heading}, with {INTERVAL}" if low.notna().any() else heading, size=8.8)
    texts = share.map(n.percent)
    gap = 8 + 6.2 * texts.str.len().max()
    for y, text, weight, *ends in zip(rows["y"], texts, rows["weight"], low, high, strict=True):
        marks.beside(ax, y, text, gap=gap, ha="right", weight=weight)
        if all(map(n.known, ends)):
            interval = " to ".join(map(_bound, ends))
            marks.beside(ax, y, f"({interval})", gap=gap + 5, color=style.MUTED, size=8)


def _bound(share: float) -> str:
    written = n.compact(100 * share) if abs(share) >= 10 else n.percent(share).removesuffix("%")
    return written.replace("-", "−")
