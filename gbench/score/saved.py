"""An answer that someone saved to a file."""

import json
from pathlib import Path

from gbench.errors import GbenchError
from gbench.records import Golden, Row
from gbench.score import Score, score_answer, score_rows
from gbench.score.grading import grading_of
from gbench.study.goldens import cell_text
from gbench.study.tables import fold, read_sheet
from gbench.study.tasks import Task, Writes

MAX_BYTES = 5_000_000


def score_file(task: Task, golden: Golden, path: Path) -> Score:
    """The file holds an answer's text or, for a write task, the table as CSV, JSON or Markdown."""
    if not path.is_file():
        raise GbenchError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise GbenchError(f"{path.name} is over the limit of {MAX_BYTES:,} bytes")
    if task.writes is None:
        return score_answer(task, golden, _text(path))
    kinds = {name: field.kind for name, field in grading_of(task, golden).schema.fields.items()}
    if path.suffix.lower() == ".xlsx":
        return score_rows(task, golden, _sheet_rows(path, task.writes, kinds))
    text = _text(path).strip()
    if not text:
        return score_rows(task, golden, [])
    if text.startswith(("[", "{")):
        return score_rows(task, golden, _json_rows(path, text, task.writes))
    if path.suffix.lower() == ".md" or text.startswith("|"):
        return score_answer(task, golden, text)
    return score_rows(task, golden, _sheet_rows(path, task.writes, kinds))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GbenchError(f"{path.name} is not UTF-8 text: save it as UTF-8") from None


def _sheet_rows(path: Path, writes: Writes, kinds: dict[str, str]) -> list[Row]:
    aliases = {column: name for name, column in writes.columns.items()}
    sheet = read_sheet(path, list(writes.columns), aliases)
    _require(path, list(sheet.columns), writes)
    columns = (
        map(
            cell_text,
            sheet.inferred(name) if kinds[name] in ("number", "date") else sheet.columns[name],
        )
        for name in writes.columns
    )
    cells = zip(*columns, strict=True)
    return [dict(zip(writes.columns, row, strict=True)) for row in cells]


def _json_rows(path: Path, text: str, writes: Writes) -> list[Row]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GbenchError(f"{path.name} is not JSON: {error}") from None
    if not isinstance(given, list) or not all(isinstance(row, dict) for row in given):
        raise GbenchError(f"{path.name} must hold a list with one object for each row")
    names = {fold(spelt): pair[0] for pair in writes.columns.items() for spelt in pair}
    rows = [{names.get(fold(k), k): cell_text(v) for k, v in row.items()} for row in given]
    if rows:
        _require(path, list({name: None for row in rows for name in row}), writes)
    return rows


def _require(path: Path, found: list[str], writes: Writes) -> None:
    for name, column in writes.columns.items():
        if name not in found:
            raise GbenchError(
                f"{path.name} has no column {column}: a write task is scored on the rows of "
                f"{writes.table}, not on the model's reply"
            )
