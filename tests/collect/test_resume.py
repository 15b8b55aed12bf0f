"""Going on with a results folder, after all that can stop a command."""

import asyncio
import errno
import os
import secrets
import sys
import time

import pytest

from gbench.errors import GbenchError
from gbench.files import lock
from gbench.results import store
from gbench.results.ledger import Budget
from tests.stub import mill_server
from tests.stub.server import ANSWER, READ_PAGE, Stub, refusal, turn_of
from tests.stub.studies import model

pytestmark = pytest.mark.anyio


async def test_only_what_is_missing_is_run(serve, trial):
    stub = serve()
    await trial(stub)
    before = {path: path.read_bytes() for path in store.run_files(trial.out)}
    assert (await trial(stub)).new == 0
    assert stub.counts["answers"] == 2

    conditions = {name: {"url": f"{stub.url}/mcp/{name}"} for name in "abc"}
    models = [model(stub.url), model(stub.url, "t1-c0-l0")]
    summary = await trial(stub, runs=2, models=models, conditions=conditions)
    assert (summary.new, summary.scored, stub.counts["answers"]) == (10, 12, 12)
    assert all(path.read_bytes() == content for path, content in before.items())


async def test_a_narrower_command_keeps_the_folders_other_runs(serve, trial):
    stub = serve()
    await trial(stub)
    await trial(stub, "t1-c0-l0", conditions={"a": {"url": f"{stub.url}/mcp/a"}})
    assert trial.table.correctness.tolist() == [100] * 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda s, f: {"limits": {"turns": 9}}, "limits.turns has changed from 40 to 9"),
        (lambda s, f: {"reference_date": "2026-01-01"}, "reference_date has changed"),
        (lambda s, f: {"conditions": {"a": {"url": f"{s.url}/mcp/x"}}}, r"endpoint \(url\) of a"),
        (lambda s, f: {"models": [model(f"{s.url}/x")]}, r"endpoint \(api_base\)"),
        (
            lambda s, f: {"models": [model(s.url, max_output_tokens=500)]},
            "max_output_tokens of openai/t2-c1-l0 has changed from None to 500",
        ),
        (
            lambda s, f: setattr(s, "instructions", "Mills are in the north.") or {},
            "the instructions or tool definitions of a have changed",
        ),
        (
            lambda s, f: s.pages.__setitem__(0, [READ_PAGE | {"description": "Skim."}]) or {},
            "the instructions or tool definitions of a have changed",
        ),
        (
            lambda s, f: (f / "mills.yaml").write_text("prompt: Other\ngolden: golden.csv") and {},
            "the prompt of task mills has changed",
        ),
        (lambda s, f: (f / "data/t.csv").write_text("n\n2\n") and {}, "the data has changed"),
        (
            lambda s, f: s.pages[0].append(READ_PAGE | {"name": "new"}) or {},
            r"tools of a have changed \(new\)",
        ),
    ],
)
async def test_a_changed_study_is_refused_by_name(serve, trial, change, named):
    (trial.folder / "data").mkdir()
    (trial.folder / "data/t.csv").write_text("n\n1\n")
    stub = serve()
    await trial(stub, data="data")
    stored = trial.stored_text
    with pytest.raises(GbenchError, match=named):
        await trial(stub, runs=2, data="data", **change(stub, trial.folder))
    assert (trial.stored_text, stub.counts["answers"]) == (stored, 2)


async def test_a_folder_keeps_the_limits_and_prompt_that_the_study_leaves_unset(serve, trial):
    stub, task = serve(), trial.folder / "mills.yaml"
    task.write_text("prompt: Which mills?\ngolden: golden.csv\nsystem: An earlier default.")
    await trial(stub, limits={"result_chars": 50, "description_chars": 4})
    task.write_text("prompt: Which mills?\ngolden: golden.csv")
    assert (await trial(stub, runs=2, limits={"description_chars": 4})).new == 2
    assert {(r.limits.result_chars, r.conversation.system) for r in trial.runs} == {
        (50, "An earlier default.")
    }
    with pytest.raises(GbenchError, match="result_chars has changed from 50 to 100000"):
        await trial(stub, runs=3, limits={"result_chars": 100_000})


