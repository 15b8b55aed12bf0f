"""defog's questions through `gbench run`, on PostgreSQL behind a public MCP server.

    python -m benchmarks.defog FOLDER [OUT_DIR]

FOLDER has the four CSV files of defog-ai/sql-eval, and defog-ai/defog-data's dumps in db/. It
needs PostgreSQL and npm. Two scripted stand-ins send gold SQL to the server and word its rows: one
faithfully, and one after spoiling them. The same rows are then scored in every other wording too.
OUT_DIR gets answers.jsonl and misses.jsonl.
"""

import csv
import json
import random
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import yaml

from benchmarks.defog import spoiling, wording
from gbench.results import store
from gbench.score import score_answer
from gbench.study.goldens import golden_for
from tests.stub import postgres
from tests.stub.server import Stub, calls
from tests.stub.studies import model

SERVER = "@modelcontextprotocol/server-postgres@0.6.2"
GBENCH = Path(sys.executable).with_name("gbench")


class StandIn:
    def __init__(self, questions, connections):
        self.questions, self._connections, self.rows = questions, connections, {}

    def find(self, prompt):
        def fits(n):
            parts = (self.questions[n].get(key, "") for key in ("question", "instructions"))
            return all(" ".join(part.split()) in text for part in parts)

        text = " ".join(prompt.split())
        return max(
            filter(fits, range(len(self.questions))),
            key=lambda n: len(self.questions[n]["question"]),
        )

    def chat(self, request):
        n = self.find(next(m["content"] for m in request["messages"] if m["role"] == "user"))
        draw, last = random.Random(n), request["messages"][-1]
        if last["role"] != "tool":
            question = self.questions[n]
            sent = [question["query"]] if question["idk"] else spoiling.queries(question["query"])
            return calls(("query", {"sql": draw.choice(list(sent))}))
        self.rows[n] = json.loads(last["content"])
        fitting = [a for a in self.answers(n) if (a[0] == "right") == (request["model"] == "right")]
        return {"content": draw.choice(fitting)[2] if fitting else "I found nothing to spoil."}

    def answers(self, n):
        """Each as its kind, its style and its text."""
        question, rows, draw = self.questions[n], self.rows[n], random.Random(n)
        for style in wording.STYLES:
            if question["idk"]:
                yield "right", style, wording.refusal(style, draw)
                yield "made_up", style, wording.word([{"name": "Quillon Harbour"}], style, draw)
                continue
            yield "right", style, wording.word(rows, style, draw)
            for kind, wrong in spoiling.spoiled(rows, draw).items():
                if spoiling.is_wrong(kind, wrong, question, self._connections[question["db_name"]]):
                    yield kind, style, wording.word(wrong, style, draw)


def read_questions(files):
    questions = []
    for path in files:
        with path.open(encoding="utf-8", newline="") as file:
            questions += [row | {"idk": path.stem == "idk"} for row in csv.DictReader(file)]
    return questions


def run(files, dumps, folder):
    """The number of questions, and every answer with its verdict."""
    questions = read_questions(files)
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", folder]
    subprocess.run([*install, SERVER], check=True)
    with postgres.running() as url, ExitStack() as stack:
        url = url.replace("owner@", "") + "&user=owner"  # Node takes no user without a host

        def connect(name):
            return stack.enter_context(psycopg.connect(url.format(name), autocommit=True))

        owner, connections = connect("postgres"), {}
        for name in {question["db_name"] for question in questions}:
            owner.execute(f"CREATE DATABASE {name}")
            with psycopg.connect(url.format(name)) as loading:
                loading.execute((dumps / f"{name}.sql").read_bytes())
            # Spoiled answers are checked on a twin, so that gbench has the original to itself.
            owner.execute(f"CREATE DATABASE {name}_twin TEMPLATE {name}")
            connections[name] = connect(f"{name}_twin")
        stand_in = StandIn(questions, connections)
        stub = stack.enter_context(Stub(chat=stand_in.chat, keep_requests=False))
        server = folder / "node_modules/.bin/mcp-server-postgres"
        study = {
            "tasks": list(map(str, files)),
            "database": url.format("{db}"),
            "runs": 1,
            "concurrency": 4,
            "models": [model(stub.url, name) for name in ("right", "spoiled")],
            "conditions": {
                "postgres": {"command": str(server), "args": ["{database}"], "env": {"TZ": "UTC"}}
            },
        }
        (folder / "defog.yaml").write_text(yaml.safe_dump(study))
        subprocess.run(
            [GBENCH, "run", "defog.yaml", "--out-dir", "out", "--no-report"], cwd=folder, check=True
        )
        return len(questions), list(verdicts(stand_in, folder / "out"))


def verdicts(stand_in, out_dir):
    tasks = store.read_manifest(out_dir).tasks
    with (out_dir / "runs_raw.csv").open(encoding="utf-8", newline="") as file:
        table = {(row["task"], row["model"].split("/")[-1]): row for row in csv.DictReader(file)}
    for _, run in store.read_runs(out_dir):
        task, name = tasks[run.task].task, run.model.split("/")[-1]
        golden, n = (
            golden_for(run, task, tasks[run.task].golden),
            stand_in.find(task.prompt),
        )
        for kind, style, text in stand_in.answers(n) if n in stand_in.rows else ():
            if (kind == "right") == (name == "right"):
                score, was_run = score_answer(task, golden, text), text == run.answer
                assert not was_run or score.exact == (
                    table[run.task, name]["exact"] in ("1", "True")
                )
                yield {
                    "task": task.name,
                    "question": task.prompt,
                    "sql": task.golden.sql,
                    "golden": golden.model_dump(exclude_defaults=True),
                    "answer": text,
                    "kind": kind,
                    "style": style,
                    "was_run": was_run,
                    "expected": kind == "right",
                    "exact": score.exact,
                    "why": [score.outcome, *score.explanation.notes],
                }


def main(source, out_dir=None):
    source = Path(source).resolve()
    with TemporaryDirectory() as scratch:
        asked, answers = run(sorted(source.glob("*.csv")), source / "db", Path(scratch))
    print(f"{len({a['task'] for a in answers})} of {asked} questions loaded and ran.")
    ran = {(a["task"], a["expected"]): a for a in answers if a["was_run"]}.values()
    groups = [("run, right" if a["expected"] else "run, spoiled", a) for a in ran]
    groups += [
        (f"right, {a['style']}" if a["expected"] else f"spoiled, {a['kind']}", a) for a in answers
    ]
    total, exact = Counter(g for g, _ in groups), Counter(g for g, a in groups if a["exact"])
    for group in sorted(total):
        share = exact[group] / total[group]
        print(f"{group:28}{exact[group]:6} of {total[group]:5} exact {share:7.1%}")
    if out_dir:
        misses = [a for a in answers if a["exact"] != a["expected"]]
        for name, lines in ("answers", answers), ("misses", misses):
            Path(out_dir, f"{name}.jsonl").write_text("".join(f"{json.dumps(a)}\n" for a in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
