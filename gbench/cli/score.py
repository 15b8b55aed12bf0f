"""gbench score: one saved answer, scored and explained."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from gbench import worlds


def command(
    task: Annotated[str, typer.Argument(help="A task's name, or its file.")],
    answer_file: Annotated[
        Path, typer.Argument(help="The answer's text; for a write task, the written table's rows.")
    ],
    data: Annotated[Path | None, typer.Option(help="The folder of the golden's tables.")] = None,
    reference_date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The day that the rules count from."),
    ] = None,
) -> None:
    """Score an answer saved from any MCP client, and print one JSON object."""
    import json

    from gbench.score import derive_golden
    from gbench.score.scorers import score_file
    from gbench.study.tasks import load_task

    loaded = load_task(task)
    day = reference_date.date() if reference_date else worlds.default().reference_date
    golden = derive_golden(loaded, data, day)
    score = score_file(loaded, golden, answer_file)
    print(
        json.dumps(
            {"task": loaded.name} | score.columns() | {"explanation": score.explanation.as_json()}
        )
    )
