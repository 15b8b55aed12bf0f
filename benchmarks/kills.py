"""Kill `gbench run` at random moments until it has been killed 100 times, then let it finish.

    python -m benchmarks.kills [KILLS]

Checks after every kill that each finished run's file is whole and unchanged, and at the end that
every call that the stub received is in the ledger. Half of the kills take the kernel too; the
others take the command alone, as `kill -9` of its id does, or interrupt it, as Ctrl-C does.
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from gbench.results import store
from gbench.results.ledger import Budget
from tests.stub.server import Stub
from tests.stub.studies import write_study

TURNS, AT_ONCE = 3, 8


def stop(command: psutil.Popen, how: str) -> None:
    family = command.children(recursive=True)
    command.send_signal(signal.SIGINT if how == "interrupt" else signal.SIGKILL)
    for child in family if how == "kill all" else []:
        with suppress(psutil.Error):
            child.kill()
    command.wait()
    deadline = time.monotonic() + 10
    while any(_running(child) for child in family):
        assert time.monotonic() < deadline, "a kernel outlived its command"
        time.sleep(0.02)


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def main(kills: int) -> None:
    # A shell's background job ignores SIGINT, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    chance, ways, finished = random.Random(1), Counter(), {}
    with Stub(keep_requests=False) as stub, tempfile.TemporaryDirectory() as scratch:
        out, runs = Path(scratch) / "out", min(10 * kills, 1000)
        study = {"runs": runs, "concurrency": AT_ONCE, "budget_usd": 1e6}
        params = write_study(Path(scratch), stub.url, f"t{TURNS}-c1-l250", **study)
        gbench = Path(sys.executable).with_name("gbench")
        command = [str(part) for part in (gbench, "run", params, "--out-dir", out, "--no-report")]
        log = Path(scratch) / "log"
        for _ in range(kills):
            with log.open("w") as said:
                process = psutil.Popen(command, stdout=said, stderr=said)
            # One kill in ten falls on start-up, and the rest among the runs.
            before, early = stub.counts["model_calls"], chance.random() < 0.1
            while not early and stub.counts["model_calls"] == before:
                assert process.poll() is None, f"it ended before it was killed: {log.read_text()}"
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 5 if early else 1.2))
            how = chance.choice(["kill all", "kill all", "kill", "interrupt"])
            stop(process, how)
            ways[how] += 1
            print(ways.total(), end="\r", file=sys.stderr)
            now = {p: p.read_bytes() for p in store.run_files(out) if not store.read_run(p).error}
            assert all(now.get(path) == content for path, content in finished.items())
            finished = now

        subprocess.run(command, check=True, capture_output=True)
        assert all(path.read_bytes() == content for path, content in finished.items())
        assert len(store.run_files(out)) == 2 * runs
        paid = (out / "spend.jsonl").read_text().count('"worst_case":true')
        assert paid >= stub.counts["model_calls"], "a call is missing from the ledger"
        in_files = sum(store.read_run(path).cost() for path in store.run_files(out))
        unfiled = stub.counts["answers"] - 2 * runs
        print(f"{kills} kills ({dict(ways)}) of {2 * runs} runs, {AT_ONCE} at once")
        print(f"  filed before the last kill: {len(finished)}; lost, torn or run again: 0")
        print(f"  last replies that a kill caught on their way, and so were asked again: {unfiled}")
        print(f"  model calls: {stub.counts['model_calls']} sent, {paid} in the ledger")
        ledger = Budget(0, out)
        print(f"  ${ledger.spent:.2f} in the ledger, ${ledger.unconfirmed:.2f} of it unconfirmed")
        print(f"  ${in_files:.2f} in finished runs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
