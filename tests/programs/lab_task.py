"""A real agent does a lab task under `gbench run`, with a stand-in that takes a recorded path."""

import asyncio
import csv
import json
import sys
from pathlib import Path

import yaml

from gbench.results import store
from tests.programs.provider import Provider

TASK, CONDITIONS = "r2", ("federated", "passthrough")
PRICE = {"input": 1, "output": 5}


async def gbench_run(folder, model, *flags):
    """Gives each run that the folder then holds, with its row of runs_raw.csv, by condition."""
    folder.mkdir(parents=True, exist_ok=True)
    study = {"tasks": [TASK], "runs": 1, "budget_usd": 50, "models": [model]}
    study["conditions"] = {name: {"lab": name} for name in CONDITIONS}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    command = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("gbench"),
        *("run", "study.yaml", "--out-dir", "out", "--no-report", *flags),
        cwd=folder,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    said, _ = await command.communicate()
    assert command.returncode == 0, said.decode()
    with (folder / "out/runs_raw.csv").open() as file:
        rows = {row["condition"]: row for row in csv.DictReader(file)}
    runs = map(store.read_run, store.run_files(folder / "out"))
    return {run.condition: (run, rows[run.condition]) for run in runs}


async def recorded_paths(folder):
    """The runs of a scripted agent that gets the task right."""
    done = await gbench_run(folder, {"id": "reference/frugal"})
    return {condition: run for condition, (run, _) in done.items()}


async def complete(agent, model_id, paths, folder):
    """Checks each condition's run against the stand-in's own count, and gives the runs."""
    provider = Provider([], "")
    async with provider.serving() as url:
        version = {"gemini": "/v1beta", "anthropic": ""}.get(model_id.split("/")[0], "/v1")
        model = {"id": model_id, "agent": agent, "api_base": url + version, "price": PRICE}
        for condition, path in paths.items():
            turns = [turn.calls for turn in path.conversation.turns if turn.calls]
            provider.turns = [[(c.name, json.loads(c.arguments)) for c in calls] for calls in turns]
            provider.answer, provider.requests = path.answer, []
            provider.input_tokens = provider.output_tokens = 0
            done = await gbench_run(folder, model, "--condition", condition)
            run, row = done[condition]
            _same((run.error, row["outcome"]), (None, "solved"))
            _same(run.answer, path.answer.strip())
            _same(_calls(run), _calls(path))
            _same([bool(call.result) for call in run.calls], [True] * len(path.calls))
            _same(len(run.conversation.turns), len(provider.requests))
            _same(int(row["uncached_input"]), provider.input_tokens)
            _same(int(row["output_tokens"]), provider.output_tokens)
    return [run for run, _ in done.values()]


def _same(recorded, expected):
    assert recorded == expected, f"recorded {recorded!r:.500}, expected {expected!r:.500}"


def _calls(run):
    sent = ((call, json.loads(call.arguments)) for call in run.server_calls if call.executed)
    return sorted(
        (call.name, json.dumps(given, sort_keys=True), call.is_error) for call, given in sent
    )
