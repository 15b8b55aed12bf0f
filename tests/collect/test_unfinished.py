"""No reader judges a stopped study on the runs that happened to finish."""

import asyncio
import heapq
import random
import shutil
from statistics import fmean

import pytest
from aiohttp import web

from gbench import results
from gbench.errors import GbenchError
from gbench.records import RunKey
from gbench.report import ReportData, gate, verdict_of
from gbench.report.cautions import about_the_runs
from gbench.report.sections import compose
from gbench.results.analysis import analyse
from gbench.results.runs import HELD_BACK, runs_table, tool_costs
from gbench.results.starts import STARTS, Starts
from tests.stub.server import ANSWER, calls, turn_of
from tests.stub.studies import model

pytestmark = pytest.mark.anyio
STUDY = {"runs": 4, "concurrency": 4, "budget_usd": 1000}


@pytest.fixture
async def stopped(serve, trial, monkeypatch):
    """Two waves of two sets. The sixth run hangs: a copy is taken, as a kill would leave it."""
    monkeypatch.setattr("gbench.collect.schedule.REPLY_WAIT_S", 0.01)
    begun = []

    async def chat(request):
        if turn_of(request):
            return {"content": ANSWER}
        begun.append(request)
        number = len(begun)
        while len(begun) < 4:
            await asyncio.sleep(0.01)
        await asyncio.sleep(60 if number == 6 else 0)
        return calls(("read_page", {}))

    stub = serve(chat=chat)
    collecting = asyncio.create_task(trial(stub, **STUDY))
    while len(trial.runs) < 7:
        await asyncio.sleep(0.02)
    shutil.copytree(trial.out, trial.folder / "killed")
    collecting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await collecting
    return stub


def counted(folder):
    table = runs_table(folder)
    return sorted(table.run[table.error.isna()])


@pytest.mark.parametrize("name", ["out", "killed"])
async def test_every_reader_holds_back_the_survivors_and_says_so(stopped, trial, name):
    folder = trial.folder / name
    assert counted(folder) == [1, 1, 2, 2]
    assert tool_costs(folder).calls.sum() == 4
    runs_csv, matrix_csv = results.load(folder).save_scores(trial.folder / "tables")
    assert "unfinished" in matrix_csv.read_text()
    trial.out = trial.folder / "whole"
    await trial(stopped, **STUDY)
    for source in folder, runs_csv:
        found = results.load(source)
        assert "unfinished" in repr(found)
        assert verdict_of(analyse(found).headline).startswith("This study is unfinished")
        for sides in (source, trial.out), (trial.out, source):
            with pytest.raises(GbenchError, match="study is unfinished"):
                gate.compare(*sides)


async def test_runs_that_broke_leave_a_study_unfinished_for_every_reader(serve, trial):
    replies = iter([{"content": ANSWER}] * 3)
    stub = serve(chat=lambda request: next(replies, None) or web.Response(status=400))
    assert (await trial(stub, runs=2)).unfinished
    analysis = analyse(results.load(trial.out))
    assert analysis.results.unfinished and analysis.headline.unfinished
    verdict = verdict_of(analysis.headline)
    assert "1 run without a score" in verdict and "held back" not in verdict


async def test_the_first_page_says_how_many_runs_were_planned(stopped, trial):
    await trial(stopped, **STUDY | {"runs": 15, "budget_usd": 0.001})
    page = compose(ReportData(analyse(results.load(trial.out))))
    assert page.subtitle.endswith("8 runs of 30 planned")


async def test_the_report_of_a_resumed_study_counts_the_runs_that_began_again(stopped, trial):
    def cautions():
        return " ".join(about_the_runs(ReportData(analyse(results.load(trial.out)))))

    await trial(stopped, **STUDY)
    assert "began again: up to 1 of 4 under" in cautions()
    trial.out = trial.folder / "whole"
    await trial(stopped, **STUDY)
    assert "began again" not in cautions()


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("name", ["out", "killed"])
async def test_only_the_cut_runs_scores_release_them(stopped, trial, name, first_release):
    trial.out = trial.folder / name
    if first_release:
        (trial.out / STARTS).unlink()
    assert counted(trial.out) == [1, 1, 2, 2]

    narrower = await trial(stopped, models=[model(stopped.url, "other")])
    assert "left 1 run cut short" in narrower.unfinished
    assert (trial.table.error == HELD_BACK).sum() == 3

    assert (await trial(stopped, **STUDY)).unfinished is None
    assert trial.table.error.isna().all() and not trial.table.unfinished.any()


def test_a_run_that_ends_while_the_folder_is_read_is_still_missed(tmp_path):
    quick, slow = (RunKey("t", "m", "default", "a", run) for run in (1, 2))
    command = Starts(tmp_path)
    command.start([quick, slow])
    reader = Starts(tmp_path)
    command.end(slow)
    assert reader.cut_and_held({quick}) == ({slow}, {quick})


def test_what_is_kept_after_a_stop_at_any_moment_is_a_fair_sample(tmp_path):
    """Two runs in five take 1 s, and the others 20 s: 12.4 s on average."""
    chance, kept, survivors = random.Random(1), [], []
    for trial in range(300):
        (folder := tmp_path / str(trial)).mkdir()
        starts, stop, ends, finished, now = Starts(folder), chance.uniform(0, 60), [], {}, 0.0
        wave = []
        for run in range(60):
            if len(ends) == 16:
                starts.start(wave)
                now, wave = heapq.heappop(ends), []
            if now > stop:
                break
            key, seconds = RunKey("t", "m", "", "a", run), chance.choices([1, 20], [2, 3])[0]
            heapq.heappush(ends, now + seconds)
            wave.append(key)
            if now + seconds < stop:
                finished[key] = seconds
        starts.start(wave)
        fair = finished.keys() - Starts(folder).cut_and_held(finished)[1]
        survivors += [fmean(finished.values())] if finished else []
        kept += [fmean(finished[key] for key in fair)] if fair else []
    assert fmean(survivors) < 9
    assert len(kept) > 150 and fmean(kept) == pytest.approx(12.4, rel=0.05)
