import csv
import re
from collections import Counter
from datetime import date

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from gbench import paths
from gbench.cli import app
from gbench.errors import GbenchError
from gbench.score import derive_golden
from gbench.study.tasks import load_task
from gbench_lab.dataset import read_dataset
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import generate, write_dataset


def goldens(data, change=("", ""), day=REFERENCE_DATE, names=("r1", "r2", "a1")):
    found = {}
    for name in names:
        task = load_task(name)
        task.golden.sql = task.golden.sql.replace(*change)
        found[name] = derive_golden(task, data, day)
    return found


@pytest.fixture(scope="module")
def bundled():
    return goldens(None)


def test_the_bundled_data_is_what_the_generator_gives(tmp_path):
    write_dataset(generate(), tmp_path / "again")
    made = {path.name: path.read_bytes() for path in (tmp_path / "again").iterdir()}
    assert made == {path.name: path.read_bytes() for path in paths.DATA.glob("*.csv")}


def test_the_committed_goldens_are_current(bundled):
    for name, golden in bundled.items():
        with (paths.BUNDLED / "goldens" / f"{name}.csv").open(encoding="utf-8") as file:
            assert list(csv.DictReader(file)) == golden.rows


def test_the_goldens_have_the_published_shape(bundled):
    assert [len(golden.rows) for golden in bundled.values()] == [50, 44, 21]
    rows = bundled["r1"].rows
    flags = Counter(row["Review_Eligible"] for row in rows)
    assert flags == {"ELIGIBLE": 21, "NOT ELIGIBLE": 5, "": 24}
    assert len({row["Eligibility_Reason"] for row in rows} - {""}) == 4
    cut = bundled["r1"].ties[0]["Health_Score_100"]
    assert sum(row["Health_Score_100"] != cut for row in rows) == 37
    careless = goldens(None, ("a.CustomerPriority__c = 'High'", "true"), names=["a1"])
    assert len(careless["a1"].rows) == 21 + 23


@pytest.mark.parametrize(
    "slip",
    [
        ("jobs < 41", "jobs < 40"),
        ("jobs < 41", "jobs < 42"),
        ("jobs <= 150", "jobs < 150"),
        ("jobs <= 150", "jobs <= 151"),
        ("<= 30", "< 30"),
        ("<= 30", "<= 31"),
        ("<= 90", "< 90"),
        ("<= 90", "<= 91"),
        ("BETWEEN 0 AND 90", "BETWEEN 1 AND 90"),
        ("BETWEEN 0 AND 90", "BETWEEN -1 AND 90"),
        ("BETWEEN 0 AND 90", "BETWEEN 0 AND 89"),
        (">= 250000", "> 250000"),
        (">= 250000", ">= 249999"),
        (">= 5 THEN", "> 5 THEN"),
        ("least(25,", "least(30,"),
        ("_100 < 40", "_100 <= 40"),
        ("_100 < 60", "_100 <= 60"),
        ("recent < 0.8", "recent <= 0.8"),
        (">= $reference_date - 90", "> $reference_date - 90"),
        (">= $reference_date - 180", "> $reference_date - 180"),
        ("EVENT_TIMESTAMP", "INGESTED_AT"),
    ],
    ids="→".join,
)
def test_a_slip_at_any_edge_of_the_rules_changes_a_golden(small, slip):
    names = ["r2"] if re.search("reference_date|recent|EVENT", slip[0]) else ["r1"]
    assert goldens(small, slip, names=names) != goldens(small, names=names)


@settings(max_examples=10)
@given(st.integers(0, 2**40), st.integers(40, 130), st.dates(date(2001, 1, 1), date(2060, 1, 1)))
def test_any_seed_size_and_date_holds_every_edge(seed, accounts, day):
    tables = generate(seed, accounts, day)
    crm, events = tables["crm_accounts"], tables["warehouse_telemetry_events"]
    assert len(crm) == crm.Name.nunique() == accounts
    assert crm.Name.str.rsplit(n=1).str[0].duplicated().any()
    assert {-1, 0, 30, 31, 90, 91} <= set((crm.ContractEndDate__c - pd.Timestamp(day)).dt.days)
    assert {40, 41, 150, 151} <= set(tables["warehouse_dim_account"].MONTHLY_JOBS_L90)
    assert {249_999, 250_000} <= set(crm.AnnualContractValue__c)
    ages = set(pd.Timestamp(day) - events.EVENT_TIMESTAMP)
    assert {pd.Timedelta(days=90), pd.Timedelta(days=180)} <= ages
    assert min(ages) > pd.Timedelta(0)
    assert events.SESSION_COUNT.min() > 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_cut_falls_inside_a_tie_at_other_seeds(seed, tmp_path):
    write_dataset(generate(seed), tmp_path)
    assert goldens(tmp_path, names=["r1"])["r1"].ties


def test_the_goldens_move_with_the_reference_date(small, tmp_path):
    day = date(2031, 2, 28)
    write_dataset(generate(3, 40, day), tmp_path)
    moved, usual = goldens(tmp_path, day=day), goldens(small)
    assert [(g.rows, g.ties) for g in moved.values()] == [(g.rows, g.ties) for g in usual.values()]


def test_the_command_writes_what_is_read_back_and_replaces_nothing(tmp_path):
    arguments = ["generate", "new", "--seed", "5", "--accounts", "41"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    for name, frame in generate(5, 41).items():
        pd.testing.assert_frame_equal(read_dataset(tmp_path / "new")[name], frame)
    with pytest.raises(GbenchError, match="already holds"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    with pytest.raises(GbenchError, match="from 40 to 50,000"):
        generate(1, 10**9)
