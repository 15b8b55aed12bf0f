"""gbench score: one saved answer, scored and explained."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gbench.cli.task_source import Data, Database, Day, open_tasks
from gbench.errors import GbenchError
from gbench.formats import plural, some


def command(
    source: Annotated[
        str, Argument(metavar="TASK", help="A task; with --task, a study or a file of questions.")
    ],
    answer_file: Annotated[
        Path, Argument(help="The answer's text; for a write, the rows, the SQL or the database.")
    ],
    task: Annotated[str | None, Option(help="The name of one of its tasks.")] = None,
    data: Data = None,
    database: Database = None,
    reference_date: Day = None,
) -> None:
    """Score an answer saved from any MCP client, and print one JSON object."""
    import json

    from gbench.score import derive_goldens
    from gbench.score.scorers import scorer_for

    study = open_tasks(source, "tasks", [task] if task else None, data, database, reference_date)
    tasks = {each.task.name: each.task for each in study.listed()}
    if len(tasks) > 1:
        count = plural(len(tasks), "task")
        raise GbenchError(f"{task or source} has {count}; name one with --task: {some(tasks)}")
    ((name, golden),) = derive_goldens(study, tasks).items()
    if not answer_file.is_file():
        raise GbenchError(f"there is no file {answer_file}")
    chosen = tasks[name]
    score = scorer_for(chosen, golden).score_file(chosen, golden, answer_file, study)
    print(
        json.dumps({"task": name} | score.columns() | {"explanation": score.explanation.as_json()})
    )
