"""What a program is given, and how it ends."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from gbench.agents.outside.preset import load_preset
from gbench.agents.outside.program import Program, Wiring
from gbench.errors import BrokenRunError, GbenchError
from gbench.records import Limits
from gbench.study import secrets
from gbench.study.agent import PRESET_NAMES, AgentSpec

pytestmark = pytest.mark.anyio
METER, KEY = "http://127.0.0.1:1", "sk-proj-4fT9x2Lq8Zr7Vb1Nc6Hd3Km5"
WIRING = Wiring("How many?", "Be brief.", "m", "openai", "default", Limits(), METER, "run", "mcp")
TELLS = """
import json, os, sys
seen = {"env": dict(os.environ), "args": sys.argv[1:], "python": sys.executable}
print(json.dumps(seen | {"files": os.listdir() + os.listdir(os.environ["HOME"])}))
"""
# A child, and a daemon that has left its parent and its session. None of them ends when asked.
LINGERS = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"])
start = ["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"]
daemon = subprocess.check_output(start, start_new_session=True, text=True).strip()
with open(sys.argv[1] + ".part", "w") as file:
    print(os.getcwd(), os.getpid(), child.pid, daemon, file=file)
os.rename(file.name, sys.argv[1])
time.sleep(int(sys.argv[2]))
"""


def script(folder, source, *args, **more):
    (folder / "my_agent.py").write_text(source)
    given = {"command": sys.executable, "args": ["my_agent.py", *map(str, args)]} | more
    return Program(AgentSpec(**given), folder)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def nothing_is_left(note):
    folder, *pids = note.read_text().split()
    return not Path(folder).parent.exists() and not any(map(alive, pids))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("gemini-cli", "gemini-cli"),
        ({"preset": "codex", "command": "bin/cx"}, "codex"),
        ({"command": "uv", "args": ["run", "--with", "httpx", "bots/mine.py"]}, "mine"),
        ({"command": "python3", "args": ["-m", "shop_bot"]}, "shop_bot"),
        ({"command": "./bot", "name": "v2"}, "v2"),
    ],
)
def test_its_name(given, name):
    assert AgentSpec.model_validate(given).name == name


