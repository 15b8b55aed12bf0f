"""The fields that a question may have, and the keys of a task that they stand for."""

import re
from collections.abc import Collection
from typing import Any

from gbench.errors import GbenchError
from gbench.sql_writes import ends_in_change
from gbench.study.tables.cells import BLANKS, fold

ASKING, ANSWERING = ("question", "prompt"), ("answer", "sql", "query")
NAMING = ("name", "id", "question_id")
_HINTS, _DATABASES = ("evidence", "instructions"), ("db_id", "db_name")
FIELDS = (*ASKING, *ANSWERING, *NAMING, *_HINTS, *_DATABASES, "ordered", "tolerance")
_FOLDED = {fold(name): name for name in FIELDS}


def asks(given: dict[Any, Any]) -> bool:
    return any(fold(str(key)) in (*ASKING, *ANSWERING, "golden") for key in given)


def known_fields(given: dict[Any, Any]) -> dict[str, Any]:
    """Those of the fields that are filled in, whatever their letter case."""
    found: dict[str, Any] = {}
    for key, value in given.items():
        value = value.strip() if isinstance(value, str) else value
        name = _FOLDED.get(fold(str(key)))
        if name and value not in (None, "") and found.setdefault(name, value) != value:
            raise GbenchError(f"`{name}` stands twice")
    return found


def task_keys(given: dict[Any, Any], others: Collection[str] | None) -> dict[str, Any]:
    """A question as a task file would have it, less its name. It keeps `others`; None keeps all."""
    fields = known_fields(given)
    content = {
        key: value
        for key, value in given.items()
        if fold(str(key)) not in _FOLDED and (others is None or key in others)
    }
    # Some sets call the question itself the query.
    asked = fields.get("question") or fields.get("prompt")
    if not asked and not {fold(str(key)) for key in given} & {*ASKING}:
        asked = fields.pop("query", None)
    if not asked:
        raise GbenchError("there is no `question` or `prompt`")
    parts = [asked, *(fields[key] for key in _HINTS if key in fields)]
    if not all(isinstance(part, str) for part in parts):
        raise GbenchError("the question, its evidence and its instructions must be text")
    content["prompt"] = "\n\n".join(parts)

    # Spider's `sql` is the parse of its `query`.
    queries = (fields.get(key) for key in ("sql", "query"))
    sql = next((query for query in queries if isinstance(query, str | list)), None)
    if "golden" in content:
        if sql or "answer" in fields:
            raise GbenchError("give `golden`, or `answer` or `sql`, and not both")
    elif "answer" in fields and not (isinstance(sql, str) and ends_in_change(sql)):
        content["golden"] = {"answer": fields["answer"]}
    elif sql:
        content["golden"] = {"sql": sql}
    else:
        raise GbenchError("there is no `answer`, `sql`, `query` or `golden`; `none` is an answer")

    if db := next(filter(None, map(fields.get, _DATABASES)), None):
        content["db"] = db
    if "ordered" in fields:
        content["ordered"] = fields["ordered"]
    tolerance, rubric = str(fields.get("tolerance", "")), content.get("rubric", {})
    if tolerance.lower() not in BLANKS and isinstance(rubric, dict):
        content["rubric"] = rubric | {"tolerance": _tolerance(tolerance)}
    return content


def _tolerance(text: str) -> str:
    if "%" in text:
        raise GbenchError("give the tolerance in the answer's own unit, and not in %")
    text = re.sub(r"^(±|\+/?-)? ?[$€£]?", "", text)
    return re.sub(r"^(0|\d+(?=,\d\d?$)),", r"\1.", text)  # a decimal comma
