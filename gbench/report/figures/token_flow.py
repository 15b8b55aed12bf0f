"""Where the tokens go: what models spent under each condition, beside its best known path."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import gbench_lab as lab
from gbench import formats as n
from gbench.report.figures import marks, style
from gbench.report.figures.evidence import Evidence

BEST_PATH_LABEL = "best known path (scripted)"
MOST_ROWS = 24  # past it, each condition's models share a row
PARTS = {
    "tokens_prompt": ("prompt", style.GREY),
    "tokens_instructions": ("instructions", style.PURPLE),
    "tokens_tool_definitions": ("tool definitions", style.SKY),
    "tokens_tool_results": ("tool results", style.GREEN),
    "tokens_own_output": ("own output", style.INK),
}


def token_rows(evidence: Evidence) -> pd.DataFrame:
    """The mean run's parts, by condition and model. Empty when the source has no breakdown."""
    if not set(PARTS) <= set(evidence.runs):
        return pd.DataFrame()
    runs = evidence.runs.dropna(subset=list(PARTS))
    if runs.empty:
        return pd.DataFrame()
    # Over the same tasks as the models ran, and only where it succeeded at all of them.
    ran = runs[["task", "condition"]].drop_duplicates()
    frugal = evidence.best_path
    best = frugal[frugal["solved"]].merge(ran)
    complete = best.groupby("condition")["task"].nunique().eq(ran.groupby("condition").size())
    best = best[best["condition"].map(complete).astype(bool)]
    spent = runs[
        ~(runs["model"].eq(lab.BEST_PATH_AGENT) & runs["condition"].isin(best["condition"]))
    ]
    if spent.groupby(["condition", "label"]).ngroups > MOST_ROWS:
        sizes = spent.groupby("condition")["model"].transform("nunique")
        spent = spent.assign(label=[n.plural(size, evidence.noun) for size in sizes])

    both = pd.concat([best.assign(label=BEST_PATH_LABEL), spent])
    by_task = both.groupby(["condition", "label", "task"])[list(PARTS)].mean()
    rows = by_task.groupby(["condition", "label"]).mean().reset_index()
    rows["total"] = rows[list(PARTS)].sum(axis=1)
    rows["order"] = rows["condition"].map(evidence.conditions.index)
    rows["spent"] = rows["label"].ne(BEST_PATH_LABEL)
    return rows.sort_values(["order", "spent", "total"], ignore_index=True)


def where_tokens_go(evidence: Evidence) -> Figure | None:
    """The mean run's tokens, and their shares."""
    rows = token_rows(evidence)
    if rows.empty:
        return None
    rows = marks.place_rows(rows.assign(group=rows["condition"].map(evidence.short)))
    path = f"The best known path is the scripted agent {lab.BEST_PATH_AGENT}, on the same tasks."
    figure, (totals, shares) = style.new_figure(
        _title(evidence),
        "The mean run, failures included. What is sent again on each turn is counted again.",
        height=marks.height(rows, 0.32, 0.22) - 0.1,
        legend=dict(PARTS.values()),
        note=evidence.note("" if rows["spent"].all() else path),
        ncols=2,
        width_ratios=[2, 3],
    )
    closest = min(rows["y"].diff().dropna(), default=1)  # seaborn's unit of width
    sns.barplot(
        x=rows["total"], y=rows["y"], color=style.MUTED, ax=totals,
        orient="y", native_scale=True, errorbar=None, width=0.6 / closest,
    )  # fmt: skip
    for total, y in zip(rows["total"], rows["y"], strict=True):
        marks.tag(totals, total, y, n.compact(total), (3, -0.5))
    totals.set(
        xlim=(0, 1.22 * rows["total"].max() or 1), xticks=[], xlabel="", title="Tokens a run"
    )
    marks.bare(totals)
    marks.stack(shares, rows, {part: color for part, (_, color) in PARTS.items()}, least=0.085)
    shares.set_title("Their shares")
    marks.label_rows([totals, shares], rows)
    return figure


def _title(evidence: Evidence) -> str:
    parts = evidence.runs.groupby("condition")[list(PARTS)].mean().dropna()
    totals = parts.sum(axis=1).sort_values(ascending=False)
    said = [
        f"{n.percent(parts.loc[name].max() / (totals[name] or 1))} "
        f"{PARTS[parts.loc[name].idxmax()][0]} under {evidence.short[name]}"
        for name in dict.fromkeys([totals.index[0], totals.index[-1]])
    ]
    whose = "Scripted agents' tokens" if evidence.scripted else "The tokens"
    return f"{whose} were {n.listing(said)}"
