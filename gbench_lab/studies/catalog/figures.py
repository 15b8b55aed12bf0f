"""The catalog study's figures. Each function returns the path of its SVG."""

from pathlib import Path

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from gbench import formats
from gbench.report.figures import style
from gbench_lab.studies.catalog.findings import PUBLISHED, Findings
from gbench_lab.studies.catalog.params import FULL_SIZE, MODES_AT_EVERY_SIZE

CACHING = {"none": "no caching", "own": "own cache", "shared": "shared cache"}


def workflow(findings: Findings, out_dir: Path) -> Path:
    rows = findings.at_full_size
    colors, places = _colors(findings), range(len(rows))
    figure, (sizes, recalls) = style.new_figure(
        f"One lookup among {FULL_SIZE} tools took {formats.count(rows['find_run'].workflow_bytes)} "
        f"bytes through find/run, and {formats.count(rows['direct'].workflow_bytes)} directly",
        "The catalog with every request and result, a miss's second search included. "
        "Recall has its 95% interval; a mode that does not search has none.",
        height=0.8 + 0.36 * len(rows),
        note=f"The dashed line is NCP's published {PUBLISHED['find_run']:,} bytes, "
        "from a search that was told the answer.",
        ncols=2,
        sharey=True,
        width_ratios=[3, 2],
    )
    for place, row in zip(places, rows.values(), strict=True):
        color = colors[row.mode]
        sizes.plot(row.workflow_bytes, place, "o", color=color, markersize=8)
        _label(sizes, formats.count(row.workflow_bytes), row.workflow_bytes, place)
        recalls.plot(row.recall, place, "o", color=color, markersize=8, clip_on=False)
        _label(recalls, formats.percent(row.recall), row.recall, place)
        if row.recall_low is not None and row.recall_high is not None:
            recalls.hlines(place, row.recall_low, row.recall_high, color=color)
    sizes.axvline(PUBLISHED["find_run"], color=style.GREY, linestyle="--", linewidth=1, zorder=1)
    sizes.set(xscale="log", title="Bytes", ylim=(len(rows) - 0.5, -0.8))
    sizes.margins(x=0.12)
    sizes.set_yticks(places, [style.shorten(mode) for mode in rows])
    recalls.set(xlim=(0, 1.1), xticks=[0, 0.25, 0.5, 0.75, 1], title="Recall of the first search")
    style.format_axis(sizes.xaxis, formats.compact)
    style.format_axis(recalls.xaxis, formats.percent)
    return style.save(figure, out_dir, "catalog_workflow")


def growth(findings: Findings, out_dir: Path) -> Path:
    table = pd.DataFrame(dict(row) for row in findings.rows if row.mode in MODES_AT_EVERY_SIZE)
    colors = {mode: _colors(findings)[mode] for mode in table["mode"]}
    most = table["tools"].max()
    largest = table[table["tools"] == most].set_index("mode")["workflow_tokens"].map(formats.count)
    figure, (tokens, recalls) = style.new_figure(
        f"Among {most:,} tools, a lookup took {largest['find_run']} tokens through find/run, "
        f"and {largest['direct']} directly",
        f"Past {FULL_SIZE} tools the same products repeat for up to 16 sites, "
        "and a request names its site.",
        legend=colors,
        ncols=2,
    )
    searching = table.dropna(subset="recall_low")
    for axes, shown, column in (tokens, table, "workflow_tokens"), (recalls, searching, "recall"):
        sns.lineplot(
            shown,
            x="tools",
            y=column,
            hue="mode",
            palette=colors,
            marker="o",
            ax=axes,
            legend=False,
        )
        axes.set(xscale="log", ylabel="")
        axes.set_xticks(findings.payoff.sizes, map(formats.count, findings.payoff.sizes))
        axes.set_xticks([], minor=True)
    for mode, group in searching.groupby("mode"):
        band = group["tools"], group["recall_low"], group["recall_high"]
        recalls.fill_between(*band, color=colors[mode], alpha=0.12, linewidth=0)
    tokens.set(yscale="log", title="Tokens")
    recalls.set(ylim=(0, 1.03), title="Recall, with its 95% interval")
    style.format_axis(tokens.yaxis, formats.compact)
    style.format_axis(recalls.yaxis, formats.percent)
    return style.save(figure, out_dir, "catalog_growth")


def payoff(findings: Findings, out_dir: Path) -> Path:
    table = pd.DataFrame(map(dict, findings.payoff.points)).astype({"tools": float})
    table["caching"] = table["caching"].map(CACHING)
    colors = style.colors(CACHING.values())
    figure, panels = style.new_figure(
        "The catalog size from which find/run is the cheaper",
        "Above a line, find/run costs fewer dollars than listing every tool.",
        legend=colors,
        note=f"No size below {findings.payoff.sizes[0]:,} tools was measured, so lines stop there.",
        ncols=2,
        sharey=True,
    )
    top = 1.5 * max([FULL_SIZE, *table["tools"].dropna()])
    titles = {"once": "One find in the conversation", "every call": "A find before every call"}
    for axes, (finds, title) in zip(panels, titles.items(), strict=True):
        for caching, curve in table[table["finds"] == finds].groupby("caching"):
            axes.plot(curve["calls"], curve["tools"], color=colors[caching])
        axes.set(title=title, xlabel="tool calls in the conversation")
    panels[0].set(ylabel="tools", yscale="log", ylim=(0.8 * findings.payoff.sizes[0], top))
    style.format_axis(panels[0].yaxis, formats.count)
    return style.save(figure, out_dir, "catalog_payoff")


def latency(findings: Findings, out_dir: Path) -> Path:
    table = pd.DataFrame(map(dict, findings.all_timings))
    table["label"] = [f"{style.shorten(t.mode)}, {t.transport}" for t in findings.all_timings]
    labels, colors = list(dict.fromkeys(table["label"])), _colors(findings)
    figure, panels = style.new_figure(
        f"The time of one lookup among {FULL_SIZE} tools",
        "Milliseconds: a dot at the median, and a line to the 95th percentile.",
        height=0.8 + 0.26 * len(labels),
        ncols=2,
        sharex=True,
        sharey=True,
    )
    titles = {"cold": "Cold: connecting included", "warm": "Warm: on an open session"}
    for axes, (start, title) in zip(panels, titles.items(), strict=True):
        for row in table[table["start"] == start].itertuples():
            place, color = labels.index(row.label), colors[row.mode]
            axes.plot(row.median_ms, place, "o", color=color)
            if formats.known(row.p95_ms):
                axes.hlines(place, row.median_ms, row.p95_ms, color=color)
        axes.set(xscale="log", title=title, ylim=(len(labels) - 0.5, -0.5))
    panels[0].set_yticks(range(len(labels)), labels)
    style.format_axis(panels[0].xaxis, formats.compact, ticks=5)
    return style.save(figure, out_dir, "catalog_latency")


def _colors(findings: Findings) -> dict[str, str]:
    return style.colors(dict.fromkeys(["find_run", *findings.at_full_size]), baseline="direct")


def _label(axes: Axes, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (0, 7), textcoords="offset points", ha="center", size=8)
