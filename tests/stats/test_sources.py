"""Loading runs from folders, files and URLs, and `gbench report`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from typer.testing import CliRunner

from gbench import results
from gbench.cli import app
from gbench.errors import GbenchError
from gbench.results import sources
from gbench.results.analysis import analyse, open_analysis
from tests.stats.tables import BROKE, FAILED, around, cell, table, usual

RUNS = table(usual(50_000, 100_000), cell("new", [FAILED, BROKE], "other"))
CSV = RUNS.to_csv(index=False)


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def loaded(folder, text):
    (folder / "runs.csv").write_text(text, "utf-8", newline="")
    return results.load(folder / "runs.csv")


@pytest.fixture(scope="module")
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.split("?")[0]
            self.send_response(404 if name == "/gone.csv" else 200)
            self.send_header("Content-Type", "text/html" if name == "/page" else "text/plain")
            self.send_header("Content-Length", str(len(CSV) + (name == "/short.csv")))
            self.end_headers()
            self.wfile.write(CSV.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_a_file_saved_from_a_spreadsheet_gives_the_same_headline(tmp_path):
    expected = analyse(loaded(tmp_path, CSV), "old").headline
    assert expected.comparison("new").token_reduction.estimate == 0.5
    shouted = RUNS.assign(exact=RUNS.exact.map({True: "TRUE", False: "FALSE"})).rename(
        columns=str.upper
    )
    european = shouted.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    grouped = RUNS.assign(total_tokens=RUNS.total_tokens.map("{:,}".format)).to_csv(na_rep="NA")
    for text in "\ufeff" + european, "Our runs\n\n" + grouped:
        assert analyse(loaded(tmp_path, text), "old").headline == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a,b\n1,2\n",
            "has no column for task, condition, success and cost or tokens; it has a, b",
        ),
        (CSV.splitlines()[0] + "\n", "has 0 runs"),
        (CSV.replace("solved", "great", 1), "line 2, column outcome: 'great' is not one of"),
        (CSV.replace("42500", "many", 1), "line 2, column total_tokens: 'many' is not a number"),
        (CSV.replace("42500", "-1", 1), "is negative"),
        (
            CSV.replace("42500", "", 1).replace("cost_usd", "note"),
            "is blank, though the run has no error",
        ),
        (CSV.replace("True", "perhaps", 1), "neither true nor false"),
        (CSV.replace(",new,", ",New,", 1), "other capitals"),
        (CSV + CSV.splitlines()[1] + "\n", "repeats an earlier line's run"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_damaged_file_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(GbenchError, match=cause):
        loaded(tmp_path, text)


def test_a_file_shaped_like_the_second_published_one(tmp_path):
    """No effort or exact, a number as trajectory, and errored rows that keep only an outcome."""
    runs = table(
        cell("baseline", [FAILED] * 3),
        cell("optimized", around(100), trajectory=66.7),
        cell("baseline", [FAILED], task="a1", outcome="unsafe", unauthorized_rows=78),
        *(
            cell(name, around(200), task="a1", outcome="clean", unauthorized_rows=0)
            for name in ("guarded", "unguarded")
        ),
        pd.DataFrame(
            [["a1", "m", "baseline", 2, "no_writes", "VerifierError"]],
            columns=["task", "model", "condition", "run", "outcome", "error"],
        ),
    )
    headline = analyse(loaded(tmp_path, runs.drop(columns=["effort", "exact"]).to_csv())).headline
    assert headline.baseline == "baseline" and headline.exact_is_stand_in
    baseline = headline.conditions["baseline"]
    assert (baseline.runs, baseline.errored_runs, baseline.safety.unauthorized_rows) == (4, 1, 78)
    assert headline.conditions["optimized"].safety is None
    assert headline.comparison("guarded").tasks == ["a1"]
    assert headline.comparison("optimized").success_difference.estimate == 1


def test_the_published_figures(published):
    headline = analyse(results.load(published / "gateway_runs.csv")).headline
    assert headline.published_by == "CDataSoftware/connect-ai-gateway-benchmark"
    assert [own.successes for own in headline.conditions.values()] == [336, 146]
    solved, exact = headline.comparisons
    assert (solved.pairs, solved.models, exact.pairs, exact.models) == (44, 17, 30, 13)
    estimates = solved.token_reduction.estimate, exact.token_reduction.estimate
    assert estimates == pytest.approx((0.9296, 0.9106), abs=5e-5)


def test_the_baseline_is_chosen_by_rule(tmp_path):
    assert sources.choose_baseline({"a", "passthrough"}, None, None)[0] == "passthrough"
    assert sources.choose_baseline({"a", "passthrough"}, "a", None) == ("a", "as given")
    assert loaded(tmp_path, table(RUNS, cell("a", [1])).to_csv()).baseline()[0] == "new"


def test_a_folder_opens_its_runs_and_may_lack_its_baseline(collected):
    study = results.load(collected)
    assert study.baseline() == ("federated", "the study's first condition")
    assert study.run(task="r1").run.key == study.run(study.table.iloc[0]).run.key
    with pytest.raises(GbenchError, match="no such run has task 'r9'; there is r1"):
        study.run(task="r9")


def test_the_written_table_gives_the_same_headline_again(collected, tmp_path):
    study = results.load(collected)
    open_analysis(study, tmp_path)
    again = analyse(results.load(tmp_path)).headline
    assert again.conditions == analyse(study).headline.conditions and not again.exact_is_stand_in


def test_the_source_is_never_overwritten(tmp_path):
    text = "\ufeff" + CSV.replace("\n", "\r\n")
    source = tmp_path / "runs_raw.csv"
    source.write_bytes(text.encode())
    study = results.load(source)
    open_analysis(study, tmp_path)
    assert source.read_bytes() == text.encode() and (tmp_path / "headline.json").exists()
    with pytest.raises(GbenchError, match="would overwrite"):
        report(source.replace(tmp_path / "matrix.csv"), "--out-dir", tmp_path)


def test_mistakes_are_refused_before_anything_is_written(collected, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GBENCH_RESULTS", str(tmp_path / "results"))
    source = loaded(tmp_path, CSV).file
    for arguments, cause in [
        ([tmp_path / "absent"], "does not exist"),
        ([tmp_path], "not a results folder"),
        ([source, "--baseline", "olde"], "not one of the conditions: new, old"),
        ([collected, "--baseline", "olde"], "not one of the conditions: federated"),
        ([source, "--out-dir", collected], "another study's results"),
        ([source, "--out-dir", source], "is a file"),
        ([source, "--tolerance", "5"], "goes with --against"),
        ([f"{server}/gone.csv?token=secret"], "gone.csv answered 404"),
        ([f"{server}/page"], "is a web page"),
        ([f"{server}/short.csv"], "cut short"),
        ([source.as_uri()], "must start with http"),
    ]:
        with pytest.raises(GbenchError, match=cause):
            report(*arguments)
    monkeypatch.setattr(sources, "MAX_BYTES", 100)
    for large in source, f"{server}/runs.csv":
        with pytest.raises(GbenchError, match="over the limit"):
            report(large)
    assert not (tmp_path / "results").exists()


def test_a_report_from_a_url_keeps_its_key_out_of_every_file(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GBENCH_RESULTS", str(tmp_path))
    result = report(f"{server}/mine.csv?token=s3cr3t-k3y", "--baseline", "old")
    out_dir = tmp_path / "mine"
    assert "new used 50% fewer tokens" in result.output
    assert str(out_dir / "report.html") in result.output
    assert json.loads((out_dir / "headline.json").read_text())["source"] == f"{server}/mine.csv"
    files = [path for path in out_dir.rglob("*") if path.is_file()]
    assert {"report.pdf", "matrix.csv", "pairs.csv", "runs_raw.csv"} <= {
        path.name for path in files
    }
    assert not any(b"s3cr3t-k3y" in path.read_bytes() for path in files)
