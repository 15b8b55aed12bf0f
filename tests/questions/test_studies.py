"""A study of questions: its preflight, its resume, and the commands."""

import csv
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gbench.cli import app
from gbench.collect import collect
from gbench.collect.dryrun import dry_run
from gbench.errors import GbenchError
from gbench.results import store
from gbench.study.params import load_study
from tests.stub.server import Stub
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio
MILL, SHOP = "Which mill?,Tern Harbour Mills\n", "Which shop?,Ash\n"


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GBENCH_RESULTS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def stub():
    with Stub() as running:
        yield running


def study_of(stub, rows, header="question,answer", **changes):
    Path("q.csv").write_text(f"{header}\n{rows}")
    return write_study(Path.cwd(), stub.url, "t1-c1-l0", tasks=["q.csv"], **changes)


def gbench(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False).stdout


async def test_a_new_row_is_all_that_runs_again_and_a_mended_answer_runs_nothing(stub, capsys):
    async def new_runs(rows):
        return (await collect(load_study(study_of(stub, rows)), Path("out"))).new

    assert await new_runs(MILL) == 2
    assert await new_runs(SHOP + MILL) == 2
    assert await new_runs(MILL + SHOP.replace("Ash", "Elm")) == 0
    manifest = store.read_manifest(Path("out"))
    assert [own.golden.rows[0]["answer"][:3] for own in manifest.tasks.values()] == ["Ter", "Elm"]
    assert (manifest.data_hash, manifest.counts_from_date) == ("", False)
    assert await new_runs(MILL + SHOP.replace("shop", "store")) == 2
    assert "no longer has shop-" in capsys.readouterr().err


async def test_ids_that_were_renumbered_are_refused(stub):
    await collect(load_study(study_of(stub, f"1,{MILL}", "id,question,answer")), Path("out"))
    moved = study_of(stub, f"1,{SHOP}2,{MILL}", "id,question,answer")
    with pytest.raises(GbenchError, match="the prompt of task q-1 has changed"):
        await collect(load_study(moved), Path("out"))


async def test_the_preflight_does_not_grow_with_the_questions(stub, capsys):
    seen = []
    for size in 1, 500:
        stub.counts.clear()
        rows = "".join(f"What is {n}?,{n}\n" for n in range(size))
        await dry_run(load_study(study_of(stub, rows)), Path("out"))
        seen.append(dict(stub.counts))
    assert seen[0] == seen[1] != {}
    printed = "".join(capsys.readouterr())
    assert "1,000 of 1,000 runs to do" in printed
    assert len(printed) < 2_000


@pytest.fixture
def shop(stub):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (-3), (-4)")
    rows = f"1,{MILL.strip()},\n2,What is the sum?,,SELECT sum(n) AS total FROM t\n"
    study_of(stub, rows, "id,question,answer,sql", database="shop.db")


@pytest.mark.parametrize("source", [["study.yaml"], ["q.csv", "--database", "shop.db"]])
def test_goldens_and_score_take_a_study_or_a_file(shop, source):
    assert "Tern Harbour Mills" in gbench("goldens", *source)
    assert Path("results/goldens/q-2.csv").read_text() == "total\n-7\n"
    with Path("results/goldens/_all.csv").open() as file:
        assert [row["source"] for row in csv.DictReader(file)] == ["q.csv, line 2", "q.csv, line 3"]
    for text, exact in ("Answer: -7", True), ("Answer: 7", False):
        Path("a.md").write_text(text)
        assert json.loads(gbench("score", *source, "a.md", "--task", "q-2"))["exact"] is exact
    with pytest.raises(GbenchError, match="has 2 tasks; name one with --task: q-1, q-2"):
        gbench("score", *source, "a.md")


def test_goldens_never_replace_the_files_that_they_came_from(stub):
    write_study(Path.cwd(), stub.url)
    Path("golden.yaml").write_text(Path("mills.yaml").read_text())
    with pytest.raises(GbenchError, match="reads its own files"):
        gbench("goldens", "golden.yaml", "--out-dir", ".")


def test_a_run_shows_its_goldens_in_a_notebook_that_suits_it(shop):
    command = [Path(sys.executable).with_name("gbench"), "run", "study.yaml", "--no-report"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    out = Path("results/study")
    executed = sorted(path.stem for path in (out / "notebooks").iterdir())
    assert executed == ["01_questions", "02_collect", "02_score"]
    assert "Tern Harbour Mills" in (out / "goldens/q-1.csv").read_text()
    with (out / "runs_raw.csv").open() as file:
        outcomes = {(row["task"], row["outcome"] == "solved") for row in csv.DictReader(file)}
    assert outcomes == {("q-1", True), ("q-2", False)}
