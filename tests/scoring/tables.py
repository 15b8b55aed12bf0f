"""The bundled tasks with their goldens, and ways to write rows as an answer."""

from datetime import UTC, datetime
from functools import cache

from gbench.records import Conversation, Golden, Price, Run, Turn, Usage
from gbench.score import derive_golden, score_answer
from gbench.score.scorers import scorer_for
from gbench.study.tasks import load_task
from gbench_lab.defaults import REFERENCE_DATE


@cache
def bundled(name):
    task = load_task(name)
    return task, derive_golden(task, None, REFERENCE_DATE)


def right_rows(name):
    return [dict(row) for row in bundled(name)[1].rows]


def table(rows, columns=None, headers=None):
    columns = columns or list(rows[0])
    lines = [[(headers or {}).get(name, name) for name in columns], ["---"] * len(columns)]
    lines += [[row.get(name, "") for name in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def scored(name, text):
    return score_answer(*bundled(name), text)


def run_of(task, text="", calls=(), **fields):
    turn = Turn(text=text, calls=list(calls), usage=Usage(uncached_input=1, output=1))
    return Run(
        **{"ending": "answered"} | fields,
        task=task,
        model="m",
        condition="c",
        provider="p",
        started=datetime(2026, 1, 1, tzinfo=UTC),
        price=Price(input=0, output=0),
        conversation=Conversation(turns=[turn]),
    )


def make_golden(task, columns, rows):
    """The golden of a task, given all the rows that answer it."""
    golden = Golden(columns=columns, rows=[{c: row[c].strip() for c in columns} for row in rows])
    return scorer_for(task, golden).prepare(task, golden)
