"""The list of scorers, and the functions that hand a task to the one that fits it."""

from dataclasses import replace

from gbench.endings import Ending
from gbench.records import Golden, Run
from gbench.score.change.scorer import DatabaseChange
from gbench.score.plain_answer import PlainAnswer
from gbench.score.result import Score
from gbench.score.scorer import Scorer
from gbench.score.table_in_answer import TableInAnswer
from gbench.score.written_table import WrittenTable
from gbench.study.goldens import golden_for
from gbench.study.tasks import Task

# The first that fits is used. The last fits every task.
SCORERS: list[Scorer] = [
    DatabaseChange(),
    WrittenTable(),
    PlainAnswer(),
    TableInAnswer(),
]


def scorer_for(task: Task, golden: Golden) -> Scorer:
    return next(scorer for scorer in SCORERS if scorer.fits(task, golden))


def score_answer(task: Task, golden: Golden, text: str) -> Score:
    r"""Score a final answer. For a write task, the text is the written rows as a Markdown table.

    >>> task = Task(name="stock", prompt="Units by shop?", golden={"csv": "stock.csv"})
    >>> golden = Golden(columns=["shop", "units"], rows=[{"shop": "Ash", "units": "1200"}])
    >>> score_answer(task, golden, "| Shop | Units |\n|---|---|\n| **Ash** | 1,200 |").exact
    True
    >>> score = score_answer(task, golden, "| Shop | Units |\n|---|---|\n| Ash | 900 |")
    >>> score.correctness, score.outcome, score.explanation.notes
    (50.0, 'wrong_answer', ['Rows where units is not right: 1.'])
    """
    return scorer_for(task, golden).score_answer(task, golden, text)


def score_run(task: Task, golden: Golden, run: Run) -> Score:
    """Score a run. One that ended in an error or was cut short has no score, and is refused.

    >>> score_run(task, golden, results.run(row)).outcome  # doctest: +SKIP
    'solved'
    """
    if not run.ending.scored:
        raise ValueError(f"the run {run.key} did not complete, so it has no score")
    golden = golden_for(run, task, golden)
    score = scorer_for(task, golden).score_run(task, golden, run)
    if run.ending is Ending.PROVIDER_REFUSAL:
        return replace(score, correctness=0.0, outcome="provider_refusal", exact=False)
    if run.replay and run.replay.lost:
        notes = [
            *(f"Lost in the replay: {why}." for why in run.replay.lost),
            *score.explanation.notes,
        ]
        score = replace(score, explanation=replace(score.explanation, notes=notes))
        if score.success:
            return replace(score, correctness=0.0, outcome="lost", exact=False)
    return score
