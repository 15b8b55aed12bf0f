"""The ablation's estimates, on runs whose true effects are known."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gbench.cells import definitions
from gbench.cli import app
from gbench.errors import GbenchError
from gbench.report import save_figure
from gbench.results import store
from gbench_lab.studies import ablation
from gbench_lab.studies.ablation import LANGUAGE_MODELS
from tests.report import made_up_folder

notebook = definitions("ablation", bundled=True)
SWITCHES = pd.DataFrame(
    product([0, 1], repeat=3),
    index=pd.Index([f"c{n}" for n in range(8)], name="condition"),
    columns=list(ablation.SWITCHES),
)


def table(tokens, models=("m",), runs=1, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    rows = [
        (model, task, condition, size * tokens(*on) * rng.lognormal(0, noise))
        for model, (task, size), (condition, *on), _ in product(
            models, {"r1": 1e5, "r2": 3e5}.items(), SWITCHES.itertuples(), range(runs)
        )
    ]
    frame = pd.DataFrame(rows, columns=["model", "task", "condition", "total_tokens"])
    frame["scripted"] = frame.model.str.startswith("reference/")
    return frame.assign(outcome="solved", correctness=100.0)


def overlapping(joins, context, results):
    """CSV halves the tokens only where there are no joins."""
    return 0.125**joins * 0.5**context * (1 if joins else 0.5**results)


def analyse(frame):
    runs = ablation.grouped_runs(frame, SWITCHES)
    return notebook.cell_table(runs), notebook.effect_table(runs)


def of_kind(effects, kind):
    return effects.query("criterion == 'solved' and kind == @kind").set_index("term")


def sentences(cells, effects):
    shares = of_kind(effects, "share").reset_index().groupby("group")
    return ablation.verdict(cells, effects, {group: notebook.leader(own) for group, own in shares})


def test_effects_and_shares_are_those_planted():
    _, effects = analyse(table(overlapping, ["reference/frugal"]))
    ratios = of_kind(effects, "effect")["ratio"]
    assert ratios[["context", "joins:results", "joins:context"]].tolist() == pytest.approx(
        [0.5, 2, 1]
    )
    assert of_kind(effects, "total")["ratio"].item() == pytest.approx(1 / 16)
    assert of_kind(effects, "share")["share"].tolist() == pytest.approx([2.5 / 4, 1 / 4, 0.5 / 4])
    assert effects[["ratio_low", "ratio_high", "p"]].isna().all(axis=None)


def test_intervals_cover_the_truth_and_scripted_agents_stay_apart():
    covered = []
    for seed in range(12):
        models = table(overlapping, ["m", "n"], runs=4, noise=0.4, seed=seed)
        _, effects = analyse(pd.concat([models, table(lambda *_: 1, ["reference/frugal"])]))
        found = of_kind(effects[effects["group"] == LANGUAGE_MODELS], "effect")
        truth = [0.125 * 2**0.5, 0.5, 0.5**0.5, 1, 2, 1, 1]
        covered += list((found["ratio_low"] < truth) & (found["ratio_high"] > truth))
        assert found["p"]["joins"] < 0.001 and found["blocks"].eq(4).all()
    assert np.mean(covered) > 0.9


def test_a_cheap_failure_is_no_saving(tmp_path):
    frame = table(overlapping, runs=3, noise=0.1)
    failed = frame["task"].eq("r2") & frame["condition"].eq("c0")
    frame.loc[failed, ["outcome", "correctness", "total_tokens"]] = "no_answer", 0, 10
    cells, effects = analyse(frame)
    assert of_kind(effects, "total")["ratio"].item() == pytest.approx(1 / 16, rel=0.25)
    assert "leaves out 1 of 2" in sentences(cells, effects)[0]
    assert (
        "no success: r2" in save_figure(notebook.draw_conditions(cells), tmp_path, "x").read_text()
    )


def test_without_a_complete_block_nothing_is_claimed():
    cells, effects = analyse(table(overlapping).query("condition != 'c3'"))
    assert effects.empty and notebook.draw_shares(effects, "") is None
    assert "nothing can be said" in sentences(cells, effects)[0]


def test_noise_is_not_shared_out():
    cells, effects = analyse(table(lambda *_: 1, runs=5, noise=0.5, seed=1))
    assert effects["share"].isna().all()
    assert "no saving is shown" in sentences(cells, effects)[0]


def test_a_switch_is_named_first_only_when_chance_cannot_have_put_it_there():
    for tokens, first in (overlapping, "joins"), (lambda *on: 0.5 ** sum(on), None):
        _, effects = analyse(table(tokens, runs=5, noise=0.3))
        assert notebook.leader(of_kind(effects, "share").reset_index()) == first


def test_a_source_without_the_switches_is_refused():
    with pytest.raises(GbenchError, match="joins: true"):
        ablation.design(None)


def test_gbench_report_on_its_folder_writes_the_ablations_report(tmp_path):
    specs = {
        name: {switch: ablation.SWITCHES[switch][on] for switch, on in row.items()}
        for name, row in SWITCHES.iterrows()
    }
    made_up_folder.write(tmp_path, [made_up_folder.run(condition=name) for name in specs])
    manifest = store.read_manifest(tmp_path)
    with pytest.raises(GbenchError, match="has none"):
        ablation.design(manifest)
    for name, spec in specs.items():
        manifest.conditions[name].endpoint = {"lab": json.dumps(spec, sort_keys=True)}
    store.write_manifest(tmp_path, manifest)
    CliRunner().invoke(app, ["report", str(tmp_path)], catch_exceptions=False)
    assert "Effects and interactions" in (tmp_path / "report.html").read_text()
