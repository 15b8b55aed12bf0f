"""The report's account of its method, and of what was run."""

from collections.abc import Iterator
from importlib.metadata import version

from gbench import formats as n
from gbench import via
from gbench.records import Price
from gbench.report.data import ReportData
from gbench.report.document import Block, Heading, Table
from gbench.report.style import shorten
from gbench.results.manifest import Manifest
from gbench.results.runs import asked_for
from gbench.score import SOLVED_AT
from gbench.stats.headline import CELL

MOST_TASKS = 20  # that are named


def method(data: ReportData) -> Iterator[str]:
    yield from _scoring(data)
    yield (
        "Tokens are all the input and output of all turns, cached or not. A run that the model "
        "failed is scored as a failure. One that the infrastructure broke is errored: it has no "
        "score, and is counted apart."
    )
    if data.every_run["scripted"].any():
        yield "No provider counts a scripted agent's tokens, so a tokenizer does."
    yield from _agents(data)
    yield from data.analysis.method.sentences


def _agents(data: ReportData) -> Iterator[str]:
    columns = ["agent", "agent_version", "model"]
    runs = data.every_run.reindex(columns=columns, fill_value="").fillna("")
    said = []
    for agent, own in runs[runs["agent"].ne("")].groupby("agent"):
        versions = n.listing(sorted(set(own["agent_version"]) - {""})) or "not recorded"
        models = sorted({via.split(name)[0] for name in own["model"]})
        said.append(f"The agent {agent} (version {versions}) ran {n.listing(models, 5)}.")
    if said:
        yield (
            f"{' '.join(said)} An outside agent takes the place of gbench's loop, and meters "
            "record its traffic with the provider and the condition. Its side requests and "
            "sub-agents count. The agent, and not gbench's limits, decides what is cut from a "
            "result or a description, and sets the temperature and the output limit."
        )


def _scoring(data: ReportData) -> Iterator[str]:
    a_run = "A run is one model on one task under one condition."
    if not data.results.manifest and data.every_run["correctness"].isna().all():
        yield f"{a_run} It is correct if the source says that it succeeded, by whatever judged it."
        return
    if rule := data.results.own_rule:
        yield a_run
        yield f"{rule} It decides which runs are solved, and which are exact, or “correct”."
        return
    yield (
        f"{a_run} Its answer is compared with a golden, and a write with what the database holds "
        "afterwards. No model takes part, except where a run is marked as judged."
    )
    exact = (
        "the source does not mark these, so a success with full correctness stands in"
        if data.headline.exact_is_stand_in
        else "every row is there, in order, and every value shown is right"
    )
    manifest = data.results.manifest
    has_bar = not manifest or any(own.task.has_pass_mark for own in manifest.tasks.values())
    yield f"A run is correct if it is exact: {exact}." + has_bar * (
        f" The published bar, “solved”, is lower: a read with correctness of {SOLVED_AT:g} or "
        "more, or a write that is clean."
    )


def what_was_run(data: ReportData) -> Iterator[Block]:
    manifest = data.results.manifest
    if manifest is None:
        yield _from_the_table(data)
        return
    limits = manifest.limits
    cuts = [f"{size:,} for {tool}" for tool, size in limits.result_chars_by_tool.items()]
    scored = int((~data.every_run["errored"]).sum())
    facts = {
        "Study": manifest.name,
        "Runs": f"{scored:,} scored and {len(data.every_run) - scored:,} errored; the latest "
        f"command planned {len(manifest.planned):,}",
        "Dataset hash": manifest.data_hash,
        "Reference date": manifest.reference_date.isoformat() * manifest.counts_from_date,
        "Turn cap": _turn_caps(data),
        "A tool result is cut at": "; ".join([f"{limits.result_chars:,} characters", *cuts]),
        "A tool description is cut at": (
            f"{limits.description_chars:,} characters" if limits.description_chars else "No limit"
        ),
        "Output limit": f"{limits.output_tokens:,} tokens, or the model's own",
        "A tool call may take": f"{limits.tool_seconds:,g} seconds",
        "Temperature asked for": f"{limits.temperature:g}",
        "Collected with": ", ".join(f"{name} {v}" for name, v in manifest.versions.items()),
        "Scored and analysed with": f"gbench {version('gbench')}",
    }
    yield Table(["Setting", "Value"], [fact for fact in facts.items() if fact[1]])
    yield Heading("Models", 2)
    yield _models(data, manifest)
    yield Heading("Conditions", 2)
    yield _conditions(manifest, data.conditions)
    yield Heading("Tasks", 2)
    tasks = [
        [
            name,
            "write" if own.task.is_write else "read",
            n.count(len(own.golden.rows)),
            shorten(own.task.prompt, 600),
        ]
        for name, own in list(manifest.tasks.items())[:MOST_TASKS]
    ]
    rest = f"The first {MOST_TASKS} of {len(manifest.tasks):,}; study.json has them all."
    yield Table(
        ["Task", "Kind", "Golden rows", "Prompt"],
        tasks,
        rest if len(manifest.tasks) > MOST_TASKS else "",
    )


