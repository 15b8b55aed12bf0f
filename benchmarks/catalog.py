"""The wall time of the default catalog study, against its target of 20 s on two cores."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gbench.gateway.layers.find_run import embedding

TARGET_S = 20

if __name__ == "__main__":
    model = {embedding.FOLDER_VARIABLE: str(embedding.folder())}  # the download is not timed
    gbench = str(Path(sys.executable).with_name("gbench"))
    print(f"{'gbench run catalog':28}{'seconds':>8}{'target':>8}")
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | model | {"XDG_CACHE_HOME": folder}
        for name in "with no vectors kept", "with the tools' vectors":
            started = time.perf_counter()
            command = [gbench, "run", "catalog", "--out-dir", f"{folder}/{name}"]
            subprocess.run(command, check=True, capture_output=True, env=env)
            print(f"{name:28}{time.perf_counter() - started:8.1f}{TARGET_S:8}")
        print(Path(folder, name, "latency.csv").read_text("utf-8"))
