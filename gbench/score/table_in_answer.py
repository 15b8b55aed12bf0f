"""The scorer of a table in the final answer."""

import statistics
from collections import Counter
from itertools import accumulate, pairwise
from typing import Any

from gbench.records import Golden
from gbench.score.answers.markdown import visible
from gbench.score.answers.reader import Answer, read_answer
from gbench.score.grading import Grading
from gbench.score.marking import Marking, f1_score, rounded
from gbench.score.result import Score, Value
from gbench.score.scorer import SOLVED_AT, Scorer
from gbench.study.tasks import Task


class TableInAnswer(Scorer):
    """Finds the table in the answer, and marks its rows against the golden's."""

    def fits(self, task: Task, golden: Golden) -> bool:
        return True

    def prepare(self, task: Task, golden: Golden) -> Golden:
        return Grading(task, golden).sorted_golden()

    def score_answer(self, task: Task, golden: Golden, text: str) -> Score:
        return _score(Grading(task, golden), text)


def _score(grading: Grading, text: str) -> Score:
    answer = read_answer(text, grading.schema, grading.rubric.limit)
    marking = Marking(grading, answer.rows)
    size, extra = len(grading.keys), len(marking.extra) + answer.rows_past_limit
    # Where the whole golden lies inside the tie, the tied rows are all there is to judge.
    judged = marking.matched + ([] if grading.required else marking.tolerated)
    if not size:
        precision = recall = float(bool(answer.columns) and not extra)
    else:
        precision = len(judged) / (len(judged) + extra) if judged else 0.0
        found = len(grading.required.intersection(judged)) if grading.required else len(judged)
        recall = min(found / (len(grading.required) or size), 1.0)
    f1, shares = f1_score(precision, recall), marking.shares(judged)
    # Listing everything would otherwise earn the whole of the checks' weight.
    correctness = marking.correctness(f1, shares, credit=min(size / extra, 1) if extra else 1)

    has_table = bool(answer.rows) or (bool(answer.columns) and not size)
    faults = (
        _faults(grading, answer, marking)
        if has_table
        else ["The answer has no table or list of rows."]
    )
    exact = correctness == 100 and not (faults or marking.repeats or any(marking.wrong.values()))
    passes = correctness >= SOLVED_AT if grading.task.has_pass_mark else exact
    outcome = "no_answer" if not has_table else "solved" if passes else "wrong_answer"
    if not (answer.columns or grading.task.has_pass_mark) and visible(text).strip():
        outcome = "unread"
    measures = {
        "set_recall": recall,
        "set_precision": precision,
        "set_f1": f1,
        "overlap_at_50": len(marking.matched) / size if size else f1,
        "rank_corr": _rank_correlation(grading, marking),
        **{f"{name}_accuracy": share for name, share in shares.items()},
    }
    diagnostics = rounded(measures) | _shape(grading, answer, has_table)
    diagnostics["set_tolerated_boundary"] = len(marking.tolerated) if grading.golden.ties else None
    diagnostics["rows_with_wrong_values"] = sum(map(bool, marking.wrong.values()))
    diagnostics["unread_cells"] = len(marking.unread)
    return Score(correctness, outcome, exact, diagnostics, marking.explain(answer.notes, faults))


def _faults(grading: Grading, answer: Answer, marking: Marking) -> list[str]:
    """What keeps an answer from being exact, besides its rows' own marks."""
    faults = []
    if answer.amended:
        faults.append("The text after the table corrects one of its rows, and is unread.")
    if len(answer.rows) != len(grading.keys):
        faults.append(f"Rows expected: {len(grading.keys):,}. Rows given: {len(answer.rows):,}.")
    wrong = {name for cells in marking.wrong.values() for name in cells}
    if absent := [name for name in grading.golden.columns if name in wrong - answer.columns]:
        faults.append(f"No column was found for {', '.join(absent)}.")
    if order := grading.order:
        rows = grading.schema.rows
        ranks = [order.rank(rows[key][order.name]) for key in marking.copies if key in rows]
        if not _in_order(ranks, grading.rubric.descending):
            faults.append(f"The rows are not in order of {order.name}.")
    return faults


def _shape(grading: Grading, answer: Answer, has_table: bool) -> dict[str, Value]:
    """What can be said of a table from its own cells, with no golden."""
    rubric, fields = grading.rubric, grading.schema.fields
    rows = len(answer.rows) + answer.rows_past_limit
    shape: dict[str, Value] = {"field_presence_ok": answer.columns.issuperset(grading.fields)}
    for name, allowed in rubric.filters.items():
        shape[f"{name}_filter_ok"] = has_table and all(
            any(fields[column].agrees(text, value) for value in values)
            for column, values in allowed.items()
            for text in {cells.get(column, "") for _, cells in answer.rows}
        )
    shape["sort_order_ok"] = None
    if order := grading.order:
        shown = (order.rank(cells.get(order.name, "")) for _, cells in answer.rows)
        ranks = [rank for rank in shown if rank is not None]
        is_known = bool(ranks) or (has_table and not rows)
        shape["sort_order_ok"] = is_known and _in_order(ranks, rubric.descending)
    shape["row_count_ok"] = has_table and rows <= rubric.limit if rubric.limit else None
    shape["rows_returned"] = rows
    return shape


def _in_order(ranks: list[Any], descending: bool) -> bool:
    return all(a >= b if descending else a <= b for a, b in pairwise(ranks))


def _rank_correlation(grading: Grading, marking: Marking) -> float | None:
    """Spearman's correlation of the matched rows' places with their golden values."""
    if not (order := grading.order):
        return None
    values = [order.rank(grading.schema.rows[key][order.name]) for key in marking.matched]
    counts = Counter(sorted(values, reverse=grading.rubric.descending))
    if len(counts) < 2:
        return None
    ends = accumulate(counts.values())
    ranks = {value: end - n / 2 for (value, n), end in zip(counts.items(), ends, strict=True)}
    return statistics.correlation(range(len(values)), [ranks[value] for value in values])
