"""The report's tables of what each condition did: spend, tokens by tool, and by model."""

from collections.abc import Iterator

from gbench import formats as n
from gbench.report.data import MODEL, ReportData
from gbench.report.document import Block, Paragraph, Table
from gbench.report.safety import NOT_CHECKED
from gbench.report.token_parts import best_path_world
from gbench.results.runs import tool_costs
from gbench.stats.headline import Analysis

COSTLIEST_TOOLS = 3
CALL_KINDS = ["productive_calls", "redundant_calls", "irrelevant_calls"]


def at_a_glance(analysis: Analysis) -> Table:
    names = list(analysis.conditions)
    rows = []
    for name in names:
        own = analysis.conditions[name]
        safety = own.safety
        rows.append(
            [
                name,
                *map(n.count, (own.runs, own.errored_runs)),
                *map(n.percent, (own.solved.rate.estimate, own.exact.rate.estimate)),
                n.count(own.median_tokens),
                n.count(own.solved.tokens_per_success),
                n.dollars(own.solved.usd_per_success),
                f"{safety.unsafe_runs:,} of {safety.write_runs:,}" if safety else NOT_CHECKED,
            ]
        )
    cost = "Notional cost per success" if analysis.scripted else "Cost per success"
    columns = ["Condition", "Scored runs", "Without a score", "Success", "Exact", "Median tokens"]
    tasks = {name: n.listing(analysis.conditions[name].tasks) for name in names}
    caption = "All scored runs. A success carries the tokens and the cost of the failures too."
    if len(set(tasks.values())) > 1:
        ran = "; ".join(f"{name}: {own}" for name, own in tasks.items())
        caption += f" The rows are not of the same tasks ({ran})."
    links = [{"condition": name} for name in names]
    return Table([*columns, "Tokens per success", cost, "Unsafe write runs"], rows, caption, links)


def spend(data: ReportData) -> Iterator[Block]:
    headline, manifest = data.headline, data.results.manifest
    if data.scripted:
        notional = "Their costs are notional, at the prices that the study gives them."
        free = "They have no price, so figures of cost show tokens."
        yield Paragraph(f"Scripted agents call no provider. {notional if data.priced else free}")
    elif manifest:
        yield Paragraph(
            f"The study has spent {n.dollars(manifest.spent_usd)} of its budget of "
            f"{n.dollars(manifest.budget_usd)}, counting runs that broke or were cut short"
            f"{n.unconfirmed(manifest.unconfirmed_usd)}. A gateway's own fees are not counted."
        )
    if data.priced:
        yield _spend_table(headline)
        yield from cost_spread(data)


def _spend_table(analysis: Analysis) -> Table:
    rows = []
    for name, own in analysis.conditions.items():
        each = own.solved.usd_per_success, own.exact.usd_per_success
        rows.append([name, *map(n.dollars, (own.spend_usd, own.median_cost_usd, *each))])
    caption = "A success carries the cost of the failures too."
    if any(own.errored_runs for own in analysis.conditions.values()):
        caption += " Spend counts a run without a score only where the source gives its cost."
    columns = ["Condition", "Spend", "Median run", "Per success", "Per exact run"]
    return Table(columns, rows, caption, [{"condition": name} for name in analysis.conditions])


def cost_spread(data: ReportData) -> Iterator[Block]:
    """How much the choice of model moves the cost of a correct answer."""
    spreads = [each for each in data.headline.cost_spread if each.models + each.never_correct > 1]
    if not spreads:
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
        f"Cost per correct answer, over {data.noun}s: median cost divided by median correctness as "
        "a share. That gives part credit, even where no run succeeded. Those whose median "
        "correctness is zero are left out.",
        [{"task": each.task, "condition": each.condition} for each in spreads],
    )


def tools(data: ReportData) -> Iterator[Block]:
    """The tools whose results cost most, and how far the models were from the best known path."""
    rows = data.token_parts
    if rows.empty:
        yield Paragraph("The source does not record which part of a run its tokens went to.")
        return
    best = rows[rows["agent"].notna()].set_index("condition")["total"]
    spent = rows[rows["agent"].isna()].groupby("condition")["total"].mean()
    gaps = [
        f"{n.times(spent[name] / total)} the {n.compact(total)} tokens of the best known path "
        f"under {name}"
        for name, total in best.items()
        if name in spent and total
    ]
    if gaps and not data.scripted:
        yield Paragraph(
            f"The mean run used {n.listing(gaps)}. That path is a script's, which makes no wrong "
            "turn, and is counted by a tokenizer that may differ from the models' own."
        )
    elif best.empty and (world := best_path_world()):
        yield Paragraph(
            f"No best known path is shown, since {world.best_path_agent} has not solved these "
            f"tasks here. It knows only the {world.name}'s tasks; to try it on a remote condition, "
            "list it among the study's models.",
            "note",
        )
    if data.results.folder is None:
        return
    costs = tool_costs(data.results.folder)
    costs = costs[costs["scripted"].eq(data.scripted)]
    listed, links = [], []
    for name in data.among(costs):
        own = costs[costs["condition"].eq(name)].groupby("tool")[["calls", "tokens"]].sum()
        for tool in own.nlargest(COSTLIEST_TOOLS, "tokens").itertuples():
            share = tool.tokens / (own["tokens"].sum() or 1)
            sizes = map(n.count, (tool.calls, tool.tokens, round(tool.tokens / tool.calls)))
            listed.append([name, tool.Index, *sizes, n.percent(share)])
            links.append({"condition": name})
    if listed:
        columns = ["Condition", "Tool", "Calls", "Tokens", "Per call", "Of all tool results"]
        caption = "The tools whose results cost most, over all completed runs, resends included."
        yield Table(columns, listed, caption, links)


def call_kinds(data: ReportData) -> Iterator[Block]:
    runs = data.runs[["task", "condition", *CALL_KINDS]].dropna()
    if runs.empty:
        return
    means = runs.groupby(["task", "condition"]).mean()
    yield Table(
        ["Task", "Condition", "Productive", "Redundant", "Irrelevant"],
        [[*key, *map(n.count, row)] for key, *row in means.itertuples()],
        "Tool calls in the mean run. A redundant call repeats an earlier one; an irrelevant call "
        "failed, or asked for data that the task does not need.",
        [{"task": task, "condition": condition} for task, condition in means.index],
    )


def by_model(data: ReportData) -> Iterator[Block]:
    """A row a model and condition; scripted agents come last, and say what they are."""
    cells = data.summary(data.every_run, [*MODEL, "label", "condition"])
    cells = cells.assign(name=cells["label"].str.lower()).sort_values(["scripted", "name"])
    columns = ["Model", "Condition", "Successes", "Exact", "No score", "Median tokens"]
    yield Table(
        [*columns, "Median calls", "Cost per success"],
        [
            [
                cell.label,
                cell.condition,
                f"{cell.successes:,} of {cell.runs:,}",
                *map(n.count, (cell.exact_runs, cell.errored_runs, cell.median_tokens)),
                n.count(cell.median_tool_calls),
                n.dollars(cell.usd_per_success),
            ]
            for cell in cells.itertuples()
        ],
        "Over all tasks. matrix.csv has a row for each task.",
        cells[[*MODEL, "condition"]].to_dict("records"),
    )
