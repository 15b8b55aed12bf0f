"""Blind runs of a study, by a language model that has only a shell.

    python tools/relay.py serve savers FOLDER --draw 21 --seed 1
    python tools/relay.py status FOLDER

`serve` starts `gbench run` against a loopback server that speaks OpenAI's chat API and holds each
request until an agent replies. So the loop, its limits, the run files and the scores are gbench's.
Give each agent a fresh context and one ticket: `FOLDER/act 17` tells it the rest. A request waits
two hours before gbench asks again. The same command goes on after a stop, with the runs not scored.

No usage is reported, so gbench counts tokens by tokenizer, without the model's hidden reasoning.
A run's times include the wait for its agent, and mean nothing. FOLDER/results holds the goldens,
and nothing here keeps an agent from them: tell it to run `act` alone, and check that it did.

A recording of them: tar -cJf NAME.tar.xz --owner=0 --group=0 -C FOLDER/results study.json runs
"""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from gbench import paths
from gbench.errors import GbenchError
from gbench.models.messages import legal_name
from gbench.records import RunKey
from gbench.results import store
from gbench.study.params import load_study
from gbench.study.tasks import Task
from gbench.study.yamlfile import read_yaml

Message = dict[str, Any]

PAGE_CHARS = 28_000  # an agent's shell cuts output at 30,000
KEEP_ALIVE_SECONDS = 60
MODEL = {
    "id": "openai/claude-by-shell-relay",  # `openai/` names the relay's dialect
    "label": "Claude (a sub-agent, through a shell relay)",
    "cache": False,
    # For reference only, since nobody is billed by it: the list price of Claude Sonnet 4.5.
    "price": {"input": 3.0, "output": 15.0, "cached_input": 0.3, "cache_write": 3.75},
}
ACT = """#!/bin/sh
case "$2" in call|answer) ;; *) exec </dev/null ;; esac
exec curl -sS --noproxy '*' --data-binary @- "{url}/act/$1/$2"
"""
USAGE = """To call one tool, or several in one turn:
{act} call <<'EOF'
[{{"name": "TOOL", "arguments": {{"NAME": "VALUE"}}}}]
EOF
To give your final reply, which ends the run:
{act} answer <<'EOF'
YOUR REPLY
EOF"""
OVER = "This run is over."


def draw(tasks: list[Task], count: int, seed: int) -> list[Task]:
    """`count` tasks at random, of each kind in proportion, in a shuffled order."""
    rng, kinds = random.Random(seed), defaultdict(list)
    for task in rng.sample(tasks, len(tasks)):
        kinds[task.kind].append(task)
    place = {t.name: (n + 0.5) / len(own) for own in kinds.values() for n, t in enumerate(own)}
    drawn = sorted(rng.sample(tasks, len(tasks)), key=lambda task: place[task.name])[:count]
    return rng.sample(drawn, len(drawn))


def as_text(messages: list[Message]) -> str:
    parts = []
    for message in messages:
        calls = [f"{c['id']}: {json.dumps(c['function'])}" for c in message.get("tool_calls", [])]
        title = f"{message['role']} {message.get('tool_call_id', '')}".strip()
        parts += [f"=== {title} ===", *(calls or [message["content"]])]
    return "\n".join(parts)


def as_tools(request: Message) -> str:
    tools = (json.dumps(tool["function"], ensure_ascii=False) for tool in request["tools"])
    return "\n".join(["=== tools ===", *tools])


def as_calls(typed: str, before: int) -> list[Message]:
    """Raises ValueError. Whether a tool exists and takes these arguments is for the loop to say."""
    calls = json.loads(typed)
    calls = calls if isinstance(calls, list) and calls else [calls]
    for call in calls:
        match call:
            case {"name": str(name), "arguments": dict(), **others} if name and not others:
                call["arguments"] = json.dumps(call["arguments"], ensure_ascii=False)
            case _:
                raise ValueError('each call is {"name": "TOOL", "arguments": {...}}')
    numbered = enumerate(calls, before + 1)
    return [{"id": f"call_{n}", "type": "function", "function": call} for n, call in numbered]


@dataclass
class Ticket:
    key: RunKey
    act: str  # its command
    results: Path
    made: datetime = field(default_factory=lambda: datetime.now(UTC))
    waiting: tuple[Message, SimpleQueue[Message]] | None = None  # a request, and where to reply
    unread: str | None = None  # None until the run has been shown
    lock: threading.Lock = field(default_factory=threading.Lock)

    def use(self, verb: str, typed: str) -> str:
        with self.lock:
            if not (waiting := self._next_request()):
                return OVER
            request, reply = waiting
            if not verb:
                usage = f"=== how to reply ===\n{USAGE.format(act=self.act)}"
                self.unread = "\n".join([as_text(request["messages"]), as_tools(request), usage])
            elif self.unread is None:
                return f"Error: begin with `{self.act}`."
            elif verb in ("call", "answer"):
                return self._turn(verb, typed, request, reply)
            elif verb != "more":
                return f"Error: there is no `{verb}`.\n{USAGE.format(act=self.act)}"
            return self._page()

    def _turn(self, verb: str, typed: str, request: Message, reply: SimpleQueue[Message]) -> str:
        if self.unread:
            return f"Error: not sent. First read the rest with `{self.act} more`."
        if not typed.strip():
            return "Error: not sent. Standard input is empty."
        sent = request["messages"]
        try:
            made = sum(message["role"] == "tool" for message in sent)
            turn = {"tool_calls": as_calls(typed, made)} if verb == "call" else {}
        except ValueError as error:
            return f"Error: not sent. The input is not a JSON list of calls: {error}"
        self.waiting = None
        reply.put({"role": "assistant", "content": None if turn else typed.strip()} | turn)
        if not (waiting := self._next_request()):
            return OVER
        self.unread = as_text(waiting[0]["messages"][len(sent) + 1 :])
        if waiting[0]["tools"] != request["tools"]:
            self.unread += f"\n{as_tools(waiting[0])}"
        return self._page()

    def _page(self) -> str:
        text = self.unread or "There is no more to read."
        page, self.unread = text[:PAGE_CHARS], text[PAGE_CHARS:]
        return f"{page}\n=== continued: run `{self.act} more` ===" if self.unread else page

    def _next_request(self) -> tuple[Message, SimpleQueue[Message]] | None:
        """Waits until the loop asks for a turn, or has saved the run."""
        path = store.run_path(self.results, self.key)
        while True:
            run = store.read_run(path) if path.exists() else None
            if run and (run.ending.scored or run.started > self.made):
                return None
            if self.waiting:
                return self.waiting
            time.sleep(0.1)


