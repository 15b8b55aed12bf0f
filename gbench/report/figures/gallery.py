"""Which figures a study gets, and drawing them."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from gbench.report.figures import all_runs, matched, style, token_flow
from gbench.report.figures.evidence import Evidence
from gbench_lab.studies.toolkits import figures as toolkit

Drawing = Callable[[Evidence], Figure | None]

GATEWAY: list[Drawing] = [
    matched.tokens_to_answer,
    matched.typical_answer,
    all_runs.effort_per_run,
    all_runs.cost_against_success,
    all_runs.success_by_model,
    all_runs.read_outcomes,
    token_flow.where_tokens_go,
]
TOOLKIT: list[Drawing] = [
    matched.tokens_to_answer,
    toolkit.correctness_by_model,
    toolkit.correctness_against_cost,
    toolkit.cost_per_correct,
    toolkit.baseline_against_optimized,
    toolkit.r2_f1,
    toolkit.unauthorized_rows,
    toolkit.a1_f1,
    token_flow.where_tokens_go,
]


def draw_all(evidence: Evidence, out_dir: Path) -> dict[str, Path]:
    """Save each figure that the conditions call for and the runs allow. Returns their SVGs."""
    for drawing in {*GATEWAY, *TOOLKIT}:  # an earlier analysis may have had other figures
        for suffix in ".png", ".svg":
            (out_dir / "figures" / f"{drawing.__name__}{suffix}").unlink(missing_ok=True)
    if evidence.runs.empty:
        return {}
    saved = {}
    for drawing in TOOLKIT if evidence.is_toolkit_study else GATEWAY:
        if figure := drawing(evidence):
            saved[drawing.__name__] = style.save(figure, out_dir, drawing.__name__)
    return saved
