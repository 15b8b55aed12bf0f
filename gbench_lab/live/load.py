"""Loads the dataset into live tables. It adds the missing rows, and changes nothing else."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import Timeout

from gbench.errors import GbenchError
from gbench.score.verifier import open_database
from gbench.score.verifier.database import Contents, Database, read
from gbench.score.verifier.locks import table_lock
from gbench.score.verifier.sql import SqlDatabase
from gbench.study import secrets
from gbench.study.params import VerifierSpec, load_study
from gbench.study.tables import Sheet
from gbench_lab.dataset import read_dataset, typed_values
from gbench_lab.dataset_files import EXTERNAL_ID, REQUIRED, spellings
from gbench_lab.dataset_schema import SCHEMA, Kind
from gbench_lab.live.locations import live_text, table_paths, verifier_of
from gbench_lab.schema import FILES, QUEUE, TABLES, loaded_tables
from gbench_lab.toolkit import load_toolkit

# A real CRM fills these itself, or takes only its own list of values.
_CRM_OWNS = {"Id", "CreatedDate", "BillingCountry", "AccountSource"}
# A row is known by the columns that the rules read. The CRM's own ids cannot serve.
_IDENTITY = REQUIRED | {
    "crm_accounts": [EXTERNAL_ID, *REQUIRED["crm_accounts"][1:]],
    "crm_contacts": ["FirstName", "LastName", "Email"],
}
Identity = tuple[Any, ...]


def load_live(target: str, data: Path | None = None) -> Iterator[str]:
    """Lines that tell the progress. No row is written unless every table has been checked."""
    spec, folder, data = _resolve(target, data)
    paths = table_paths(spec, list(load_toolkit().views))
    database = open_database(spec, folder)
    frames = loaded_tables(read_dataset(data))
    try:
        held = table_lock("load").acquire()
    except Timeout:
        raise GbenchError("another gbench load is running; wait for it") from None
    with held:
        if isinstance(database, SqlDatabase):
            for name in TABLES:
                filling = ("ID", "QUEUED_AT") if name == QUEUE else ("", "")
                if database.create(paths[name], TABLES[name].columns, *filling):
                    yield f"{paths[name]}: created"
        read(database, paths[QUEUE])
        tables = {name: _LiveTable(database, name, paths[name], frames[name]) for name in FILES}
        missing = {name: table.missing() for name, table in tables.items()}
        for name, table in tables.items():
            rows = missing[name]
            if name == "Contact":
                rows = rows.assign(AccountId=rows.AccountId.map(tables["Account"].live_ids()))
            table.add(rows)
            yield f"{table.path}: {len(rows):,} rows added, {len(table.frame):,} in all"


def _resolve(target: str, data: Path | None) -> tuple[VerifierSpec, Path, Path | None]:
    secrets.load_env()
    if "://" in target or "${" in target:
        if secrets.expand(target).startswith(("http://", "https://")):
            raise GbenchError("a query API needs a login and table paths: name a study instead")
        return VerifierSpec(url=target), Path.cwd(), data
    study = load_study("cdata-gateway" if target == "cdata" else target, data=data)
    if not (spec := verifier_of(study)):
        raise GbenchError(f"the study {study.name} has no `verifier:` to say where the tables are")
    return spec, study.folder, study.data


@dataclass
class _LiveTable:
    database: Database
    name: str
    path: str
    frame: pd.DataFrame

    def __post_init__(self) -> None:
        file = FILES[self.name]
        self._kinds: dict[str, Kind] = {**SCHEMA[file], EXTERNAL_ID: "VARCHAR"}
        self._contents = read(self.database, self.path)
        # Columns go by their names in the file; the live table may use any known spelling.
        aliases = spellings(file)
        self.frame = self.frame.rename(columns=aliases)
        self._at: dict[str, int] = {}
        for column in self.frame:
            bare = column.removesuffix("__c")
            loaded = [
                alias for alias, meant in aliases.items() if meant == column and alias != bare
            ]
            if (at := self._contents.position(*loaded, column, bare)) is not None:
                self._at[column] = at
        if self.name == "Account" and EXTERNAL_ID not in self._at:
            raise GbenchError(f"{self.path} has no column {EXTERNAL_ID}, for the dataset's ids")
        self._identity = _IDENTITY[file]
        if absent := [column for column in self._identity if column not in self._at]:
            raise GbenchError(f"{self.path} has no column for {', '.join(absent)}")

    def missing(self) -> pd.DataFrame:
        """The dataset's rows that are not there yet. Any other row there is a reason to stop."""
        there = Counter(self._live_identities())
        wanted = []
        for identity in self._rows(self.frame[self._identity]):
            wanted.append(not there[identity])
            there[identity] -= bool(there[identity])
        if others := +there:
            example = ", ".join(map(live_text, next(iter(others))))
            raise GbenchError(
                f"{self.path} holds {others.total():,} rows that are not in this dataset, such as "
                f"[{example[:120]}]. Nothing was deleted: load into tables of gbench's own"
            )
        return self.frame.loc[wanted]

    def add(self, rows: pd.DataFrame) -> None:
        if rows.empty:
            return
        is_crm = self.database.dialect == "cdata" and TABLES[self.name].system == "crm"
        columns = [column for column in self._at if not (is_crm and column in _CRM_OWNS)]
        names = [self._contents.columns[self._at[column]] for column in columns]
        try:
            self.database.insert(self.path, Contents(names, self._rows(rows[columns])))
        except GbenchError as error:
            raise GbenchError(
                f"{self.path}: {error}\nThe same command goes on from here."
            ) from None
        self._contents = read(self.database, self.path)
        if lost := len(self.missing()):
            raise GbenchError(f"{self.path} lacks {lost:,} of the rows that it was sent")

    def live_ids(self) -> dict[str, str]:
        """For each account's id in the lab, its id there: a CRM gives ids of its own."""
        external, own = self._at[EXTERNAL_ID], self._at.get("Id", self._at[EXTERNAL_ID])
        there = {row[external]: row[own] or row[external] for row in self._contents.rows}
        return dict(zip(self.frame.Id, self.frame[EXTERNAL_ID].map(there), strict=True))

    def _live_identities(self) -> list[Identity]:
        rows = self._contents.rows
        cells = {c: [live_text(row[self._at[c]]) for row in rows] for c in self._identity}
        sheet = Sheet(self.path, cells, range(1, len(rows) + 1), decimal_mark=".")
        columns = [typed_values(sheet, column, self._kinds[column]) for column in cells]
        return list(zip(*columns, strict=True))

    def _rows(self, frame: pd.DataFrame) -> list[tuple[Any, ...]]:
        def plain(column: str) -> list[Any]:
            values = frame[column]
            if self._kinds[column] in ("DATE", "TIMESTAMP"):
                is_day = self._kinds[column] == "DATE"
                values = values.dt.date if is_day else values.dt.to_pydatetime()
            return [None if pd.isna(value) else value for value in values.tolist()]

        return list(zip(*map(plain, frame), strict=True))
