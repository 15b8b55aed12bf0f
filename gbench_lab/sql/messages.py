"""The requests, results and limits that the lab exchanges with a SQL worker."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gbench_lab.schema import SYSTEMS, System

Verb = Literal["SELECT", "INSERT", "UPDATE"]
Record = dict[str, Any]
Views = tuple[tuple[str, str], ...]  # name and SQL; a view may read those before it

# Schemas in the worker's database. Neither is searched, so only a checked name reaches one.
DATA, VIEWS = "data", "views"

MAX_SQL_CHARS = 200_000
MAX_ROWS = 20_000
MAX_RESULT_CHARS = 2_000_000
MAX_WRITTEN_ROWS = 100_000

# A worker that passes a limit exits with its code.
OUT_OF_TIME, OUT_OF_MEMORY = 71, 72


class ToolError(Exception):
    """A call that failed through its arguments. The model is shown the message."""


@dataclass(frozen=True)
class SqlLimits:
    cpu_seconds: float = 10.0  # not wall time, so a busy machine changes no result
    memory_mb: int = 1_024  # on top of the data


@dataclass(frozen=True)
class Access:
    """What a tool lets a statement do."""

    verbs: tuple[Verb, ...] = ("SELECT",)
    systems: tuple[System, ...] = tuple(SYSTEMS)
    joins: bool = True  # across systems
    only_writes: str | None = None
    views: Views = ()
    language: Literal["sql", "soql"] = "sql"


@dataclass(frozen=True)
class Request:
    sql: str
    access: Access
    parameters: dict[str, Any]
    added: dict[str, list[Record]]  # the run's private state: its own rows, by table


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[list[Any]]  # of text, numbers, booleans and None
    truncated: bool = False
    tables: tuple[str, ...] = ()
    added: dict[str, list[Record]] = field(default_factory=dict)  # after a write

    @property
    def records(self) -> list[Record]:
        names: list[str] = []
        for name in self.columns:  # `SELECT *` over a join repeats names, and none may be lost
            while name in names:
                name += "_"
            names.append(name)
        return [dict(zip(names, row, strict=True)) for row in self.rows]
