"""Runs on a real Dask scheduler with two workers, on loopback."""

import asyncio
import logging
import os
import signal

import pytest
from distributed import Client, LocalCluster

from gbench.results.ledger import Budget
from tests.stub.server import turn_of

pytestmark = pytest.mark.anyio


async def test_workers_share_one_budget_and_a_workers_death_loses_nothing(serve, trial):
    stub = serve()
    script, released = stub.chat, []

    async def chat(request):
        while turn_of(request) and not released:
            await asyncio.sleep(0.02)
        return await script(request) | {"usage": {"prompt_tokens": 9_995, "completion_tokens": 1}}

    stub.chat = chat
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    async with (
        LocalCluster(n_workers=2, threads_per_worker=1, asynchronous=True, **options) as cluster,
        Client(cluster, asynchronous=True, set_as_default=False) as client,
    ):
        study = {"runs": 4, "scheduler": cluster.scheduler_address}
        collecting = asyncio.create_task(trial(stub, budget_usd=1000, **study))
        while stub.counts["model_calls"] < 16 and not collecting.done():
            await asyncio.sleep(0.05)
        victim = next(iter((await client.run(os.getpid)).values()))
        os.kill(victim, signal.SIGKILL)
        released.append(True)
        summary = await collecting

        assert (summary.scored, summary.unfinished) == (8, None)
        assert trial.table.correctness.tolist() == [100] * 8
        # The dead worker's four runs had each paid for one call, and had another in flight.
        lost = Budget(0, trial.out).unconfirmed
        assert lost == pytest.approx(summary.unconfirmed_usd) == pytest.approx(4 * 0.334, rel=0.01)
        assert summary.spent_usd - lost == pytest.approx(0.01 * (16 + 4))

        # With this little left, each call waits for the one before it.
        summary = await trial(stub, budget_usd=lost + 0.29, **study | {"runs": 20})
        assert (summary.new, summary.spent_usd - lost) == (4, pytest.approx(0.28))


async def test_workers_on_this_machine_give_the_same_runs_as_one_process(trial, tmp_path):
    from gbench.collect import collect
    from gbench.results import runs
    from gbench.study.params import load_study

    study = load_study("gateway", models="reference/frugal", tasks="a1")
    await collect(study, tmp_path / "one")
    study.workers = 1
    await collect(study, tmp_path / "many")
    same = ["run_file", "outcome", "total_tokens", "tool_sequence"]
    assert runs.runs_table(tmp_path / "many")[same].equals(runs.runs_table(tmp_path / "one")[same])
