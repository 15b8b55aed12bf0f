"""A real PostgreSQL server, on a socket in a scratch folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

INITDB = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))


@contextmanager
def running():
    """Its URL, with `{}` for a database's name."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg") as home:
        if user:
            shutil.chown(home, user)

        def run(program, *args):
            command = [Path(INITDB).with_name(program), "-D", f"{home}/db", *args]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "owner", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {home} -c listen_addresses= -c fsync=off -c shared_buffers=8MB"
        run("pg_ctl", "start", "-w", "-l", f"{home}/log", "-o", options)
        try:
            yield f"postgresql://owner@/{{}}?host={home}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
