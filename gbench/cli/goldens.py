"""gbench goldens: a study's right answers, derived, shown and written."""

import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gbench import cells, paths, worlds
from gbench.cli import pipeline
from gbench.cli.task_source import Data, Database, Day, open_tasks
from gbench.errors import GbenchError
from gbench.formats import count, extent, listing, plural

if TYPE_CHECKING:
    from gbench.study.params import Study

TASKS_SHOWN = 20
MARKS = {
    "; ": "`;` separates rows",
    r" \| ": "`|` separates cells",
    " OR ": "`OR` separates readings that each count as right",
}


def command(
    params: Annotated[str | None, Argument(help="A study, a file of questions or a task.")] = None,
    task: Annotated[list[str] | None, Option(help="Only this task; may be repeated.")] = None,
    data: Data = None,
    database: Database = None,
    out_dir: Annotated[Path | None, Option(help="By default results/goldens.")] = None,
    reference_date: Day = None,
    verify: Annotated[
        bool, Option("--verify", help="Write nothing: compare the study's views with them.")
    ] = False,
) -> None:
    """Derive a study's goldens, show them, and write a CSV file for each."""
    from gbench.cli import notebooks

    default = paths.BUNDLED / "params" / f"{worlds.default().default_study}.yaml"
    study = open_tasks(params or str(default), "params", task, data, database, reference_date)
    over = [world for name in notebooks.sources_of(study) if (world := worlds.named(name))]
    if verify:
        if not over:
            raise GbenchError("--verify checks a world's views, and no task here is over a world")
        print("\n".join(line for world in over for line in world.verify_goldens(study)))
        return
    out_dir = out_dir or paths.results_folder("goldens")
    if over:
        project = study.project if params else None
        _by_notebook(paths.find(notebooks.GOLDENS, "notebooks", ".ipynb", project), study, out_dir)
    if notebooks.has_own_tasks(study):
        _show_and_write(study, out_dir)


def _show_and_write(study: "Study", out_dir: Path) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from gbench.results.goldens import goldens_table, save_goldens
    from gbench.score import derive_goldens

    goldens = derive_goldens(study, {each.task.name: each.task for each in study.listed()})
    table = Table("task", "rows", "golden", box=None)
    table.columns[0].no_wrap = True
    shown = goldens_table(study, goldens).head(TASKS_SHOWN)
    for row in shown.itertuples():
        brief = Text(row.golden)
        brief.truncate(100, overflow="ellipsis")
        golden = goldens[row.task]
        sizes = extent((len(each.rows) for each in (golden, *golden.alternatives)), count)
        table.add_row(Text(row.task), sizes, brief)
    Console().print(table)
    if marks := [text for mark, text in MARKS.items() if shown["golden"].str.contains(mark).any()]:
        print(f"In a golden, {listing(marks)}.")
    overview = paths.shown(save_goldens(study, goldens, out_dir))
    print(f"Written: {overview}, which lists {plural(len(goldens), 'golden')}, and a file for each")


def _by_notebook(notebook: Path, study: "Study", out_dir: Path) -> None:
    """A world's own goldens have their method in a notebook."""
    cells.refuse_outdated(notebook.read_text("utf-8"), paths.shown(notebook))
    out_dir.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix="gbench-goldens-"))
    given = {"data": study.data, "reference_date": study.reference_date.isoformat()}
    try:
        pipeline.execute(notebook, scratch, given)
    except GbenchError as error:
        if str(scratch) not in str(error):  # the message may point to a traceback there
            shutil.rmtree(scratch)
        raise
    written = [shutil.copy(path, out_dir) for path in sorted((scratch / "goldens").iterdir())]
    shutil.rmtree(scratch)
    print("Written:", ", ".join(map(str, written)))
