"""Scores of answers and runs, each with its explanation. No model is called.

A task's answer is a success, with the outcome `solved`, if it is exact. The bundled tasks keep the
published bar, which is this correctness out of 100:

>>> SOLVED_AT
60.0
"""

from gbench.score.derive import derive_golden, derive_goldens
from gbench.score.result import Score
from gbench.score.scorer import SOLVED_AT
from gbench.score.scorers import score_answer, score_run

__all__ = ["SOLVED_AT", "Score", "derive_golden", "derive_goldens", "score_answer", "score_run"]
