"""Going on with a study whose goldens come from a database, or read the clock."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from gbench.errors import GbenchError
from gbench.results import store

pytestmark = pytest.mark.anyio
TERN = "Tern Harbour Mills"  # what the stub answers


@pytest.fixture
def study(serve, trial):
    def change(script):
        with closing(sqlite3.connect("mills.db")) as connection:
            connection.executescript(script)

    async def run(sql, **changes):
        (trial.folder / "mills.yaml").write_text(f"prompt: Which mills?\ngolden: {sql}\n")
        await trial(stub, database="mills.db", **changes)
        return trial.table.sort_values("run").exact.tolist()

    stub, run.change = serve(), change
    change(f"CREATE TABLE mills (name, open); INSERT INTO mills VALUES ('{TERN}', 1), ('Ash', 0)")
    return run


async def test_changed_contents_are_refused_and_mended_sql_rescores(study):
    assert await study("SELECT name FROM mills") == [False] * 2
    study.change("UPDATE mills SET rowid = 9 WHERE open")  # the same rows in another order
    assert await study("SELECT name FROM mills") == [False] * 2
    assert await study("SELECT name FROM mills WHERE open") == [True] * 2
    study.change("UPDATE mills SET open = 1")
    with pytest.raises(GbenchError, match="now gives another golden for mills than when"):
        await study("SELECT name FROM mills WHERE open", runs=2)


@pytest.fixture
def move_clock(monkeypatch):
    """A change of time zone moves the local date by a day."""

    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


async def test_each_run_keeps_the_golden_of_its_day(study, move_clock):
    move_clock("AAA+12")
    sql = f"SELECT name FROM mills WHERE open = (date('now', 'localtime') = '{datetime.now():%F}')"
    assert await study(sql) == [True] * 2
    move_clock("AAA-12")
    assert await study(sql, runs=2) == [True] * 2 + [False] * 2


async def test_mended_sql_that_reads_the_clock_scores_only_todays_runs(study, trial):
    assert await study("SELECT name FROM mills WHERE date('now')") == [False] * 2
    assert await study("SELECT name FROM mills WHERE date('now') AND open") == [True] * 2
    path, run = store.run_files(trial.out)[0], trial.runs[0]
    run.started = datetime.now(UTC) - timedelta(days=3)
    path.write_text(run.model_dump_json())
    with pytest.raises(GbenchError, match="mended SQL of task mills reads the clock"):
        await study("SELECT name FROM mills WHERE date('now') AND NOT open")


async def test_a_task_that_was_left_out_is_added_once_it_is_mended(study, trial):
    names = [f"q{n}.yaml" for n in range(19)]
    for name in names:
        (trial.folder / name).write_text("prompt: Which?\ngolden: SELECT name FROM mills\n")
    assert len(await study("SELECT nmae FROM mills", tasks=["mills.yaml", *names])) == 38
    assert store.read_manifest(trial.out).left_out == ["mills"]
    assert len(await study("SELECT name FROM mills", tasks=["mills.yaml", *names])) == 40
