"""The lab's best known path, which the report shows beside what a study's models spent."""

import io
from contextlib import redirect_stderr
from pathlib import Path

import gbench_lab as lab
from gbench.collect import collect, preflight
from gbench.results.store import BEST_PATH_FOLDER
from gbench.study.params import ModelSpec, Study


async def collect_best_path(study: Study, out_dir: Path) -> None:
    """Run the frugal agent on the lab's tasks and surfaces, apart from the study's own runs."""
    tasks = zip(study.tasks, preflight.load_tasks(study).values(), strict=True)
    side = study.model_copy(
        update={
            "models": [ModelSpec(id=lab.BEST_PATH_AGENT)],
            "tasks": [given for given, task in tasks if task.golden.over == "lab"],
            "conditions": {name: c for name, c in study.conditions.items() if c.lab},
            "workers": None,
            "scheduler": None,
        }
    )
    has_it = any(model.id == lab.BEST_PATH_AGENT for model in study.models)
    if not has_it and any(map(side.tasks_of, side.conditions)):
        with redirect_stderr(io.StringIO()):  # the study's own preflight has said all this
            await collect(side, out_dir / BEST_PATH_FOLDER)
