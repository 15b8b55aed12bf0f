import pytest

from gbench.report.figures.token_flow import BEST_PATH_LABEL, token_rows
from gbench.report.inputs import gather
from gbench.study.params import load_study
from gbench_lab.best_path import collect_best_path

pytestmark = pytest.mark.anyio


async def test_the_best_known_path_is_shown_beside_a_model_and_joins_no_table(serve, trial):
    await trial(serve(), "t1-c0-l0", tasks=["r1"], conditions={"federated": {"lab": "federated"}})
    await collect_best_path(load_study(trial.folder / "study.yaml"), trial.out)
    evidence, _ = gather(trial.out)
    assert token_rows(evidence).label.tolist() == [BEST_PATH_LABEL, "t1-c0-l0"]
    assert trial.table.model.tolist() == ["openai/t1-c0-l0"]
