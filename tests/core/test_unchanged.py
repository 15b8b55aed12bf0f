"""With nothing new, the notebooks after collection are left out. Anything new brings them back."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from gbench import paths, worlds
from gbench.cli.unchanged import Rest
from tests.stub.server import Stub, refusal
from tests.stub.studies import model, write_study

GBENCH = Path(sys.executable).with_name("gbench")
FILES = [
    *("study.json", "runs/a.json", "broken/a.json", "rulings.jsonl", "starts.jsonl"),
    *("runs_raw.csv", "headline.json", "report.pdf", "figures/a.svg", ".derived/scores.json"),
    *(".derived/verdict.txt", "notebooks/03_analysis.ipynb", "best-path/runs/a.json"),
]


def write(path, text="old"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def rest(**given):
    done, *left = (Path(f"notebooks/{name}.ipynb") for name in ("02_collect", "03_analysis"))
    return Rest([done], left, Path("out"), given)


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def reported(tmp_path, monkeypatch):
    """A folder that was reported on, beside a world that is installed to be edited."""
    shutil.copytree(paths.BUNDLED / "notebooks", "notebooks")
    for name in FILES:
        write(f"out/{name}")
    write("site/shop/__init__.py")
    monkeypatch.syspath_prepend(tmp_path / "site")
    shop = type("Shop", (), {"__module__": "shop"})()
    monkeypatch.setattr(worlds, "installed", lambda: [shop])
    assert not rest().is_done()
    rest().note_done()
    assert rest().is_done()


def test_what_every_command_writes_again_is_no_change(reported):
    for name in "study.json", "runs_raw.csv", ".derived/scores.json":
        write(f"out/{name}")
    write("out/notebooks/02_collect.ipynb", "other times")
    write("out/.collect.lock")
    assert rest().is_done()


@pytest.mark.parametrize("name", FILES)
def test_an_edited_file_is_noticed_though_its_size_and_time_are_kept(reported, name):
    before = (path := Path("out", name)).stat()
    path.write_text("new")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not rest().is_done()


@pytest.mark.parametrize("name", FILES)
def test_a_deleted_file_is_noticed(reported, name):
    Path("out", name).unlink()
    assert not rest().is_done()


@pytest.mark.parametrize(
    "name",
    ["out/runs/b.json", "site/shop/rules.py", "site/pandas-9.dist-info/METADATA", "matplotlibrc"],
)
def test_a_new_run_code_library_or_style_is_noticed(reported, name):
    write(name)
    assert not rest().is_done()


def test_a_linked_folder_is_looked_into_and_a_circle_is_not(reported):
    Path("out/figures").rename("elsewhere")
    Path("out/figures").symlink_to("../elsewhere")
    Path("elsewhere/again").symlink_to(".")
    rest().note_done()
    assert rest().is_done()
    write("elsewhere/a.svg", "new")
    assert not rest().is_done()


def test_other_parameters_and_variables_are_noticed(reported, monkeypatch):
    assert not rest(runs=2).is_done()
    monkeypatch.setenv("GBENCH_DATABASE", "other.db")
    assert not rest().is_done()


def test_an_edit_to_gbench_itself_is_noticed(reported, tmp_path):
    shutil.copytree(Path(paths.__file__).parent, "gbench")
    shutil.copytree("notebooks", "gbench/_bundled/notebooks", dirs_exist_ok=True)
    code = "from tests.core.test_unchanged import rest; print(rest().is_done()); rest().note_done()"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}

    def is_done():
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)

    assert [is_done(), is_done()] == ["False\n", "True\n"]
    write("gbench/report/templates/report.css")
    assert is_done() == "False\n"


@pytest.mark.parametrize("name", ["02_collect", "03_analysis"])
def test_with_an_edited_notebook_nothing_is_ever_left_out(reported, name):
    notebook = json.loads((path := Path(f"notebooks/{name}.ipynb")).read_bytes())
    notebook["cells"][-1]["source"].append("\nopen('mine.txt')")
    path.write_text(json.dumps(notebook))
    rest().note_done()
    assert not rest().is_done()


def test_a_run_that_arrives_while_the_report_is_made_is_not_taken_for_reported(reported):
    begun = rest()
    write("out/runs/b.json")
    begun.note_done()
    assert not rest().is_done()


def test_a_copy_of_the_folder_vouches_for_nothing(reported):
    shutil.rmtree("cache")
    assert not rest().is_done()


def run(params, *flags):
    """What the command printed, its exit code, and whether it executed the scoring notebook."""
    copy = Path("out/notebooks/02_score.ipynb")
    before = copy.exists() and copy.read_bytes()
    command = [GBENCH, "run", params, "--out-dir", "out", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout, done.returncode, copy.read_bytes() != before


def test_the_same_command_says_the_same_and_mends_a_missing_report(tmp_path):
    with Stub() as stub:
        params = write_study(tmp_path, stub.url)
        said, code, scored = run(params)
    assert (code, scored) == (0, True)
    assert "A correct answer cost" in said
    assert run(params) == (said, 0, False)
    Path("out/report.pdf").unlink()
    assert run(params) == (said, 0, True)
    assert Path("out/report.pdf").exists()


def test_a_new_price_or_golden_reaches_the_tables(tmp_path):
    def tables(url, **changes):
        params = write_study(tmp_path, url, models=[model(url, **changes)])
        *_, code, scored = run(params, "--no-report")
        table = pd.read_csv("out/runs_raw.csv")
        return code, scored, table["exact"].all(), table["cost_usd"].sum()

    with Stub() as stub:
        *first, cost = tables(stub.url)
    assert first == [0, True, True]
    dearer = {"price": {"input": 2.0, "output": 10.0}}
    assert tables(stub.url, **dearer) == (0, True, True, pytest.approx(2 * cost))
    write("mills.yaml", "prompt: Which mills are there?\nanswer: Other Mills\n")
    assert tables(stub.url, **dearer)[:3] == (0, True, False)


@pytest.mark.parametrize(
    ("source", "cause"),
    [({"database": "shop.db"}, "another golden"), ({"data": "data"}, "the data has changed")],
)
def test_changed_data_is_refused_and_not_taken_for_reported(tmp_path, source, cause):
    def fill(name):
        write("data/mills.csv", f"Name\n{name}\n")
        with closing(sqlite3.connect("shop.db")) as database:
            pd.read_csv("data/mills.csv").to_sql("mills", database, if_exists="replace")

    fill("Tern Harbour Mills")
    write("mills.yaml", "prompt: Which mills are there?\ngolden: {sql: SELECT Name FROM mills}\n")
    with Stub() as stub:
        params = write_study(tmp_path, stub.url, **source)
        assert run(params, "--no-report")[1] == 0
    fill("Other")
    command = [GBENCH, "run", params, "--out-dir", "out", "--no-report"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_the_clock_changes_nothing_since_runs_keep_the_golden_of_their_time(tmp_path):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE mills (Name)")
    sql = "SELECT strftime('%Y-%m-%d %H:%M:%f', 'now') AS Name"
    write("mills.yaml", json.dumps({"prompt": "What time is it?", "golden": {"sql": sql}}))
    with Stub() as stub:
        params = write_study(tmp_path, stub.url, database="shop.db")
        first = run(params, "--no-report")
    tables = Path("out/runs_raw.csv").read_bytes()
    assert run(params, "--no-report")[:2] == first[:2]
    assert Path("out/runs_raw.csv").read_bytes() == tables


def test_an_unfinished_study_fails_each_time(tmp_path):
    with Stub() as stub, Stub(chat=lambda _: refusal(401, "no")) as locked:
        models = [model(stub.url), model(locked.url, "t3-c1-l0")]
        params = write_study(tmp_path, stub.url, models=models)
        first, again = (run(params, "--no-report") for _ in range(2))
    assert first[:2] == again[:2]
    assert again[1] == 1


@pytest.mark.parametrize("change", ["price", "runs"])
def test_a_report_that_no_longer_holds_is_moved_until_there_is_a_new_one(tmp_path, change):
    with Stub() as stub:
        params = write_study(tmp_path, stub.url, runs=1)
        run(params)
        write("out/figures/logo.svg")
        old = Path("out/report.html").read_bytes()
        assert "outdated" not in run(params, "--no-report")[0]
        dearer = [model(stub.url, price={"input": 2.0, "output": 10.0})]
        changes = {"runs": 2} if change == "runs" else {"runs": 1, "models": dearer}
        params = write_study(tmp_path, stub.url, **changes)
        assert "is now out/outdated/report.html" in run(params, "--no-report")[0]
        assert Path("out/outdated/report.html").read_bytes() == old
        assert not [*Path("out").glob("report.*"), *Path("out").glob("headline.json")]
        assert not [*Path("out/notebooks").glob("0[34]*"), *Path("out/outdated").glob("runs_raw*")]
        assert [path.name for path in Path("out/figures").iterdir()] == ["logo.svg"]
        assert run(params)[1] == 0
    assert Path("out/report.html").read_bytes() != old
    assert not Path("out/outdated").exists()
