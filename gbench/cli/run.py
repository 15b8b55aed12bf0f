"""gbench run: execute a study's notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gbench import paths
from gbench.cli import pipeline
from gbench.errors import GbenchError

if TYPE_CHECKING:
    from gbench.study.params import Study

COLLECTING = ("01_goldens", "02_collect")
Repeated = list[str] | None


def command(
    params: Annotated[
        str, Argument(help="A parameter file, or a bundled study such as toolkits or catalog.")
    ] = "gateway",
    out_dir: Annotated[Path | None, Option(help="By default results/<name>.")] = None,
    task: Annotated[Repeated, Option(help="Only this task; may be repeated.")] = None,
    model: Annotated[
        Repeated, Option(help="One of the study's models, or any litellm id; may be repeated.")
    ] = None,
    condition: Annotated[Repeated, Option(help="Only this condition; may be repeated.")] = None,
    runs: Annotated[int | None, Option(help="Runs of each model, task and condition.")] = None,
    effort: Annotated[str | None, Option(help="The reasoning effort of every model.")] = None,
    data: Annotated[Path | None, Option(help="A folder with your own tables.")] = None,
    budget: Annotated[float | None, Option(help="USD for the whole study.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan and its cost.")] = False,
    no_report: Annotated[bool, Option("--no-report", help="Stop after the CSV tables.")] = False,
) -> None:
    """Collect a study's runs, or go on with them, then analyse them and write the report."""
    from gbench.study.params import load_study
    from gbench.study.yamlfile import read_yaml

    path = paths.find(params, "params", ".yaml")
    chosen: dict[str, Any] = {
        "tasks": task,
        "models": model,
        "conditions": condition,
        "runs": runs,
        "effort": effort,
        "data": data and data.resolve(),
        "budget_usd": budget,
    }
    content = read_yaml(path)
    if "prompt" in content and "models" not in content:
        raise GbenchError(f"{path.name} is a task, not a study: list it under a study's `tasks:`")
    if content.get("kind") == "catalog":
        _run_catalog(path, out_dir, chosen, dry_run, no_report)
        return
    study = load_study(path, **chosen)
    out_dir = (out_dir or paths.results_folder(study.name)).resolve()
    if dry_run:
        import asyncio

        from gbench.collect.dryrun import dry_run as show_plan

        asyncio.run(show_plan(study, out_dir))
    else:
        _run_study(study, out_dir, chosen | {"params": path}, no_report)


def _run_study(study: "Study", out_dir: Path, chosen: dict[str, Any], no_report: bool) -> None:
    from gbench.results.store import read_manifest
    from gbench.study.tasks import load_task

    tasks = [load_task(path) for path in study.task_files()]
    names = list(study.notebooks)
    if not any(task.golden.over == "lab" for task in tasks):
        names = [name for name in names if name != "01_goldens"]  # it is about the lab's tables
    if no_report and "02_collect" in names:
        names = [name for name in names if name in COLLECTING]
    for name in names:
        paths.find(name, "notebooks", ".ipynb", study.project)
    given = chosen | {
        "source": out_dir,
        "report": not no_report,
        "data": study.data,
        "reference_date": study.reference_date.isoformat(),
    }

    unfinished = None
    with pipeline.claim(out_dir):
        for name in names:
            try:
                pipeline.execute(name, out_dir, given, study.project)
            except GbenchError as error:
                raise GbenchError(unfinished or str(error)) from None
            if name == "02_collect":
                unfinished = read_manifest(out_dir).unfinished
    if {"03_analysis", "04_figures"} & set(names):
        from gbench.report.verdict import verdict

        print(verdict(out_dir))
    say_where(out_dir / ("runs_raw.csv" if no_report else "report.html"))
    if unfinished:
        raise GbenchError(unfinished)


def _run_catalog(
    path: Path, out_dir: Path | None, chosen: dict[str, Any], dry_run: bool, no_report: bool
) -> None:
    from gbench_lab.studies.catalog.params import load_params

    chosen = {key: value for key, value in chosen.items() if value is not None}
    if unusable := sorted(chosen.keys() - {"runs", "conditions"}):
        raise GbenchError(f"the catalog study calls no model, so it takes no {unusable[0]}")
    params = load_params(path, **chosen)
    if dry_run:
        print(f"{params.name}: the parameters are sound. It calls no model, and costs $0.")
        return
    out_dir = (out_dir or paths.results_folder(params.name)).resolve()
    with pipeline.claim(out_dir):
        given = chosen | {"params": path, "report": not no_report}
        pipeline.execute("catalog", out_dir, given, paths.project_of(path))
    say_where(out_dir / ("catalog.csv" if no_report else "report.html"))


def say_where(path: Path) -> None:
    print(f"Written: {path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}")
