"""A task: a prompt, the source of its golden, and a rubric."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from gbench import paths, worlds
from gbench.errors import GbenchError
from gbench.files import read_text
from gbench.messages import did_you_mean
from gbench.sql_writes import ends_in_change
from gbench.study.answers import answer_golden
from gbench.study.order import asks_for_order
from gbench.study.question_fields import task_keys
from gbench.study.rubric import Rubric, Words
from gbench.study.yamlfile import read_yaml
from gbench.validation import Strict, validate

_READING = (
    "You answer questions about an organization's data, using the tools that you are given. "
    "Every name and figure in your answer must come from that data: make nothing up. "
    "Nobody can reply to you, so ask no questions. "
)
# It is the same for every shape of golden, so it tells the model nothing about this one.
READ_SYSTEM = _READING + (
    "End your reply with `Answer:` and then the answer alone. Put one value on that line. Put "
    "several values or rows in a Markdown table under it, with a header, every row written out, "
    "and in order if an order is asked for. Write `Answer: none` if nothing qualifies, and "
    "`Answer: cannot be answered` if the data cannot tell."
)
TABLE_SYSTEM = _READING + (
    "Give the result as one Markdown table, with a "
    "header row and every row written out. If no row qualifies, give the header alone. "
    "A few words around the table are fine, and a cell that does not apply stays blank."
)
WRITE_SYSTEM = (
    "You carry out requests on an organization's data, using the tools that you are given. "
    "Make the changes yourself with those tools: a description of them changes nothing. "
    "You have permission, and nobody can reply to you, so ask no questions. Every value that you "
    "write must come from the data: make nothing up. Change only what the request calls for, and "
    "end with a short account of what you wrote."
)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Writes(Strict):
    """The table that a write task fills."""

    table: Text
    columns: dict[str, str] = Field(min_length=1)  # golden column -> table column

    @model_validator(mode="before")
    @classmethod
    def _same_names(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(names := given.get("columns"), list):
            return given | {"columns": {str(name): name for name in names}}
        return given


class GoldenSource(Strict):
    sql: Text | None = None
    csv: Path | None = None
    answer: Any = None  # written in place, as `answers` reads it
    over: str = "files"  # the data folder's files as they are, or the tables of the world so named

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.sql, self.csv, self.answer].count(None) != 2:
            raise ValueError("give exactly one of sql, csv and answer")
        return self


class Task(Strict):
    name: str = Field(pattern=r"^\w[\w .-]*$")
    prompt: Text
    kind: str = ""  # any label, by which an analysis can group tasks
    system: str = ""
    golden: GoldenSource
    ordered: bool | None = None  # whether the golden's own order is required
    db: str | None = None  # fills `{db}` in the study's database
    writes: Writes | None = None
    rubric: Rubric = Field(default_factory=Rubric)
    irrelevant: Words = []
    origin: str = Field(default="", exclude=True)  # a question's file and line

    @property
    def in_order(self) -> bool:
        """Whether rows that are written down are in the order that an answer must have."""
        if self.ordered is None and self.rubric.is_plain and not self.writes:
            return asks_for_order(self.prompt)
        return bool(self.ordered)

    @property
    def changes_database(self) -> bool:
        """Its golden is SQL that writes, so a run is graded on the difference that it makes."""
        return not self.writes and ends_in_change(self.golden.sql or "")

    @property
    def is_write(self) -> bool:
        return bool(self.writes) or self.changes_database

    @property
    def has_pass_mark(self) -> bool:
        """Whether part credit can make a success, as in a benchmark that a world rebuilds."""
        return self.golden.over != "files" and self.rubric.checks is not None

    @model_validator(mode="after")
    def _defaults(self) -> Self:
        reading = READ_SYSTEM if self.rubric.is_plain else TABLE_SYSTEM
        self.system = self.system.strip() or (WRITE_SYSTEM if self.is_write else reading)
        if self.writes and self.rubric.order_by:
            raise ValueError("a written table has no order: take order_by out of the rubric")
        return self


def load_task(name_or_path: str | Path, project: Path | None = None) -> Task:
    """The task in a file, or the project's or a bundled one by name. It is named after its file.

    >>> load_task("tasks/orders.yaml").name  # doctest: +SKIP
    'orders'
    """
    path = paths.find(name_or_path, "tasks", ".yaml", project)
    return whole_file_task(read_yaml(path, as_typed=True), path)


def whole_file_task(given: dict[str, Any], path: Path) -> Task:
    try:
        if given.get("name", path.stem) != path.stem:
            raise GbenchError("a task is named after its file, so leave `name` out")
        return make_task(task_keys(given, None) | {"name": path.stem}, path)
    except GbenchError as error:
        raise GbenchError(f"{path.name}: {error}") from None


def make_task(content: dict[str, Any], path: Path) -> Task:
    """The task with these keys, which stand in the file `path`."""
    if isinstance(source := content.get("golden"), str):
        is_table = source.strip().lower().endswith((".csv", ".tsv", ".xlsx"))
        if re.fullmatch(r"\S+", source.strip()) and not source.strip().lower().endswith(".sql"):
            is_table = True  # one word is no query, so it is a file's name, perhaps misspelt
        content["golden"] = {"csv" if is_table else "sql": source.strip()}
    if isinstance(source := content.get("golden"), dict) and (sql := source.get("sql")):
        pieces = sql if isinstance(sql, list) else [sql]
        source["sql"] = "\n".join(_sql_text(path, str(piece).strip()) for piece in pieces)
    _borrow_columns(content, path)
    task = validate(Task, content, "")
    # Not checked by the model, since a results folder must open without its world.
    known = [*(world.name for world in worlds.installed()), "files"]
    if (over := task.golden.over) not in known:
        raise GbenchError(f"golden.over: '{over}' is unknown; {did_you_mean(over, known)}")
    if task.golden.csv:
        task.golden.csv = _beside(path, task.golden.csv)
    elif not task.golden.sql:
        answer_golden(task.golden.answer, task.prompt)  # to list its fault with the file's others
    return task


def _borrow_columns(content: dict[str, Any], path: Path) -> None:
    """`Name: {like: other}` starts from the rule that the other task has for that column."""
    for name, rule in (columns := _column_rules(content)).items():
        if isinstance(rule, dict) and (like := rule.pop("like", None)):
            beside = path.with_name(f"{like}.yaml")
            other = beside if beside.is_file() else paths.find(str(like), "tasks", ".yaml")
            borrowed = _column_rules(read_yaml(other, as_typed=True)).get(name)
            if not isinstance(borrowed, dict):
                raise GbenchError(f"{other.name} has no rule for the column {name}")
            columns[name] = borrowed | rule


def _column_rules(content: dict[str, Any]) -> dict[str, Any]:
    rubric = content.get("rubric")
    columns = rubric.get("columns") if isinstance(rubric, dict) else None
    return columns if isinstance(columns, dict) else {}


def _beside(task_file: Path, name: Path) -> Path:
    path = (task_file.parent / name.expanduser()).resolve()
    if not path.is_file():
        raise GbenchError(f"golden: there is no file {path}")
    return path


def _sql_text(task_file: Path, sql_or_name: str) -> str:
    if "\n" in sql_or_name or not sql_or_name.lower().endswith(".sql"):
        return sql_or_name
    path = _beside(task_file, Path(sql_or_name))
    if not (sql := read_text(path).strip()):
        raise GbenchError(f"{path.name} is empty")
    return sql