class Relay(ThreadingHTTPServer):
    request_queue_size = 1_024  # all the runs connect at once
    tickets: dict[str, Ticket]
    results: Path

    def ticket_for(self, request: Message) -> Ticket:
        """A request names no run, but its prompt gives the task, and its tools the condition."""
        manifest = store.read_manifest(self.results)
        prompt = next(m["content"] for m in request["messages"] if m["role"] == "user")
        tools = [tool["function"]["name"] for tool in request["tools"]]
        (ticket,) = (
            ticket
            for ticket in self.tickets.values()
            if manifest.tasks[task := ticket.key.task].task.prompt == prompt
            and [*map(legal_name, manifest.conditions[ticket.key.condition].tools[task])] == tools
        )
        return ticket


class Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode(errors="replace")
        if self.path.startswith("/act/"):
            number, _, verb = self.path.removeprefix("/act/").partition("/")
            ticket = self.server.tickets.get(number)
            text = ticket.use(verb, body) if ticket else "Error: there is no such ticket."
            self._send(200, f"{text}\n")
        elif "temperature" in (request := json.loads(body)):  # so that no run records one
            self._send(400, json.dumps({"error": {"message": "the relay sets no temperature"}}))
        else:
            self._hold(request)

    def _hold(self, request: Message) -> None:
        reply, message = SimpleQueue[Message](), None
        self.server.ticket_for(request).waiting = request, reply
        self._send(200, "")
        with suppress(ConnectionError):
            while message is None:
                self.wfile.write(b" ")  # gbench gives up on a silent server
                with suppress(Empty):
                    message = reply.get(timeout=KEEP_ALIVE_SECONDS)
            reason = "tool_calls" if "tool_calls" in message else "stop"
            choice = {"index": 0, "message": message, "finish_reason": reason}
            self.wfile.write(json.dumps({"model": request["model"], "choices": [choice]}).encode())

    def _send(self, status: int, text: str) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(params: str, folder: Path, count: int | None, seed: int, port: int) -> int:
    source = paths.find(params, "params", ".yaml")
    study, rng = load_study(source), random.Random(seed)
    tasks = draw([*study.load_tasks().values()], count or len(study.task_names), seed)
    keys = [
        RunKey(task.name, str(MODEL["id"]), "default", condition, 1)
        for task in tasks
        for condition in rng.sample([*study.conditions], len(study.conditions))
    ]
    act, results = folder / "act", folder / "results"
    relay = Relay(("127.0.0.1", port), Handler)
    relay.results, url = results, f"http://127.0.0.1:{relay.server_port}"
    relay.tickets = {str(n): Ticket(key, f"{act} {n}", results) for n, key in enumerate(keys, 1)}
    threading.Thread(target=relay.serve_forever, daemon=True).start()

    folder.mkdir(parents=True, exist_ok=True)
    act.write_text(ACT.format(url=url))
    act.chmod(0o755)
    (folder / "tickets.json").write_text(json.dumps(keys))
    relayed = read_yaml(source) | {
        "name": study.name,
        "tasks": sorted({str(each.file) for each in study.listed()}),
        "models": [MODEL | {"api_base": f"{url}/v1"}],
        "recording": None,
        "runs": 1,
        "concurrency": len(keys),
        "budget_usd": 100 * len(keys),  # so that no run waits for money
    }
    (folder / "study.yaml").write_text(json.dumps(relayed, indent=2, default=str))
    gbench = Path(sys.executable).with_name("gbench")
    flags = [f"--out-dir={results}", "--no-report", *(f"--task={task.name}" for task in tasks)]
    return subprocess.call([gbench, "run", folder / "study.yaml", *flags])


def status(folder: Path) -> None:
    ended = {run.key: run for _, run in store.read_runs(folder / "results")}
    left = []
    for number, key in enumerate(json.loads((folder / "tickets.json").read_text()), 1):
        if run := ended.get(RunKey(*key)):
            print(number, run.task, run.condition, run.ending.value, run.error or "")
        if not (run and run.ending.scored):
            left.append(number)
    print(f"{len(left)} left:", *left)


def main() -> None:
    parser = argparse.ArgumentParser(description="Blind runs by a model that has only a shell.")
    commands = parser.add_subparsers(dest="command", required=True)
    serving = commands.add_parser("serve")
    serving.add_argument("params")
    serving.add_argument("folder", type=Path)
    serving.add_argument("--draw", type=int, help="how many of the tasks; by default all")
    serving.add_argument("--seed", type=int, default=1)
    serving.add_argument("--port", type=int, default=8790)
    commands.add_parser("status").add_argument("folder", type=Path)
    given = parser.parse_args()
    folder = given.folder.resolve()
    try:
        if given.command == "serve":
            sys.exit(serve(given.params, folder, given.draw, given.seed, given.port))
        status(folder)
    except (GbenchError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
