"""The written table while one run has it. Only rows that are shown to be the run's are deleted."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from gbench.errors import GbenchError
from gbench.files import digest, write_atomically
from gbench.records import Golden, Row
from gbench.score.verifier.database import Contents, Database, DatabaseError, read
from gbench.score.verifier.evidence import Evidence, value_id
from gbench.study.goldens import cell_text
from gbench.study.masking import withhold
from gbench.study.tasks import Task

Keep = Callable[[str, list[Row]], None]  # is told a run's file, and rows that the run wrote


class ForeignRowsError(GbenchError):
    """The table holds rows that may be somebody else's."""


class Claim(BaseModel):
    """What a run is known to have written. It is on disk, and so outlives a kill."""

    run_file: str = ""
    columns: dict[str, str]  # the table's, by the golden's; the key is first
    own: Counter[str] = Counter()  # digests of whole rows
    in_flight: Counter[str] = Counter()  # the values in calls that have had no answer


def _key_id(row: Row) -> str:
    return value_id(next(filter(None, row.values()), "NULL"))


class ReservedTable:
    """Emptied before the run, read around each call that may write, and emptied after."""

    def __init__(
        self,
        database: Database,
        table: str,
        task: Task,
        golden: Golden,
        claim: Path,
        keep: Keep,
        exclusive: bool,
    ) -> None:
        assert task.writes
        self.table, self._database, self._path, self._keep = table, database, claim, keep
        given = task.writes.columns
        self._columns = {n: given[n] for n in [*task.rubric.key, *given] if n in given}
        self._claim, self._exclusive = Claim(columns=self._columns), exclusive
        self._asked_for = Counter(
            _key_id({n: row[n] for n in self._columns}) for row in golden.rows
        )
        self._awaited: Counter[str] = Counter()  # values that were accepted, but gave no row yet
        self._contents = Contents([], [])
        self._rows: list[tuple[str, Row]] = []  # each with its digest

    def begin(self, run_file: str = "", probe: bool = False) -> None:
        """Clear away what an earlier run is shown to have left."""
        with suppress(FileNotFoundError, ValidationError):
            self._claim = Claim.model_validate_json(self._path.read_bytes())
        self._empty(probe)
        self._path.unlink(missing_ok=True)
        self._claim = Claim(run_file=run_file, columns=self._columns)
        if probe:
            self._read()  # the earlier run may have been of a task with other columns

    def end(self) -> None:
        """Leave the table empty. If that fails, the claim stays and the next run says why."""
        with suppress(GbenchError):
            self._empty()
            self._claim.own.clear()
            self._save()

    def before(self, call: Evidence) -> None:
        """A call that may write is not sent to a table with other people's rows in it."""
        self.settle()
        self._claim.in_flight += call.values
        self._save()

    def after(self, call: Evidence, reply: str, failed: bool) -> None:
        new, replaced = self._read()
        named = self._take(new, call.values.copy(), whole=False)
        if not failed and call.computes_rows(len(named), reply):
            # The rows that the task asks for are no stranger's, the first time that each appears.
            unwritten = self._asked_for - Counter(_key_id(row) for row in self.own_rows())
            named = self._take(new, call.values | unwritten, whole=False)
        if self._exclusive or (not failed and call.accounts_for(len(new), replaced, reply)):
            named = new
        self._claim.own.update(row_id for row_id, _ in named)
        self._claim.in_flight -= call.values
        if not new and not failed:
            self._awaited += call.values
        self._keep(self._claim.run_file, self.own_rows())
        self._save()

    def settle(self) -> None:
        """Read the table between calls, when a new row is the run's only if it was sent whole."""
        new, _ = self._read()
        late = self._take(new, self._claim.in_flight, whole=True)
        late += self._take(self._unclaimed(late), self._awaited, whole=True)
        if late:
            self._claim.own.update(row_id for row_id, _ in late)
            self._keep(self._claim.run_file, self.own_rows())
            self._save()
        if others := self._unclaimed([]):
            count = f"{len(others)} rows" if len(others) > 1 else "a row"
            keys = ", ".join(repr(withhold(next(iter(row.values())))[:60]) for _, row in others[:3])
            raise ForeignRowsError(
                f"{self.table} holds {count} that gbench cannot show to be its own ({keys}); "
                "nothing was deleted. Move or delete them yourself, or name another table in "
                "`verifier:`. If only gbench's runs write there, give that `exclusive: true`"
            )

    def own_rows(self) -> list[Row]:
        """As last read, under the golden's column names."""
        others = {id(row) for _, row in self._unclaimed([])}
        return [row for _, row in self._rows if id(row) not in others]

    def _unclaimed(self, besides: list[tuple[str, Row]]) -> list[tuple[str, Row]]:
        left, found = self._claim.own + Counter(row_id for row_id, _ in besides), []
        for row_id, row in self._rows:
            left[row_id] -= 1
            if left[row_id] < 0:
                found.append((row_id, row))
        return found

    @staticmethod
    def _take(
        rows: list[tuple[str, Row]], sent: Counter[str], whole: bool
    ) -> list[tuple[str, Row]]:
        """The rows whose key, or `whole` content, was sent. Each key serves as often as sent."""
        taken = []
        for row_id, row in rows:
            key, cells = _key_id(row), [value_id(cell) for cell in row.values() if cell]
            if sent[key] > 0 and not (whole and any(sent[cell] < 1 for cell in cells)):
                sent[key] -= 1
                taken.append((row_id, row))
        return taken

    def _read(self) -> tuple[list[tuple[str, Row]], int]:
        """The rows that are not known to be the run's, and how many of the run's have gone."""
        contents, at = read(self._database, self.table), {}
        for name, column in self._claim.columns.items():
            if (position := contents.position(column)) is None:
                raise GbenchError(
                    f"{self.table} has no column {column}, only {', '.join(contents.columns)}"
                )
            at[name] = position
        self._contents = contents
        self._rows = [
            (digest(repr(row).encode(), 32), {name: cell_text(row[i]) for name, i in at.items()})
            for row in contents.rows
        ]
        gone = self._claim.own - Counter(row_id for row_id, _ in self._rows)
        self._claim.own -= gone
        return self._unclaimed([]), gone.total()

    def _empty(self, probe: bool = False) -> None:
        self.settle()
        if not (self._rows or probe):
            return
        self._back_up()
        column = self._contents.position(next(iter(self._claim.columns.values()))) or 0
        keys: list[Any] = [row[column] for row in self._contents.rows]
        try:
            self._database.delete(self.table, self._contents.columns[column], keys)
        except DatabaseError as error:
            raise DatabaseError(f"cannot delete from {self.table}: {error}") from None
        self.settle()
        if self._rows:
            raise GbenchError(f"{self.table} still holds {len(self._rows)} rows after a DELETE")

    def _save(self) -> None:
        if self._claim.own or self._claim.in_flight:
            write_atomically(self._path, self._claim.model_dump_json())
        else:
            self._path.unlink(missing_ok=True)

    def _back_up(self) -> None:
        for row in self._contents.rows:
            cells = dict(zip(self._contents.columns, row, strict=True))
            line = json.dumps({"table": self.table, "row": cells}, default=str)
            with self._path.with_name("removed.jsonl").open("a", encoding="utf-8") as file:
                file.write(withhold(line) + "\n")
