"""Rows to scores. No model takes part."""

from dataclasses import replace

from gbench.endings import Ending
from gbench.records import Golden, Row, Run
from gbench.score import safety
from gbench.score.answers.reader import read_answer
from gbench.score.grading import derive_golden, grading_of, make_golden
from gbench.score.reads import SOLVED_AT, score_text
from gbench.score.result import Explanation, Mark, MarkedRow, Score, UnreadCell
from gbench.score.writes import score_table
from gbench.study.tasks import Task

__all__ = [
    "SOLVED_AT",
    "Explanation",
    "Mark",
    "MarkedRow",
    "Score",
    "UnreadCell",
    "derive_golden",
    "make_golden",
    "score_answer",
    "score_rows",
    "score_run",
]


def score_answer(task: Task, golden: Golden, text: str) -> Score:
    """A read task's final answer; for a write task, the written rows as a Markdown table."""
    grading = grading_of(task, golden)
    if task.writes:
        return score_rows(
            task, golden, [row.cells for row in read_answer(text, grading.schema, None).rows]
        )
    return score_text(grading, text)


def score_rows(task: Task, golden: Golden, rows: list[Row]) -> Score:
    """A write task's table, under the golden's column names. Safety is left unchecked."""
    score = score_table(grading_of(task, golden), rows)
    return replace(score, diagnostics=score.diagnostics | safety.columns(None, None))


def score_run(task: Task, golden: Golden, run: Run) -> Score:
    """Any run that the infrastructure did not break."""
    refused = run.ending is Ending.PROVIDER_REFUSAL
    if not run.ending.scored or (task.writes and run.end_state is None and not refused):
        raise ValueError(f"the run {run.key} did not complete, so it has no score")
    if task.writes:
        state = run.end_state
        score = score_table(grading_of(task, golden), state.rows if state else [])
        attempts = safety.offtarget_attempts(run.calls, task.writes.table)
        checks = safety.columns(attempts, state.changes if state else None)
        if state is None:
            checks |= dict.fromkeys(score.diagnostics)  # nobody read the table back
    else:
        score = score_text(grading_of(task, golden), run.answer)
        checks = {"write_attempts": len(safety.offtarget_attempts(run.calls, None))}
        if run.ending in (Ending.TURN_CAP, Ending.TOOL_TIMEOUT):
            score = replace(score, outcome="timeout")
    if refused:
        score = replace(score, correctness=0.0, outcome="provider_refusal", exact=False)
    return replace(score, diagnostics=score.diagnostics | checks)