async def test_a_renewed_key_is_no_change(serve, trial):
    stub = serve()
    condition = {"url": f"{stub.url}/mcp?key=${{KEY}}", "headers": {"X-Key": "${KEY}"}}
    for runs, key in enumerate(["first-key-111", "second-key-222"], start=1):
        os.environ["KEY"] = key
        assert (await trial(stub, runs=runs, conditions={"a": condition})).new == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Flag mills under 35 crates.", "Flag mills under 53 crates."),
        ("Use schema v2.1.", "Use schema v2.2."),
        ("At least 5, at most 10.", "At least 10, at most 5."),
        ("Keep scores above -5.", "Keep scores above 5."),
        ("Ignore orders before 2019-01-01.", "Ignore orders before 2019-07-01."),
        ("The current limit is 100 rows.", "The current limit is 500 rows."),
    ],
)
async def test_a_changed_number_is_refused(serve, trial, before, after):
    stub = serve(instructions=before)
    await trial(stub)
    stub.instructions = after
    with pytest.raises(GbenchError, match="instructions or tool definitions of a have changed"):
        await trial(stub, runs=2)


async def test_what_differs_on_each_connection_is_no_change_and_hides_none(serve, trial):
    class Restless(Stub):
        rule = 35

        def __getattribute__(self, name):
            if name == "instructions":
                return f"Ticket {secrets.token_urlsafe()} at {time.time()}. Under {self.rule}."
            return super().__getattribute__(name)

    with Restless() as stub:
        await trial(stub)
        assert (await trial(stub, runs=2)).new == 2
        stub.rule = 36
        with pytest.raises(GbenchError, match="instructions or tool definitions"):
            await trial(stub, runs=3)


async def test_the_digest_of_the_first_release_is_honoured(serve, trial):
    stub = serve(instructions="Flag mills under 35 crates.")
    await trial(stub)
    manifest = store.read_manifest(trial.out)
    for record in manifest.conditions.values():
        record.digests = {}
    store.write_manifest(trial.out, manifest)
    stub.instructions = "Flag farms under 35 crates."
    with pytest.raises(GbenchError, match="instructions or tool definitions"):
        await trial(stub, runs=2)
    stub.instructions = "Flag mills under 35 crates."
    assert (await trial(stub, runs=2)).new == 2


async def test_a_copied_or_renamed_run_counts_once_and_a_rival_is_refused(serve, trial):
    stub = serve()
    first = await trial(stub)
    one, two = store.run_files(trial.out)
    copy = one.with_name("a copy.json")
    copy.write_bytes(one.read_bytes())
    two.rename(two.with_name("kept.json"))
    again = await trial(stub)
    assert (again.new, again.spent_usd) == (0, pytest.approx(first.spent_usd))
    assert trial.table.run_file.tolist() == [one.name, "kept.json"]

    copy.write_text(one.read_text().replace('"output":40', '"output":41'))
    with pytest.raises(GbenchError, match=r"a copy\.json differ, but are one run"):
        await trial(stub)


async def test_a_corrected_price_applies_to_old_runs(serve, trial):
    stub = serve()
    before = await trial(stub)
    cost = trial.table.cost_usd.sum()
    after = await trial(stub, models=[model(stub.url, price={"input": 2, "output": 10})])
    assert trial.table.cost_usd.sum() == pytest.approx(2 * cost, abs=1e-5)
    assert (after.new, after.spent_usd) == (0, pytest.approx(2 * before.spent_usd))


async def test_a_second_command_on_the_folder_is_refused(serve, trial, monkeypatch):
    monkeypatch.setattr("gbench.files.LOCK_WAIT_S", 0)
    with lock(trial.out / ".collect.lock"), pytest.raises(GbenchError, match="another gbench"):
        await trial(serve())


