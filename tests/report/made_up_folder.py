"""A results folder of made-up runs, in the real format."""

from datetime import UTC, date, datetime

from gbench.records import Call, Conversation, Ending, Limits, Price, Run, Tool, Turn, Usage
from gbench.results.manifest import ConditionRecord, Manifest, ModelRecord, TaskRecord
from gbench.results.store import write_manifest, write_run
from gbench.study.tasks import Task
from tests.scoring.tables import make_golden

PRICE = Price(input=1, output=5, long_context={"threshold": 200_000, "input": 2, "output": 8})
CITIES = {"Oslo": "Norway", "Lima": "Peru", "Accra": "Ghana", "Hanoi": "Vietnam"}


def answer(cities):
    rows = "".join(f"| {city} | {country} |\n" for city, country in cities.items())
    return f"| City | Country |\n|---|---|\n{rows}"


def run(model="m1", condition="lean", number=1, results=("ok",), text=None, **fields):
    """A turn for each of `results`, then the answer."""
    turns, context = [], 500 + number
    for index, result in enumerate(results):
        arguments = f'{{"query": "SELECT {index}"}}'
        call = Call(id=f"c{index}", name="query", arguments=arguments, result=result, executed=True)
        turns.append(Turn(calls=[call], usage=Usage(uncached_input=context, output=20)))
        context += 20 + len(result) // 4
    turns.append(Turn(text=text or answer(CITIES), usage=Usage(uncached_input=context, output=60)))
    tools = [Tool(name="query", description="Runs SQL.", parameters={})]
    given = {
        "task": "cities",
        "provider": "made-up",
        "scripted": model.startswith("reference/"),
        "started": datetime(2026, 7, 16, tzinfo=UTC),
        "price": PRICE,
        "ending": Ending.ANSWERED,
        "conversation": Conversation(prompt="List the cities.", tools=tools, turns=turns),
    }
    return Run(model=model, condition=condition, run=number, **given | fields)


def write(folder, runs, conditions=None, writes=None, **fields):
    """`conditions` gives further fields of a condition's record, by name."""
    keys = []
    for each in runs:
        write_run(folder, each)
        keys.append(each.key)
    task = Task(name="cities", prompt="List the cities.", golden={"sql": "SELECT 1"}, writes=writes)
    rows = [{"City": city, "Country": country} for city, country in CITIES.items()]
    record = TaskRecord(task=task, golden=make_golden(task, ["City", "Country"], rows))
    models = {
        name: ModelRecord(
            label=name,
            provider="made-up",
            scripted=name.startswith("reference/"),
            price=PRICE,
            price_source="the study",
        )
        for name in {key.model for key in keys}
    }
    tools = {key.task: ["query"] for key in keys}
    manifest = Manifest(
        name="made-up",
        baseline="baseline",
        reference_date=date(2026, 7, 16),
        data_hash="0123abcd",
        budget_usd=10,
        limits=Limits(),
        versions={"python": "3.11"},
        tasks={key.task: record for key in keys},
        models=models,
        conditions={
            key.condition: ConditionRecord(
                endpoint={"command": "server --pin 4711-tiger"},
                tools=tools,
                **(conditions or {}).get(key.condition, {}),
            )
            for key in keys
        },
        planned=keys,
        **fields,
    )
    write_manifest(folder, manifest)
    return folder
