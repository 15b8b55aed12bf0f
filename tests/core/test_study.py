from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench import paths
from gbench.collect.plan import matched_sets
from gbench.errors import GbenchError
from gbench.study.params import Study, load_study

SMALLEST = "models: [{id: reference/frugal}]\nconditions: {a: {lab: federated}}\n"


def load(tmp_path, text, **flags):
    (tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study(tmp_path / "mine.yaml", **flags)


def test_all_but_models_and_conditions_has_a_default(tmp_path):
    study = load(tmp_path, SMALLEST)
    assert (study.name, study.tasks, study.runs) == ("mine", ["r1", "r2", "a1"], 5)
    assert (study.budget_usd, study.concurrency) == (10, 32)


def test_any_file_name_gives_a_name(tmp_path):
    (tmp_path / "Q&A (2).yaml").write_text(SMALLEST)
    assert load_study(tmp_path / "Q&A (2).yaml").name == "Q-A -2"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    saved = SMALLEST.replace("\n", "\r\n").encode(encoding)
    assert load(tmp_path, saved) == load(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + "budget: 3", "unknown key 'budget'; did you mean 'budget_usd'"),
        (SMALLEST + "limits: {turn: 3}", "limits: unknown key 'turn'"),
        (SMALLEST.replace("lab:", "lbb:"), "conditions.a: unknown key 'lbb'"),
        (SMALLEST + "runs: 0", "runs: Input should be greater than or equal to 1"),
        (SMALLEST + "budget_usd: .nan", "budget_usd: Input should be a finite number"),
        (SMALLEST + "baseline: b", "baseline 'b' is not one of the conditions"),
        (SMALLEST + "runs: 1\nruns: 2", "line 4: 'runs' stands twice"),
        (SMALLEST + "name: ../elsewhere", "name: String should match"),
        (SMALLEST + "\truns: 1", "line 3"),
        (SMALLEST.replace("lab: federated", "lab: raw, url: x"), "exactly one of"),
        (SMALLEST.replace("federated", "raw, tasks: [r9]"), "task 'r9' is not in the study"),
        ("", "must hold `key: value` lines"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, text, message):
    with pytest.raises(GbenchError) as raised:
        load(tmp_path, text)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_flags_pick_from_the_study_or_add_a_model(tmp_path):
    text = SMALLEST.replace("frugal}", "frugal, label: Scripted}") + "data: csvs"
    study = load(tmp_path, text, models=["reference/frugal", "openai/x"], tasks="a1", effort="low")
    assert [(m.id, m.label) for m in study.models] == [
        ("reference/frugal", "Scripted"),
        ("openai/x", None),
    ]
    assert study.task_names == ["a1"]
    assert (study.models[1].effort, study.data) == (["low"], tmp_path / "csvs")


def test_every_bundled_study_loads():
    files = [p for p in (paths.BUNDLED / "params").glob("*.yaml") if "kind:" not in p.read_text()]
    assert all(load_study(path).load_tasks() for path in files)
    assert {"gateway", "toolkits", "ablation"} <= {path.stem for path in files}


@given(st.integers(1, 6), st.integers(1, 4), st.integers(1, 4))
def test_a_plan_has_each_run_once_and_no_condition_always_first(runs, models, conditions):
    study = Study(
        runs=runs,
        models=[{"id": "reference/frugal"}]
        + [{"id": f"openai/{n}", "effort": ["low", "high"]} for n in range(models)],
        conditions={f"c{n}": {"lab": "raw"} for n in range(conditions)},
    )
    sets = matched_sets(study, study.conditions)
    keys = [key for keys in sets for key in keys]
    assert len(keys) == len(set(keys)) == 3 * conditions * (1 + 2 * models * runs)
    assert all({key.condition for key in keys} == set(study.conditions) for keys in sets)
    assert len(Counter(keys[0].condition for keys in sets)) == conditions
