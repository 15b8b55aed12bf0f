"""A model's runs are compared only if they were asked alike, and answered by one model."""

import json

import pytest
from aiohttp import web

from gbench import results
from gbench.report import ReportData, verdict_of
from gbench.report.sections import compose
from gbench.results import store
from gbench.results.analysis import analyse
from tests.stub.server import ANSWER
from tests.stub.studies import model

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("first_release", [False, True])
async def test_cache_marks_go_on_as_they_began(serve, trial, first_release):
    marked = []

    def chat(request):
        marked.append("cache_control" in json.dumps(request))
        return {"content": ANSWER}

    stub = serve(chat=chat)
    await trial(stub, "claude-haiku-4-5")
    if first_release:
        manifest = store.read_manifest(trial.out)
        manifest.versions["gbench"] = "0.1.0"
        store.write_manifest(trial.out, manifest)
        for path, run in store.read_runs(trial.out):
            path.write_text(run.model_dump_json(exclude={"descriptions_cut"}))
    for runs in 2, 3:
        await trial(stub, "claude-haiku-4-5", runs=runs)
    assert marked[2:] == [not first_release] * 4
    await trial(stub, "claude-opus-4-5")
    assert marked[6:] == [True] * 2


@pytest.mark.parametrize(("first", "pairs"), [("gpt-4o-mini-2024-07-18", 0), ("gpt-4o", 1)])
async def test_runs_that_different_models_answered_are_not_matched(serve, trial, first, pairs):
    choice = {"message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
    reply = {"model": first, "choices": [choice]}
    stub = serve(chat=lambda request: web.json_response(reply))
    models = [model(stub.url, "gpt-4o-mini")]
    await trial.one(stub, models=models, condition={"url": f"{stub.url}/mcp/a"})
    reply["model"] = "gpt-4o"
    await trial(stub, models=models)

    analysis = analyse(found := results.load(trial.out), "a")
    assert analysis.headline.comparison("b").pairs == pairs
    assert ("cannot be compared" in verdict_of(analysis.headline)) is not bool(pairs)
    named = "openai/gpt-4o-mini" + ("" if pairs else " as gpt-4o")
    assert "under b" in repr(found.run(found.turns.iloc[-1]))
    assert named in set(found.table.model) and named in repr(compose(ReportData(analysis)).blocks)
