"""The lab's best known path, which the report shows beside what a study's models spent."""

import io
from contextlib import redirect_stderr
from pathlib import Path

from gbench.collect import collect
from gbench.collect.resume import as_begun
from gbench.study.params import ModelSpec, Study
from gbench.study.tasks import Task
from gbench_lab.defaults import BEST_PATH_AGENT
from gbench_lab.plugin import WORLD


async def collect_best_path(study: Study, out_dir: Path) -> None:
    """Run the frugal agent on the study's lab tasks and surfaces, apart from its own runs.

    >>> await collect_best_path(study, folder)  # doctest: +SKIP
    """
    with redirect_stderr(io.StringIO()):  # the study's own preflight has said all this
        await _collect_beside(*as_begun(study, out_dir), out_dir)


async def _collect_beside(study: Study, loaded: dict[str, Task], out_dir: Path) -> None:
    side = study.model_copy(
        update={
            "models": [ModelSpec(id=BEST_PATH_AGENT)],
            "conditions": {n: c for n, c in study.conditions.items() if "lab" in c.world_keys},
            "judge": None,
            "workers": None,
            "scheduler": None,
        }
    )
    side.keep_tasks([name for name, task in loaded.items() if task.golden.over == WORLD.name])
    has_it = any(model.id == BEST_PATH_AGENT for model in study.models)
    if not has_it and any(map(side.tasks_of, side.conditions)):
        await collect(side, out_dir / WORLD.best_path_folder)