async def test_it_gets_the_meters_and_the_task_and_nothing_of_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    monkeypatch.setenv("REGION", "north")
    (tmp_path / ".env").write_text(f"XAI_API_KEY={KEY}")
    (tmp_path / "a b.json").touch()
    env = {"WHERE": "${REGION}", "LLM_API_KEY": "{key}"}
    loads = f"import dotenv; dotenv.load_dotenv(override=True)\n{TELLS}"
    program = script(tmp_path, loads, "--config=a b.json", "{model}", "a {other}", env=env)
    prompt = "-x @a !b {key} ${REGION} $(c) é\n" + "word " * 20_000 + "?"
    printed = await program.run(replace(WIRING, prompt=prompt))
    seen = json.loads(printed)
    assert seen["files"] == []
    assert seen["args"] == [f"--config={tmp_path}/a b.json", "m", "a {other}"]
    expected = {"GBENCH_PROMPT": f"Be brief.\n\n{prompt}", "GBENCH_MODEL": "m", "WHERE": "north"}
    expected |= {"GBENCH_MCP_URL": "mcp", "OPENAI_BASE_URL": f"{METER}/v1", "LLM_API_KEY": "run"}
    expected |= {"ANTHROPIC_BASE_URL": METER, "GEMINI_API_KEY": "run"}
    assert expected.items() <= seen["env"].items()
    assert KEY not in printed
    assert "REGION" not in seen["env"]
    assert not Path(seen["env"]["HOME"]).exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"env": {"MINE": "${OPENAI_API_KEY}"}}, "the secret in MINE"),
        ({"env": {"MINE": "{key} ${OPENAI_API_KEY}"}}, "the secret in MINE"),
        ({"env": {"GROQ_API_KEY": KEY}}, "the secret in GROQ_API_KEY"),
        ({"args": ["my_agent.py", "--api-key", KEY]}, "the secret in args"),
        ({"args": ["--env-file=.env", "my_agent.py"]}, "the secret in args"),
        ({"env": {"OPENAI_BASE_URL": "http://127.0.0.1:2"}}, "take OPENAI_BASE_URL out"),
        ({"args": ["mine.py"]}, "there is no mine.py in"),
        ({"command": "python my_agent.py"}, "the rest goes in `args`"),
        ({"command": "./my_agent.py"}, "run `chmod .x /.*/my_agent.py`"),
        ({"command": "./absent.py"}, "an executable file"),
        ({"args": ["my_agent.py", "{mcp-url}"]}, "did you mean {mcp_url}"),
        ({"env": {"MINE": '{"url": "{BASE_URL}/v1"}'}}, "did you mean {base_url}"),
        ({"args": ["my_agent.py", "--ask={prompt}"]}, "{prompt} stands for nothing.*use {model}"),
        ({"preset": "codex", "command": "./codex"}, "npm install -g @openai/codex"),
        ({"preset": "codex", "command": "false"}, "false --version` failed: codex exited with 1"),
        ({"preset": "gemini-cli", "command": "./gemini"}, "needs a model of gemini"),
    ],
)
def test_the_check_refuses(tmp_path, monkeypatch, more, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(GbenchError, match=message) as refusal:
        script(tmp_path, TELLS, **more).check("openai")
    assert KEY not in str(refusal.value)


def test_an_effort_is_refused_unless_the_program_is_told_it(tmp_path):
    with pytest.raises(GbenchError, match="cannot be given the effort high"):
        script(tmp_path, TELLS).check("openai", "high")
    assert script(tmp_path, TELLS, "--effort={effort}").check("openai", "high")


def test_settings_that_a_preset_cannot_switch_off_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(load_preset("codex"), "machine_settings", [str(tmp_path)])
    with pytest.raises(GbenchError, match="would obey this machine's"):
        script(tmp_path, "", preset="codex").check("openai")


@pytest.mark.parametrize("args", [["my_agent.py"], ["-m", "my_agent"]])
async def test_an_edit_changes_the_version(tmp_path, args):
    versions = [script(tmp_path, f"print({n})", args=args).check("xai") for n in (1, 1, 2)]
    assert versions[0] == versions[1] != versions[2]
    assert await script(tmp_path, "print(3)", args=args).run(WIRING) == "3"


async def test_a_shim_chooses_as_it_would_in_the_studys_folder(tmp_path, monkeypatch):
    (shims := tmp_path / "shims").mkdir()
    for name in "python", "python3":
        (shims / name).write_text('#!/bin/sh\nexec "$(cat .version)" "$@"')
        (shims / name).chmod(0o755)
    (tmp_path / ".version").write_text(sys.executable)
    monkeypatch.setenv("PATH", f"{shims}{os.pathsep}{os.defpath}")
    seen = json.loads(await script(tmp_path, TELLS, command="python").run(WIRING))
    assert Path(seen["python"]).parent == Path(sys.executable).parent


async def test_uv_and_npx_find_the_studys_project(tmp_path):
    uv, offline = str(Path(sys.executable).with_name("uv")), {"npm_config_offline": "true"}
    subprocess.run([uv, "venv", "-q", "--python", sys.executable], cwd=tmp_path, check=True)
    program = script(tmp_path, TELLS, command=uv, args=["run", "--offline", "my_agent.py"])
    assert Path(json.loads(await program.run(WIRING))["python"]).is_relative_to(tmp_path)
    if shutil.which("npx"):
        (bot := tmp_path / "node_modules/.bin/bot").parent.mkdir(parents=True)
        bot.write_text("#!/bin/sh\necho local")
        bot.chmod(0o755)
        program = script(tmp_path, "", command="npx", args=["bot"], env=offline)
        assert await program.run(WIRING) == "local"


async def test_braces_in_code_are_no_places(tmp_path):
    code = "n = 7; print(f'{n} {{}} {model}')"
    assert await script(tmp_path, "", args=["-c", code]).run(WIRING) == "7 {} m"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("width", [1, 200])
async def test_a_crash_of_nodes_leaves_out_the_source(tmp_path, width):
    (tmp_path / "mine.mjs").write_text("Math.abs(1); " * width + "throw new Error('boom')")
    with pytest.raises(BrokenRunError, match=r"mine\.mjs:1 \| Error: boom"):
        await script(tmp_path, "", command="node", args=["mine.mjs"]).run(WIRING)


async def test_a_crash_gives_the_end_of_stderr_without_secrets(tmp_path):
    secrets.remember(KEY)
    source = f"import sys; print('noise\\n' * 99_999, file=sys.stderr); raise KeyError('a {KEY}')"
    with pytest.raises(BrokenRunError, match=r"exited with 1: .*KeyError: 'a \[redacted]'$") as end:
        await script(tmp_path, source).run(WIRING)
    assert len(str(end.value)) < 500
    with pytest.raises(BrokenRunError, match="my_agent exited with 137"):
        await script(tmp_path, "import os; print('half'); os.kill(os.getpid(), 9)").run(WIRING)


@pytest.mark.parametrize("stream", [1, 2])
async def test_endless_output_ends_it(tmp_path, stream):
    with pytest.raises(BrokenRunError, match="printed over 64 MB"):
        await script(tmp_path, f"import os\nwhile 1: os.write({stream}, bytes(2**16))").run(WIRING)


async def test_a_prompt_too_long_for_a_variable(tmp_path):
    with pytest.raises(BrokenRunError, match="GBENCH_PROMPT holds 131,000 bytes"):
        await script(tmp_path, TELLS).run(replace(WIRING, prompt="é" * 70_000))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a daemon in reach")
class TestNothingIsLeft:
    async def test_when_it_is_done(self, tmp_path):
        await script(tmp_path, LINGERS, tmp_path / "note", 0).run(WIRING)
        wait_until(lambda: nothing_is_left(tmp_path / "note"))

    async def test_when_it_is_cancelled(self, tmp_path):
        note = tmp_path / "note"
        running = asyncio.create_task(script(tmp_path, LINGERS, note, 600).run(WIRING))
        await asyncio.to_thread(wait_until, note.exists)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        wait_until(lambda: nothing_is_left(note))

    def test_when_gbench_is_killed(self, tmp_path):
        note = tmp_path / "note"
        program = f"script(Path({str(tmp_path)!r}), LINGERS, {str(note)!r}, 600)"
        code = f"from tests.programs.test_program import *; asyncio.run({program}.run(WIRING))"
        with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as own:
            wait_until(note.exists)
            own.kill()
        wait_until(lambda: nothing_is_left(note))


@pytest.mark.parametrize("name", PRESET_NAMES)
async def test_a_preset_fills_every_place_and_gives_the_task_only_as_input(tmp_path, name):
    dump = tmp_path / "dump"
    (fake := tmp_path / "fake").write_text(
        f'#!/bin/sh\ncat >{dump}.input; (echo "$@"; env; find .. -type f ! -name input '
        f"-exec cat {{}} +) >{dump}; echo {{}}"
    )
    fake.chmod(0o755)
    provider = next(iter(load_preset(name).providers))
    wiring = replace(WIRING, system="/init now", provider=provider, effort="high")
    await Program(AgentSpec(preset=name, command="./fake"), tmp_path).run(wiring)
    assert Path(f"{dump}.input").read_text() == "Task:\n/init now\n\nHow many?"
    told = dump.read_text()
    assert METER in told
    assert "high" in told.lower()
    assert not re.search(r"\{\w+\}|How many|init now", told)


def test_opencode_leaves_repeated_calls_to_the_turn_limit():
    (settings,) = load_preset("opencode").files.values()
    rules = list(settings["permission"].items())  # of which the last that matches holds
    assert (rules[0], rules[-1]) == (("*", "deny"), ("doom_loop", "allow"))


def test_the_answer_is_the_last_reply_alone():
    start, says = {"type": "step_start"}, lambda text: {"type": "text", "part": {"text": text}}
    events = "\n".join(map(json.dumps, [start, says("I will look."), start, says("{\n2")]))
    assert load_preset("opencode").read_answer(f"notice\n{events}\n") == "{\n2"
    whole = json.dumps({"response": "2", "stats": {}}, indent=2)
    assert load_preset("gemini-cli").read_answer(whole) == "2"
