"""The report's tables of what each condition did: spend, tokens by tool, and by model."""

from collections.abc import Iterator

import pandas as pd

from gbench import formats as n
from gbench.report.comparisons import link
from gbench.report.data import MODEL, ReportData
from gbench.report.document import Block, Paragraph, Table
from gbench.report.token_parts import best_path_world
from gbench.results.runs import asked_for, tool_costs
from gbench.stats.headline import Headline

COSTLIEST_TOOLS = 3
MOST_SPREADS = 24  # rows; a study of many tasks has them in headline.json
CALL_KINDS = ["productive_calls", "redundant_calls", "irrelevant_calls"]


def budget(data: ReportData) -> Iterator[Block]:
    manifest = data.results.manifest
    if data.scripted:
        notional = "Their costs are notional, at the prices that the study gives them."
        free = "They have no price, so figures of cost show tokens."
        yield Paragraph(f"Scripted agents call no provider. {notional if data.priced else free}")
    elif manifest and manifest.budget_usd:
        yield Paragraph(
            f"The study has spent {n.dollars(manifest.spent_usd)} of its budget of "
            f"{n.dollars(manifest.budget_usd)}, counting runs that broke or were cut short"
            f"{n.unconfirmed(manifest.unconfirmed_usd)}. A gateway's own fees are not counted."
        )


def spend(data: ReportData) -> Iterator[Block]:
    yield from budget(data)
    rows = []
    for name, runs in data.in_order(data.runs).groupby("condition", sort=False):
        own = data.headline.conditions[name]
        costs = [own.spend_usd, own.median_cost_usd] if data.priced else [None, None]
        rows.append([name, *map(n.dollars, costs), n.count(own.median_tokens), *_cache(runs)])
    if rows:
        columns = [
            "Condition",
            "Spend",
            "Median cost",
            "Median tokens",
            "Cache hits",
            "Cache saving",
        ]
        caption = "Failures included."
        if any(row[4] != n.MISSING for row in rows):
            caption += " Cache hits are the share of input tokens that were read from the cache."
        if any(row[5] not in (n.MISSING, "$0") for row in rows):
            caption += " The saving is against the same runs with no cache, writes to it paid for."
        yield Table(columns, rows, caption, [link(row[0], data.scripted) for row in rows])
    if data.priced:
        yield from cost_spread(data)


def _cache(runs: pd.DataFrame) -> list[str]:
    """The hit rate and the saving, each only if every run records what it takes."""
    columns = ["cached_input", "uncached_input", "cost_usd", "cost_without_cache_usd"]
    cached, uncached, paid, full = runs.reindex(columns=columns).astype(float).sum(skipna=False)
    if runs["scripted"].any() or not cached + uncached > 0:
        return [n.MISSING] * 2
    saved = n.dollars(full - paid)
    if abs(full - paid) > 0:  # a cache that is written and never read costs more
        saved = f"{n.dollars(abs(full - paid))} {'less' if paid < full else 'more'}"
        saved += f" ({n.percent(abs(1 - paid / full))})" if full else ""
    return [n.percent(cached / (cached + uncached)), saved]


def cost_spread(data: ReportData) -> Iterator[Block]:
    """How much the choice of model moves the cost of a correct answer."""
    spreads = [each for each in data.headline.cost_spread if each.models + each.never_correct > 1]
    if not 0 < len(spreads) <= MOST_SPREADS:
        return
    yield Table(
        ["Task", "Condition", "Cheapest", "Median", "Dearest", "Spread", "Left out"],
        [
            [
                each.task,
                each.condition,
                f"{n.cost(each.least, each.unit)}\n{each.cheapest}",
                n.cost(each.median, each.unit),
                f"{n.cost(each.most, each.unit)}\n{each.dearest}",
                n.times(each.fold),
                f"{each.never_correct:,} of {each.models + each.never_correct:,}",
            ]
            for each in spreads
        ],
        f"With part credit, over {data.noun}s: median cost divided by median correctness as a "
        "share. Those whose median correctness is zero are left out.",
        [link(each.condition, data.scripted) | {"task": each.task} for each in spreads],
    )


