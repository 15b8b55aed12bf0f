"""The data behind the servers: loaded once, with each run's own writes kept apart."""

import asyncio
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from gbench.errors import GbenchError
from gbench.records import EndState, TableChange
from gbench_lab.dataset import read_dataset
from gbench_lab.schema import QUEUE, TABLES, find_table, loaded_tables
from gbench_lab.sql.messages import (
    DATA,
    MAX_SQL_CHARS,
    Access,
    Record,
    Request,
    Result,
    SqlLimits,
    ToolError,
)
from gbench_lab.sql.pool import Pool, WorkerLostError

if TYPE_CHECKING:
    import pandas as pd

    from gbench.study.tasks import Task


class Backend:
    """The three systems' tables, and the processes that run SQL on them.

    >>> with Backend(None, date(2026, 7, 16)) as backend:
    ...     backend.sizes["Account"]
    1200
    """

    def __init__(
        self, data: Path | None, reference_date: date, limits: SqlLimits | None = None
    ) -> None:
        self.reference_date = reference_date
        self.pool = Pool(reference_date, limits or SqlLimits())
        try:
            tables = loaded_tables(read_dataset(data))
            self.sizes = {QUEUE: 0} | {name: len(frame) for name, frame in tables.items()}
            self.pool.load(_database_file(tables))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _database_file(frames: "dict[str, pd.DataFrame]") -> bytes:
    """The tables as the bytes of a DuckDB file."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "image.duckdb"
        with duckdb.connect(file) as db:
            db.execute(f"BEGIN; CREATE SCHEMA {DATA}")
            for name, table in TABLES.items():
                frame = frames.get(name)
                whole = [] if frame is None else frame.select_dtypes("integer").columns
                kinds = table.columns | dict.fromkeys(whole, "BIGINT")
                columns = ", ".join(f'"{column}" {kind}' for column, kind in kinds.items())
                db.execute(f'CREATE TABLE {DATA}."{name}" ({columns})')
                if frame is not None:
                    db.register("frame", frame)
                    db.execute(f'INSERT INTO {DATA}."{name}" FROM frame')
            db.execute("COMMIT")
        return file.read_bytes()


class Store:
    """The data as one run sees it: the backend's tables, and the rows that this run has written."""

    def __init__(self, backend: Backend, shared: bool = False) -> None:
        self.backend = backend
        self._shared = shared
        self._added: dict[str, list[Record]] = {}
        self._lock = asyncio.Lock()
        self.faults: list[str] = []  # failures of the lab itself
        self.refusals: Counter[str] = Counter()  # tool errors so far, by `server-tool`

    async def run(self, sql: str, access: Access, parameters: Record | None = None) -> Result:
        if len(sql) > MAX_SQL_CHARS:
            raise ToolError(f"The statement is over the limit of {MAX_SQL_CHARS:,} characters.")
        values = {"reference_date": self.backend.reference_date} | (parameters or {})
        # Calls run one at a time, in order, so a guard sees every earlier write, and one
        # run cannot occupy all the workers. Reads of a shared store belong to different runs.
        async with nullcontext() if self._shared and access.verbs == ("SELECT",) else self._lock:
            try:
                result = await self.backend.pool.run(Request(sql, access, values, self._added))
            except WorkerLostError as error:
                self.faults.append(str(error))
                raise ToolError("The database is unavailable.") from None
            self._added = self._added | result.added
            if QUEUE in result.added:
                self._fill_queue()
        return replace(result, added={})

    def _fill_queue(self) -> None:
        rows = self._added[QUEUE]
        last = max((row["ID"] for row in rows if row["ID"] is not None), default=0)
        for row in rows:
            if row["ID"] is None:
                row["ID"] = last = last + 1
            row["QUEUED_AT"] = row["QUEUED_AT"] or f"{self.backend.reference_date} 00:00:00"

    def size(self, table: str) -> int:
        return self.backend.sizes[table] + len(self._added.get(table, []))

    async def reset(self) -> None:
        async with self._lock:
            self._added = {}

    async def read_back(self, task: "Task") -> EndState:
        columns = queue_columns(task)
        async with self._lock:
            rows = self._added.get(QUEUE, [])
            others = {name: added for name, added in self._added.items() if name != QUEUE and added}
        return EndState(
            rows=[{name: _text(row[column]) for name, column in columns.items()} for row in rows],
            # No tool can update or delete outside the queue.
            changes={name: TableChange(added=len(new), removed=0) for name, new in others.items()},
        )


def queue_columns(task: "Task") -> dict[str, str]:
    """The queue's column for each of the golden's."""
    assert task.writes
    if find_table(task.writes.table.split(".")[-1:]) is not TABLES[QUEUE]:
        raise GbenchError(f"{task.name} writes {task.writes.table}, but the lab's is {QUEUE}")
    columns = {name: column.upper() for name, column in task.writes.columns.items()}
    if unknown := [column for column in columns.values() if column not in TABLES[QUEUE].columns]:
        known = ", ".join(TABLES[QUEUE].columns)
        raise GbenchError(f"{task.name}: {QUEUE} has no column {unknown[0]}; it has {known}")
    return columns


def _text(value: Any) -> str:
    return "" if value is None else str(value)
