"""The agent as a part of a run's key: choosing one, resuming, the forecast, and the replay."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gbench.collect import matched_sets
from gbench.collect.forecast import Forecast
from gbench.collect.replay import replay
from gbench.errors import GbenchError
from gbench.records import RunKey
from gbench.results import store
from gbench.study.agent import AgentSpec
from gbench.study.model_list import under
from gbench.study.params import load_study
from tests.report import made_up_folder, outside
from tests.stub.server import ANSWER, calls, turn_of
from tests.stub.studies import model, write_study

SCRIPT = Path(__file__).parents[1] / "stub/titled_agent.py"
MINE = {"command": "python", "args": ["mine.py"]}
LISTED = [
    {"id": "openai/a", "api_base": "http://127.0.0.1:1"},
    {"id": "openai/a", "agent": MINE},
    {"id": "openai/b", "agent": "codex"},
    {"id": "reference/frugal"},
]


def study(folder, models, **changes):
    return write_study(folder, "http://127.0.0.1:1", models=models, **changes)


@pytest.mark.parametrize(
    ("models", "agents", "expected"),
    [
        (["openai/a"], [], ["openai/a", "openai/a via mine"]),
        (["openai/a via gbench", "openai/c"], [], ["openai/a", "openai/c"]),
        ([], ["codex"], ["openai/b via codex"]),
        ([], ["gbench", "mine"], ["openai/a", "reference/frugal", "openai/a via mine"]),
        ([], ["opencode"], ["openai/a via opencode", "openai/b via opencode"]),
        (["openai/b"], ["mine", "gbench"], ["openai/b via mine", "openai/b"]),
    ],
)
def test_models_and_agents_are_chosen(tmp_path, models, agents, expected):
    path = study(tmp_path, LISTED)
    names = under(load_study(path).models, models, agents) if agents else models
    chosen = load_study(path, models=names)
    assert [keys[0].model for keys in matched_sets(chosen)] == expected


def test_a_model_keeps_its_address_under_another_agent(tmp_path):
    (chosen,) = load_study(study(tmp_path, LISTED), models=["openai/a via codex"]).models
    assert (chosen.api_base, chosen.agent.preset) == ("http://127.0.0.1:1", "codex")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": [{"id": "reference/frugal", "agent": "codex"}]}, "takes no agent"),
        ({"judge": {"id": "openai/j", "agent": "codex"}}, "judge: .*with no agent"),
        ({"models": LISTED[2:3] * 2}, "openai/b via codex is listed twice"),
        ({"models": [{"id": "openai/a via codex"}]}, "its agent as `agent:`"),
        ({"models": [{"id": "a", "agent": MINE | {"name": "gbench"}}]}, "gbench's own loop"),
        ({"models": [*LISTED, {"id": "c", "agent": MINE | {"env": {"A": "1"}}}]}, "named mine"),
    ],
)
def test_an_agent_that_cannot_be_told_apart_is_refused(tmp_path, changes, message):
    with pytest.raises(GbenchError, match=message):
        load_study(study(tmp_path, **{"models": LISTED} | changes))


def test_an_unknown_agent_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(GbenchError, match=r"no agent 'codx'; use gbench, codex, .*mine"):
        load_study(study(tmp_path, LISTED), models=["openai/a via codx"])


def test_the_loops_runs_are_no_guide_to_an_agents_cost(tmp_path):
    runs = list(outside.study())
    forecast = Forecast(store.read_manifest(made_up_folder.write(tmp_path, runs)))
    for run in runs:
        if not run.agent:
            forecast.learn(run)
    loop, codex = (RunKey("cities", name, "default", "lean", 6) for name in ("m1", "m1 via codex"))
    assert forecast.expected([loop]) > 0 == forecast.expected([codex])
    assert forecast.span([codex])[1] > max(run.cost() for run in runs if run.agent)


def chat(request):
    first = request.get("tools") and not turn_of(request)
    return calls(("read_page", {})) if first else {"content": ANSWER}


@pytest.mark.anyio
async def test_one_model_under_the_loop_and_an_agent(serve, trial, tmp_path, capsys):
    stub = serve(chat=chat, instructions="Gold is top.")
    script = Path(shutil.copy(SCRIPT, tmp_path))
    agent = {"command": sys.executable, "args": [script.name]}

    def collect(**changes):
        models = [model(stub.url), model(stub.url, agent=agent | changes)]
        return trial(stub, models=models, conditions={"a": {"url": f"{stub.url}/mcp"}})

    assert (await collect()).new == 2
    assert {(run.model, run.agent) for run in trial.runs} == {
        ("openai/t2-c1-l0", ""),
        ("openai/t2-c1-l0", "titled_agent"),
    }
    table = trial.table.set_index("agent")
    did = ["exact", "side_requests", "results_cut", "server_instructions"]
    assert list(table.loc["titled_agent", did]) == [True, 1, 1, "dropped"]
    assert table.filter(regex="^tokens_").sum(axis=1).equals(table["total_tokens"])
    assert table["tokens_client"].gt(1_500).to_dict() == {"": False, "titled_agent": True}
    assert store.read_manifest(trial.out).spent_usd == pytest.approx(table["cost_usd"].sum(), 1e-3)
    assert "limits.result_chars" not in capsys.readouterr().err

    assert (await collect()).new == 0
    with pytest.raises(GbenchError, match=r"the command of agent titled_agent has changed .* -v"):
        await collect(args=[script.name, "-v"])
    script.write_text(script.read_text() + "# edited\n")
    with pytest.raises(GbenchError, match="the version of agent titled_agent has changed"):
        await collect()

    again = await replay(load_study(tmp_path / "study.yaml"), trial.out, tmp_path / "again")
    assert again.planned == 1
    assert "1 run not replayed: only gbench's loop" in capsys.readouterr().err


def test_the_command_line_runs_one_agent_on_a_dask_worker(serve, trial):
    url, agent = serve(chat=chat).url, {"command": sys.executable, "args": [str(SCRIPT)]}
    models, conditions = [model(url), model(url, agent=agent)], {"a": {"url": f"{url}/mcp"}}
    path = write_study(trial.folder, url, models=models, conditions=conditions, workers=1)
    flags = ["--agent", "titled_agent", "--out-dir", trial.out, "--no-report"]
    subprocess.run([Path(sys.executable).with_name("gbench"), "run", path, *flags], check=True)
    assert [(run.agent, run.answer.strip()) for run in trial.runs] == [("titled_agent", ANSWER)]


@pytest.mark.parametrize(("script", "name"), [("bin/agent.py", "agent.py"), ("scout.py", "scout")])
def test_a_script_whose_name_is_a_plain_word_keeps_its_suffix(script, name):
    assert AgentSpec(command="python", args=[script]).name == name
