"""rulings.jsonl: what a judge said of unread answers. Scoring reads it, and calls no model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gbench.files import Log, digest
from gbench.records import Golden, Run
from gbench.score import Score, score_run
from gbench.score.result import Explanation
from gbench.study.goldens import golden_for
from gbench.study.tasks import Task

RULINGS = "rulings.jsonl"


class Ruling(BaseModel):
    case: str  # a digest of all that the judge was shown
    judge: str
    settings: str  # a digest of the judge's own
    right: bool | None  # None if its reply held no ruling
    reason: str


class Case(BaseModel):
    """All that a judge is shown. Runs with the same answer to the same question share one."""

    question: str
    golden: dict[str, Any]
    tolerance: dict[str, float]  # by column
    answer: str
    key: str = Field(exclude=True)  # changes with any of these

    @classmethod
    def of(cls, task: Task, golden: Golden, run: Run) -> "Case":
        golden = golden_for(run, task, golden)
        stated = {name: task.rubric.rule_for(name).tolerance for name in golden.columns}
        tolerance = {name: gap for name, gap in stated.items() if gap is not None}
        shown, order = _as_shown(golden), task.rubric.order_by
        if order:
            values = [row[order] for row in golden.rows]
            shown |= {"ordered": True, "places": list(map(values.index, values))}
        # By its content, since a database may return the same rows in another order.
        right = golden.content(), golden.unanswerable, order, task.rubric.descending, tolerance
        key = digest(ascii((task.prompt, right, run.answer)).encode(), 32)
        return cls(
            question=task.prompt, golden=shown, tolerance=tolerance, answer=run.answer, key=key
        )


def _as_shown(golden: Golden) -> dict[str, Any]:
    shown = golden.model_dump(include={"rows", "ties", "places", "ordered", "unanswerable"})
    shown["alternatives"] = list(map(_as_shown, golden.alternatives))
    return {name: value for name, value in shown.items() if value or name == "rows"}


class Rulings:
    def __init__(self, folder: Path) -> None:
        self._log = Log(folder / RULINGS, Ruling)
        self.latest = {ruling.case: ruling for ruling in self._log.read()}

    def add(self, ruling: Ruling) -> None:
        self._log.add(ruling)
        self.latest[ruling.case] = ruling

    def score_run(self, task: Task, golden: Golden, run: Run) -> Score:
        """The run's score, which is the judge's where the scorer could not read the answer."""
        score = score_run(task, golden, run)
        if score.outcome != "unread" or not self.latest:
            return score
        if not (ruling := self.latest.get(Case.of(task, golden, run).key)):
            return score
        said = {True: "ruled it right", False: "ruled it wrong", None: "gave no ruling"}
        note = f"Unread. The judge, {ruling.judge}, {said[ruling.right]}: {ruling.reason}"
        if ruling.right and run.replay and run.replay.lost:
            score = replace(score, correctness=0.0, outcome="lost", exact=False)
            return score.with_diagnostics({"judged": True})
        if ruling.right:  # the scorer's own marks would contradict it
            return Score(
                100.0, "solved", True, {**score.diagnostics, "judged": True}, Explanation([note])
            )
        explanation = replace(score.explanation, notes=[note, *score.explanation.notes])
        if ruling.right is not None:
            score = replace(score, correctness=0.0, outcome="wrong_answer")
            score = score.with_diagnostics({"judged": True})
        return replace(score, explanation=explanation)
