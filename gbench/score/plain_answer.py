"""The scorer of a task with no rubric: a value, a list, a ranking, a table, or no rows at all."""

import re
from collections.abc import Iterator
from statistics import mean

from gbench.errors import GbenchError
from gbench.messages import did_you_mean
from gbench.records import Golden
from gbench.score.answers.markdown import visible
from gbench.score.grading import MAX_GOLDEN_ROWS
from gbench.score.marking import f1_score, rounded
from gbench.score.plain.expected import Expected
from gbench.score.plain.marks import Marks
from gbench.score.plain.no_rows import Lack
from gbench.score.plain.reading import Reading, read
from gbench.score.result import Explanation, Score, capped
from gbench.score.scorer import Scorer
from gbench.study.tasks import Task

_SETS = "set_recall", "set_precision", "set_f1"


class PlainAnswer(Scorer):
    """Reads what the answer states. It is a success only if all of it is right."""

    def fits(self, task: Task, golden: Golden) -> bool:
        return task.rubric.is_plain

    def prepare(self, task: Task, golden: Golden) -> Golden:
        if problem := _problem(task, golden):
            raise GbenchError(f"task {task.name}: {problem}")
        return golden

    def score_answer(self, task: Task, golden: Golden, text: str) -> Score:
        text = visible(text).strip()
        scores = []
        for expected in _right_answers(task, golden):
            scores.append(_score(expected, read(text, expected) if text else None))
            if scores[-1].exact:
                break
        return max(scores, key=lambda score: (score.correctness, score.outcome == "unread"))


def _right_answers(task: Task, golden: Golden) -> Iterator[Expected]:
    columns = golden.columns or ["answer"]
    for each in golden.model_copy(update={"columns": columns}), *golden.alternatives:
        yield (expected := Expected(task, each))
        yield from expected.with_columns_joined()


def _problem(task: Task, golden: Golden) -> str | None:
    if len(golden.rows) > MAX_GOLDEN_ROWS:
        return f"the golden has {len(golden.rows):,} rows, over the limit of {MAX_GOLDEN_ROWS:,}"
    if not (task.rubric.columns or task.rubric.tolerance):
        return None  # reading the columns would take as long as the SQL did
    kinds = {column.name: column.kind for column in Expected(task, golden).columns}
    for name, rule in task.rubric.columns.items():
        if name not in kinds:
            hint = did_you_mean(name, golden.columns)
            return f"rubric.columns names '{name}', which the golden lacks; {hint}"
        if golden.rows and rule.tolerance and kinds[name] != "number":
            return f"{name} has a tolerance, but does not hold numbers"
        if golden.rows and rule.type not in (None, kinds[name]):
            return f"the golden's {name} is not a {rule.type}"
    if golden.rows and task.rubric.tolerance and "number" not in kinds.values():
        return "it has a tolerance, but its golden holds no numbers"
    return None


def _score(expected: Expected, reading: Reading | None) -> Score:
    golden, rows = expected.golden, reading.rows if reading else []
    marks, lack = Marks(expected, rows), reading.lack if reading else None
    is_none = expected.is_empty or (expected.is_zero and lack is Lack.NONE)
    # One NULL may be told as "none", or as something that the data does not say.
    is_unknown = golden.unanswerable or (
        is_none and bool(golden.rows) and not expected.is_zero and lack is Lack.CANNOT
    )
    right_lack = Lack.CANNOT if is_unknown else Lack.NONE if is_none else None
    exact = lack is right_lack if right_lack else marks.exact

    if reading is None or lack is Lack.FAILED:
        outcome = "no_answer"
    elif exact:
        outcome = "solved"
    elif reading.is_sure and (lack or (rows and (right_lack or marks.is_plainly_wrong))):
        outcome = "wrong_answer"
    else:
        outcome = "unread"
    notes = _how_read(reading)
    if right_lack and not exact:
        notes.append(f"The right answer is {right_lack.value}.")
    explanation = Explanation(notes) if right_lack and not rows else marks.explain(notes)

    share, measures = (
        _part_credit(marks) if not right_lack else (0, dict.fromkeys(_SETS, float(exact)))
    )
    diagnostics = rounded(measures) | {
        "sort_order_ok": marks.in_order if golden.ordered and marks.paired else None,
        "row_count_ok": None,  # only a rubric has a limit
        "rows_returned": len(rows),
        "rows_with_wrong_values": sum(map(bool, marks.wrong.values())),
        "unread_cells": len(marks.unread),
    }
    return Score(capped(100.0 * share, exact), outcome, exact, diagnostics, explanation)


def _how_read(reading: Reading | None) -> list[str]:
    if reading is None:
        return ["The answer is empty."]
    if reading.lack:
        return [f"The answer says {reading.lack.value}."]
    if not reading.rows:
        return ["The answer states nothing that could be read."]
    return [] if reading.source == "table" else [f"Read from the {reading.source}."]


def _part_credit(marks: Marks) -> tuple[float, dict[str, float]]:
    """Half for the rows, and half for the other columns and the order; with its parts."""
    golden, found = marks.expected.golden, len(marks.paired)
    precision, recall = found / max(len(marks.rows), 1), 1 - len(marks.missing) / len(golden.rows)
    f1 = f1_score(precision, recall)
    shares = {
        re.sub(r"\W+", "_", f"{name.lower()}_accuracy"): (
            sum(name not in wrong for wrong in marks.wrong.values()) / max(found, 1)
        )
        for name in golden.columns
        if name != marks.expected.key.name
    }
    checks = [*shares.values(), *[float(marks.in_order and found > 0)] * golden.ordered]
    # Listing everything would otherwise earn the whole of the checks' half.
    credit = min(len(golden.rows) / marks.extra, 1) if marks.extra else 1
    share = (f1 + credit * mean(checks)) / 2 if checks else f1
    return share, dict(zip(_SETS, (recall, precision, f1), strict=True)) | shares
