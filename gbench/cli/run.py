"""gbench run: execute a study's notebooks."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gbench import paths, worlds
from gbench.cli import pipeline
from gbench.cli.task_source import Data, Database, holds_questions
from gbench.errors import GbenchError

if TYPE_CHECKING:
    from gbench.study.params import Study

Repeated = list[str] | None


def command(
    params: Annotated[
        str, Argument(help="A parameter file, or the name of a bundled study.")
    ] = worlds.default().default_study,
    out_dir: Annotated[Path | None, Option(help="By default results/<name>.")] = None,
    task: Annotated[
        Repeated, Option("--task", "--tasks", help="Only this task or file; may be repeated.")
    ] = None,
    model: Annotated[
        Repeated, Option(help="One of the study's models, or any litellm id; may be repeated.")
    ] = None,
    agent: Annotated[
        Repeated,
        Option(help="The study's agent, a preset, or gbench for its loop; may be repeated."),
    ] = None,
    condition: Annotated[Repeated, Option(help="Only this condition; may be repeated.")] = None,
    runs: Annotated[int | None, Option(help="Runs of each model, task and condition.")] = None,
    effort: Annotated[str | None, Option(help="The reasoning effort of every model.")] = None,
    data: Data = None,
    database: Database = None,
    budget: Annotated[float | None, Option(help="USD for the whole study.")] = None,
    replay: Annotated[
        Path | None,
        Option(metavar="OLD", help="Send these results' tool calls again, and call no model."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan and its cost.")] = False,
    no_report: Annotated[bool, Option("--no-report", help="Stop after the CSV tables.")] = False,
) -> None:
    """Collect a study's runs, or go on with them, then analyse them and write the report."""
    if database:
        os.environ[paths.DATABASE_VARIABLE] = database
    if not dry_run:
        pipeline.start_kernel()
    from gbench.study.model_list import under
    from gbench.study.params import load_study
    from gbench.study.yamlfile import read_yaml

    path = paths.find(params, "params", ".yaml")
    flags = {
        "tasks": task,
        "models": model,
        "conditions": condition,
        "runs": runs,
        "effort": effort,
        "data": data and data.resolve(),
        "budget_usd": budget,
    }
    chosen: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
    if holds_questions(path):
        kind = "a task" if path.suffix == ".yaml" else "a file of questions"
        raise GbenchError(f"{path.name} is {kind}, not a study: list it under a study's `tasks:`")
    content = read_yaml(path)
    for kind, keys in worlds.study_kinds().items():
        if content.keys() & keys and "models" not in content and content.get("kind") != kind:
            raise GbenchError(f"{path.name} has the keys of a {kind} study: write `kind: {kind}`")
    if agent:  # as names of models, which every copy of the notebooks takes
        if replay or content.get("kind"):
            raise GbenchError("--agent takes a study of models, and no --replay")
        chosen["models"] = under(load_study(path).models, model or [], agent)
    if replay:
        if dry_run or effort or content.get("kind"):
            raise GbenchError("--replay takes a study of models, and no --dry-run or --effort")
        _replay(
            load_study(path, **chosen),
            replay,
            out_dir,
            chosen | {"params": path, "report": not no_report},
        )
        return
    given = chosen | {"params": path, "report": not no_report}
    others = (
        world.other_study(content.get("kind", ""), path, chosen) for world in worlds.installed()
    )
    if other := next(filter(None, others), None):
        if dry_run:
            print(f"{other.name}: the parameters are sound. It calls no model, and costs $0.")
        else:
            _run_other(other, (out_dir or paths.results_folder(other.name)).resolve(), given)
        return
    study = load_study(path, **chosen)
    if study.recording and not model:
        if effort or data or agent:
            raise GbenchError(
                "--effort, --data and --agent need a --model: without one, runs are recorded"
            )
        if dry_run:
            print(f"{study.name}: without --model, it replays its recording, and costs $0.")
        else:
            _run_recorded(study, out_dir, given)
        return
    out_dir = (out_dir or paths.results_folder(study.name, study.folder)).resolve()
    if dry_run:
        import asyncio

        from gbench.collect.dryrun import dry_run as show_plan

        asyncio.run(show_plan(study, out_dir))
    else:
        _run_study(study, out_dir, given)


def _run_study(study: "Study", out_dir: Path, given: dict[str, Any]) -> None:
    from gbench.cli import notebooks
    from gbench.cli.unchanged import Rest
    from gbench.results.sources import RUNS_CSV
    from gbench.results.store import read_manifest

    chosen = notebooks.for_study(study, given["report"])
    pipeline.check(chosen, out_dir)
    day = study.reference_date.isoformat()
    given = given | {"source": out_dir, "data": study.data, "reference_date": day}
    unfinished = rest = None
    with pipeline.lock_folder(out_dir):
        notebooks.remember(chosen, out_dir)
        for number, notebook in enumerate(chosen, 1):
            try:
                pipeline.execute(notebook, out_dir, given)
            except GbenchError as error:  # if runs are missing, that is the cause to report
                raise GbenchError(unfinished or str(error)) from None
            if notebook.stem == notebooks.COLLECT:
                unfinished = read_manifest(out_dir).unfinished
                rest = Rest(chosen[:number], chosen[number:], out_dir, given)
                if rest.is_done():
                    break
        else:
            if rest:
                rest.note_done()
    pipeline.conclude(out_dir, pipeline.REPORT if given["report"] else RUNS_CSV)
    if unfinished:
        raise GbenchError(unfinished)


def _run_recorded(study: "Study", out_dir: Path | None, given: dict[str, Any]) -> None:
    """The study's notebooks read the recorded runs. Their replay has a folder of its own."""
    from gbench.cli import notebooks
    from gbench.results.recording import REPLAY, copy_recording
    from gbench.results.sources import RUNS_CSV

    chosen = notebooks.for_study(study, given["report"])
    chosen = [path for path in chosen if "source" in pipeline.parameters_of(path)]
    out_dir = copy_recording(study, out_dir, given.get("runs"))
    notebooks.remember(chosen, out_dir)
    _replay(study, out_dir, out_dir / REPLAY, given | {"report": False})
    pipeline.execute_all(chosen, out_dir, given | {"source": out_dir})
    pipeline.conclude(out_dir, pipeline.REPORT if given["report"] else RUNS_CSV)


def _replay(study: "Study", old: Path, out_dir: Path | None, given: dict[str, Any]) -> None:
    from gbench.results import recording
    from gbench.results.sources import RUNS_CSV
    from gbench.results.store import read_manifest

    out_dir = recording.replay_folder(study.name, old, out_dir)
    with recording.opened(old):  # so that a mistake leaves no folder behind
        notebook = paths.find("replay", "notebooks", ".ipynb", study.project)
    pipeline.execute_all([notebook], out_dir, given | {"recording": paths.typed(old)})
    if not given["report"]:
        from gbench.report.verdict import verdict

        print(verdict(out_dir))
    pipeline.conclude(out_dir, pipeline.REPORT if given["report"] else RUNS_CSV)
    if unfinished := read_manifest(out_dir).unfinished:
        raise GbenchError(unfinished)


def _run_other(study: worlds.OtherStudy, out_dir: Path, given: dict[str, Any]) -> None:
    project = paths.project_of(given["params"])
    chosen = [paths.find(name, "notebooks", ".ipynb", project) for name in study.notebooks]
    pipeline.execute_all(chosen, out_dir, given)
    pipeline.conclude(out_dir, pipeline.REPORT if given["report"] else study.table)