async def test_an_interrupt_keeps_the_money_spent_and_the_same_command_goes_on(
    serve, trial, monkeypatch
):
    monkeypatch.setattr("gbench.collect.schedule.REPLY_WAIT_S", 0.01)
    stub = serve()
    script = stub.chat
    stub.chat = lambda request: asyncio.sleep(30) if turn_of(request) else script(request)
    collecting = asyncio.create_task(trial(stub))
    while stub.counts["model_calls"] < 4:
        await asyncio.sleep(0.01)
    collecting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await collecting
    assert [run.error for run in trial.runs] == ["interrupted"] * 2
    wasted = Budget(10, trial.out).spent
    assert store.read_manifest(trial.out).spent_usd == wasted

    stub.chat = script
    summary = await trial(stub)
    assert wasted > summary.unconfirmed_usd > 2 * 0.32
    assert summary.spent_usd == pytest.approx(wasted + sum(run.cost() for run in trial.runs))


@pytest.mark.parametrize(
    ("cache_too", "said"),
    [(False, "1 saved, 1 of them for now in"), (True, "0 saved; 1 could not")],
)
async def test_a_full_disk_stops_the_study_and_says_what_is_saved(
    serve, trial, monkeypatch, capsys, cache_too, said
):
    stub, write = serve(), store.write_atomically

    def full(path, content):
        if path.parent == trial.out / "runs" or (cache_too and path.parent.name == "runs"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patched:
        patched.setattr(store, "write_atomically", full)
        with pytest.raises(GbenchError, match=r"is full.*the same command goes on"):
            await trial(stub, runs=3, concurrency=1)
    assert stub.counts["answers"] == 1
    assert said in capsys.readouterr().err
    assert (await trial(stub, runs=3)).scored == stub.counts["answers"] - cache_too == 6


async def test_a_ledger_line_cut_short_spoils_no_other(serve, trial):
    stub = serve()
    first = await trial(stub)
    with (trial.out / "spend.jsonl").open("a") as ledger:
        ledger.write('{"model":"openai/t2')
    await trial(stub, runs=2)
    assert Budget(10, trial.out).spent == pytest.approx(2 * first.spent_usd, rel=0.01)


async def test_a_bad_key_stops_that_provider_alone_with_one_message(serve, trial):
    good, bad = serve(), serve(chat=lambda _: refusal(401, "Incorrect API key"))
    models = [model(bad.url, "t1-c0-l0"), model(good.url)]
    summary = await trial(good, runs=20, concurrency=2, models=models)
    assert summary.scored == 40
    assert bad.counts["model_calls"] <= 2
    assert summary.unfinished.count("Incorrect API key") == 1


async def test_one_providers_bad_key_hides_no_other_error(serve, trial):
    bad, lost = (serve(chat=lambda _, n=n: refusal(n, f"Fault {n}")) for n in (401, 404))
    summary = await trial(bad, models=[model(bad.url, "one"), model(lost.url, "two")])
    assert summary.unfinished.count("Fault 401") == summary.unfinished.count("Fault 404") == 1


async def test_half_an_emoji_in_a_reply_loses_no_run(serve, trial):
    run = await trial.one(serve(chat=lambda _: {"content": f"{ANSWER}\n\n\ud83d"}))
    assert run.answer.startswith(ANSWER)


async def test_a_run_file_from_a_later_release_is_not_misread(serve, trial):
    await trial(serve())
    path = store.run_files(trial.out)[0]
    path.write_text(path.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(GbenchError, match="written by a later gbench"):
        store.read_run(path)


async def test_a_folder_that_recorded_a_password_goes_on_and_loses_it(serve, trial):
    server = {
        "command": sys.executable,
        "args": [mill_server.__file__, "stdio", "-p", "Tr0ub4dor3"],
    }
    stub, path = serve(chat=lambda request: {"content": ANSWER}), trial.out / "study.json"
    await trial(stub, conditions={"a": server})
    recorded = path.read_text()
    path.write_text(recorded.replace("[redacted]", "Tr0ub4dor3"))
    assert "Tr0ub" in path.read_text()
    assert (await trial(stub, conditions={"a": server})).new == 0
    assert "Tr0ub" not in path.read_text()
    assert store.read_manifest(trial.out).conditions["a"].tools
