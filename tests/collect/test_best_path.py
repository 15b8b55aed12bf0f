import pytest

from gbench.report.token_parts import BEST_PATH_LABEL
from gbench.study.params import load_study
from gbench_lab.best_path import collect_best_path
from tests.report import made_up

pytestmark = pytest.mark.anyio


async def test_the_best_known_path_is_shown_beside_a_model_and_joins_no_table(serve, trial):
    await trial(serve(), "t1-c0-l0", tasks=["r1"], conditions={"federated": {"lab": "federated"}})
    await collect_best_path(load_study(trial.folder / "study.yaml"), trial.out)
    assert made_up.data(trial.out).token_parts.label.tolist() == [BEST_PATH_LABEL, "t1-c0-l0"]
    assert trial.table.model.tolist() == ["openai/t1-c0-l0"]
