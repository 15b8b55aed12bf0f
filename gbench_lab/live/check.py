"""Checks that live tables, and a toolkit's views, give the study's goldens."""

import asyncio
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from gbench.errors import GbenchError, MissingVariableError
from gbench.records import Golden, Row
from gbench.score import derive_golden
from gbench.score.verifier import open_database
from gbench.score.verifier.database import DatabaseError, read
from gbench.study.params import Study, VerifierSpec
from gbench.study.tables import fold
from gbench.study.tasks import load_task
from gbench_lab.backend import Backend
from gbench_lab.dataset import read_dataset
from gbench_lab.generate import write_dataset
from gbench_lab.goldens import require_same
from gbench_lab.live.locations import live_text, table_paths, verifier_of
from gbench_lab.live.statements import for_system
from gbench_lab.schema import FILES
from gbench_lab.toolkit import Toolkit, golden_rows, load_toolkit

_READ_BY_THE_RULES = ["Account", "DIM_ACCOUNT", "TELEMETRY_EVENTS", "u_bm_incident"]


def check_live_data(study: Study) -> list[str]:
    """Refuse live tables on which a right answer would be scored as wrong. Returns notes."""
    tasks = [task for task in study.load_tasks().values() if task.golden.over == "lab"]
    if not (tasks and (spec := verifier_of(study))):
        return []
    try:
        database = open_database(spec, study.folder)
        paths = table_paths(spec, list(load_toolkit().views))
    except MissingVariableError as error:
        return [f"The live data was not checked against the goldens: {error}"]

    notes, live = [], {}
    for name in _READ_BY_THE_RULES:
        try:
            live[name] = read(database, paths[name])
        except DatabaseError as error:
            notes.append(f"{name} was not checked against the goldens: {error}")
    if not live:
        return notes

    with TemporaryDirectory() as scratch:
        # The study's own files stand in for the tables that could not be read.
        write_dataset(read_dataset(study.data), Path(scratch))
        for name, contents in live.items():
            with Path(scratch, f"{FILES[name]}.csv").open(
                "w", encoding="utf-8", newline=""
            ) as file:
                rows = (map(live_text, row) for row in contents.rows)
                csv.writer(file).writerows([contents.columns, *rows])
        for task in tasks:
            wanted = derive_golden(task, study.data, study.reference_date)
            try:
                found = derive_golden(task, Path(scratch), study.reference_date)
                require_same(f"{task.name} differs", found.rows, wanted.rows)
            except GbenchError as error:
                raise GbenchError(
                    f"the live tables hold other data than the study's ({error}).\n"
                    "Pass --data with the folder that they were loaded from, or run gbench load."
                ) from None
    return [*notes, f"The live tables that were read ({', '.join(live)}) give the goldens."]


def verify_views(study: Study) -> list[str]:
    """Compare each toolkit's views with the goldens: the live ones if the study has a verifier."""
    if spec := verifier_of(study):
        sources = {"the live views": _live_rows(study, spec, load_toolkit())}
    else:
        values = [c.world_keys.get("lab") for c in study.conditions.values()]
        options = [value for value in values if isinstance(value, dict)]
        files = {study.folder / given["file"]: None for given in options if given.get("file")}
        kits = {f"the views of {path.name}": load_toolkit(path) for path in files}
        kits = kits or {"the lab's views": load_toolkit()}
        with Backend(study.data, study.reference_date) as backend:
            sources = {name: asyncio.run(golden_rows(backend, kit)) for name, kit in kits.items()}

    lines = []
    tasks = study.load_tasks()
    for source, by_task in sources.items():
        if not by_task:
            raise GbenchError(f"{source}: the toolkit has no `goldens:` to compare")
        for name, rows in by_task.items():
            task = tasks.get(name) or load_task(name, study.project)
            golden = derive_golden(task, study.data, study.reference_date)
            _compare(f"{name}: {source} differ from the golden", rows, golden, task.rubric.order_by)
            lines.append(f"{name}: {source} give the golden's {len(golden.rows)} rows")
    return lines


def _compare(problem: str, rows: list[Row], golden: Golden, order_by: str | None) -> None:
    """A database may sort names its own way, and so take other rows from a tie at the cut."""
    names = {fold(name): name for name in golden.columns}
    rows = [{names.get(fold(name), name): cell for name, cell in row.items()} for row in rows]
    given, allowed = (
        {frozenset(r.items()) for r in of} for of in (rows, golden.rows + golden.ties)
    )
    ranks, wanted = ([row.get(order_by or "") for row in of] for of in (rows, golden.rows))
    if not (given <= allowed and len(given) == len(rows) and ranks == wanted):
        require_same(problem, rows, golden.rows)


def _live_rows(study: Study, spec: VerifierSpec, kit: Toolkit) -> dict[str, list[Row]]:
    database, paths = open_database(spec, study.folder), table_paths(spec, list(kit.views))
    by_task = {}
    for name, sql in kit.goldens.items():
        try:
            found = database.query(for_system(sql, study.reference_date, paths, database.dialect))
        except DatabaseError as error:
            raise GbenchError(
                f"{name}: the live views cannot be read: {error}\ngbench export writes their SQL."
            ) from None
        by_task[name] = [
            dict(zip(found.columns, map(live_text, r), strict=True)) for r in found.rows
        ]
    return by_task
