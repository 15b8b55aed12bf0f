"""The wall time of the default catalog study, against its target of 20 s on two cores."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gbench.gateway.layers.find_run import embedding

TARGET_S = 20

if __name__ == "__main__":
    embedding.folder()  # the one download is not part of a run
    with tempfile.TemporaryDirectory() as out_dir:
        command = [str(Path(sys.executable).with_name("gbench")), "run", "catalog"]
        started = time.perf_counter()
        subprocess.run([*command, "--out-dir", out_dir], check=True, capture_output=True)
        seconds = time.perf_counter() - started
        print(f"{'':24}{'seconds':>8}{'target':>8}")
        print(f"{'gbench run catalog':24}{seconds:8.1f}{TARGET_S:8}\n")
        print((Path(out_dir) / "latency.csv").read_text("utf-8"))
