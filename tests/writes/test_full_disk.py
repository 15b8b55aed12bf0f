"""A full disk under a run's copy is no failure of the model's."""

import sys
from pathlib import Path

import pytest

from gbench import disk
from gbench.cli import pipeline
from gbench.collect import collect
from gbench.errors import GbenchError
from gbench.results import runs, store
from gbench.study.params import load_study
from tests.stub import sql_server
from tests.stub.server import Stub, calls, turn_of
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio
CLEAR = "DELETE FROM visits WHERE day = 'mon'"
# SQLite then fails as it does on a full disk.
OVERFLOW = ["PRAGMA max_page_count = 1", "UPDATE customers SET photo = zeroblob(99999)"]


@pytest.mark.parametrize("sign", ["the server's error", "no free space", "only a quotation"])
async def test_the_run_has_no_score_and_the_study_stops(make_shop, tmp_path, monkeypatch, sign):
    quoting = ['SELECT * FROM "database or disk is full"', CLEAR]
    sent, least = quoting if sign == "only a quotation" else [CLEAR], disk.LEAST_FREE

    def chat(request):
        if turn_of(request):
            return {"content": "Done."}
        is_first = stub.counts["model_calls"] == 1
        if is_first and sign == "no free space":
            monkeypatch.setattr(disk, "LEAST_FREE", 2**62)
        now = OVERFLOW if is_first and sign == "the server's error" else sent
        return calls(*(("query", {"sql": sql}) for sql in now))

    (tmp_path / "clear.yaml").write_text(f"prompt: Forget Monday.\ngolden: {CLEAR}\n")
    server = {"command": sys.executable, "args": [sql_server.__file__, "{database}"]}
    keys = {"tasks": ["clear.yaml"], "database": make_shop().address, "conditions": {"a": server}}
    with Stub(chat=chat) as stub:
        study = load_study(write_study(tmp_path, stub.url, runs=2, concurrency=1, **keys))
        summary = await collect(study, out := Path("out"))
        if sign != "only a quotation":
            assert (summary.scored, stub.counts["model_calls"]) == (0, 2)
            assert "copies is full" in summary.unfinished
            assert [run.ending for _, run in store.read_runs(out)] == ["stopped"]
            monkeypatch.setattr(disk, "LEAST_FREE", least)
            await collect(study, out)
    assert runs.runs_table(out).correctness.tolist() == [100, 100]


def test_a_command_names_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "is_full", lambda folder: folder.name == "out")
    with (
        pytest.raises(GbenchError, match=r"^the disk of out is full.*same command goes on"),
        pipeline.lock_folder(tmp_path / "out"),
    ):
        raise OSError(28, "No space left on device")