def tools(data: ReportData) -> Iterator[Block]:
    """The tools whose results cost most, and how far the models were from the best known path."""
    rows = data.token_parts
    if rows.empty:
        return
    best = rows[rows["agent"].notna()].set_index("condition")["total"]
    spent = rows[rows["agent"].isna()].groupby("condition")["total"].mean()
    gaps = [
        f"{n.times(spent[name] / total)} the {n.compact(total)} tokens of the best known path "
        f"under {name}"
        for name, total in best.items()
        if name in spent and total
    ]
    world = best_path_world()
    if gaps and not data.scripted:
        yield Paragraph(
            f"The mean run used {n.listing(gaps)}. That path is a script's, which makes no wrong "
            "turn, and is counted by a tokenizer that may differ from the models' own."
        )
    elif best.empty and world and set(world.default_tasks) >= set(data.headline.tasks):
        yield Paragraph(
            f"No best known path is shown, since {world.best_path_agent} has not solved these "
            "tasks here. To try it on a remote condition, list it among the study's models.",
            "note",
        )
    if data.results.folder is None:
        return
    costs = tool_costs(data.results.folder)
    costs = costs[costs["model"].isin(data.attempted["model"].map(asked_for))]
    listed, links = [], []
    for name in data.among(costs):
        own = costs[costs["condition"].eq(name)].groupby("tool")[["calls", "tokens"]].sum()
        for tool in own.nlargest(COSTLIEST_TOOLS, "tokens").itertuples():
            share = tool.tokens / (own["tokens"].sum() or 1)
            sizes = map(n.count, (tool.calls, tool.tokens, round(tool.tokens / tool.calls)))
            listed.append([name, tool.Index, *sizes, n.percent(share)])
            links.append(link(name, data.scripted))
    if listed:
        columns = ["Condition", "Tool", "Calls", "Tokens", "Per call", "Of all tool results"]
        caption = "The tools whose results cost most, over all completed runs, resends included."
        yield Table(columns, listed, caption, links)


def clients(headline: Headline) -> Iterator[Block]:
    rows, links = [], []
    for each in headline.agents:
        for name, own in each.conditions.items():
            if not (did := own.client):
                continue
            fates = {"dropped": did.instructions_dropped, "cut": did.instructions_cut}
            lost = [f"{fate} in {size:,} of {did.runs:,}" for fate, size in fates.items() if size]
            counts = did.results_cut, did.results_structured, did.results_doubled
            shares = [
                f"{size:,} of {did.results_checked:,}" if did.results_checked else n.MISSING
                for size in (*counts, did.structured_dropped)
            ]
            size = did.own_tokens_per_turn
            added = f"{n.compact(size and round(size))} ({n.percent(did.own_share)})"
            rows.append(
                [
                    *(each.agent or "", name, ", ".join(lost) or "none lost", *shares),
                    n.count(did.results_unchecked or None),
                    added if n.known(did.own_share) else "not checked",
                ]
            )
            links.append(link(name, False) | {"agent": each.agent or ""})
    if rows:
        columns = ["Agent", "Condition", "Instructions", "Results cut", "Read as structured"]
        columns += ["Sent in both forms", "Structured dropped", "Results not checked"]
        caption = (
            "What each agent did to each condition, in the scored runs. Its own tokens are its "
            "prompt, its tools, calls to them and side requests; in brackets, their share of all. "
            "A result is not checked if no request held it, or a script printed only a part of it."
        )
        yield Table([*columns, "Own tokens a turn"], rows, caption, links)


def call_kinds(data: ReportData) -> Iterator[Block]:
    runs = data.in_order(data.runs[["condition", *CALL_KINDS]].dropna())
    if runs.empty:
        return
    means = runs.groupby("condition", sort=False).mean()
    yield Table(
        ["Condition", "Productive", "Redundant", "Irrelevant"],
        [[name, *map(n.count, row)] for name, *row in means.itertuples()],
        "Tool calls in the mean run. A redundant call repeats an earlier one; an irrelevant call "
        "failed, or asked for data that the task does not need.",
        [link(name, data.scripted) for name in means.index],
    )


def by_model(data: ReportData) -> Table:
    """A row a model and condition; scripted agents come last, and say what they are."""
    cells = data.summary(data.every_run, [*MODEL, "label", "condition"])
    cells = cells.assign(name=cells["label"].str.lower()).sort_values(["scripted", "name"])
    columns = ["Model", "Condition", "Correct", "No score", "Median tokens", "Median calls"]
    return Table(
        [*columns, "Tokens per correct answer", "Cost per correct answer"],
        [
            [
                cell.label,
                cell.condition,
                f"{cell.exact_runs:,} of {cell.runs:,}",
                *map(n.count, (cell.errored_runs or None, cell.median_tokens)),
                *map(n.count, (cell.median_tool_calls, cell.tokens_per_exact)),
                n.dollars(cell.usd_per_exact),
            ]
            for cell in cells.itertuples()
        ],
        "Over all tasks. matrix.csv has a row for each task.",
        cells[[*MODEL, "condition"]].to_dict("records"),
    )