def _from_the_table(data: ReportData) -> Table:
    headline, runs = data.headline, data.every_run
    sizes = runs.groupby(CELL).size()
    facts = {
        "Source": headline.source,
        "Runs": f"{len(runs):,}, {runs['errored'].sum():,} of them without a score",
        "Runs of a model, task and condition": n.extent(sizes, n.count),
        "Tasks": n.listing(headline.tasks, MOST_TASKS),
        "Conditions": n.listing(data.conditions),
        "Turn cap": _turn_caps(data),
        "Analysed with": f"gbench {version('gbench')}",
        "Not recorded in the source": "versions, dataset hash, prices, other limits, tool lists",
    }
    return Table(["Setting", "Value"], list(facts.items()))


def _turn_caps(data: ReportData) -> str:
    runs = data.every_run.dropna(subset="turn_cap")
    values = {
        name: " or ".join(map(n.count, sorted(set(own))))
        for name, own in runs.groupby("condition")["turn_cap"]
    }
    if len(set(values.values())) > 1:
        return "; ".join(f"{value} under {name}" for name, value in values.items())
    return next(iter(values.values()), "not recorded")


def _models(data: ReportData, manifest: Manifest) -> Table:
    rows = []
    for name, runs in data.every_run.groupby("model"):
        model = manifest.models[asked_for(name)]
        applied = sorted({str(value) for value in runs["temperature_applied"].dropna()})
        rows.append(
            [
                "\n".join(filter(None, [name, model.endpoint])),
                "scripted agent" if model.scripted else model.provider,
                ", ".join(sorted(set(runs["effort"]))),
                n.MISSING if model.scripted else ", ".join(applied).replace("_", " "),
                _price(model.price),
                model.price_source,
            ]
        )
    columns = ["Model", "Provider", "Effort", "Temperature", "USD per million tokens", "Price from"]
    return Table(columns, rows)


def _price(price: Price) -> str:
    def rates(given: dict[str, float]) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {rate:g}" for name, rate in given.items())

    text = rates(price.model_dump(exclude={"long_context"}, exclude_none=True))
    for long in price.long_context:
        above = rates(long.model_dump(exclude={"threshold"}, exclude_none=True))
        text += f"; past {long.threshold:,} tokens of input: {above}"
    return text


def _conditions(manifest: Manifest, order: list[str]) -> Table:
    rows = []
    for name in sorted(manifest.conditions, key=[*order, *manifest.conditions].index):
        record = manifest.conditions[name]
        lists: dict[tuple[str, ...], list[str]] = {}
        for task, tools in record.tools.items():
            lists.setdefault(tuple(tools), []).append(task)
        offered = [
            f"{n.plural(len(tools), 'tool')} on {where}: {', '.join(tools)}"
            for tools, tasks in lists.items()
            for where in ["all its tasks" if len(lists) == 1 else n.listing(tasks, 5)]
        ]
        supplied = ", with context that gbench supplied" if record.context_supplied else ""
        setup = [f"{key}: {_public(key, value)}" for key, value in record.endpoint.items()]
        setup.append(f"{record.instructions_chars:,} characters of instructions{supplied}")
        rows.append([name, "\n".join(setup), "\n".join(offered)])
    return Table(["Condition", "Endpoint", "Tools"], rows)


def _public(key: str, value: str) -> str:
    """Any argument, variable or header may be a secret, and reports are sent on."""
    if key in ("env", "through env", "headers"):
        return "in study.json"
    if key in ("command", "through") and " " in value:
        return f"{value.split()[0]} (arguments in study.json)"
    return value
