"""The Python environment of a gateway or a saver, installed once into the user's cache."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from gbench.errors import GbenchError
from gbench.paths import cache_folder


def environment(requirement: str, python: str) -> Path:
    """The bin folder of an environment that holds `requirement`, or several between spaces."""
    folder = cache_folder() / re.sub(r"[^\w.]+", "-", requirement)
    finished = folder / "installed"  # written last, so an install that broke off is begun again
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (finished.exists() and (folder / "bin" / "python").exists()):
            print(f"Installing {requirement}, once.", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _uv(requirement, "venv", "--no-project", "--python", python, str(folder))
            into = ["--python", str(folder / "bin" / "python")]
            _uv(requirement, "pip", "install", "--compile-bytecode", *into, *requirement.split())
            finished.touch()
    return folder / "bin"


def bare_environment(folder: Path) -> dict[str, str]:
    """It needs none of the user's keys, and must not pick up their proxy or database."""
    home = str(folder)
    return {"PATH": os.defpath, "HOME": home, "TMPDIR": home, "PYTHONUTF8": "1"}


def _uv(requirement: str, *arguments: str) -> None:
    # pyenv hides all but the selected Python behind shims that fail, so uv is shown the others.
    pyenv = sorted(map(str, Path.home().glob(".pyenv/versions/3.*/bin")))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", ""), *pyenv])
    if not (uv := shutil.which("uv", path=path)):
        raise GbenchError(f"installing {requirement} takes uv: pip install uv")
    done = subprocess.run(
        [uv, "--quiet", *arguments],
        env=os.environ | {"PATH": path},
        cwd=cache_folder(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = " ".join(done.stderr.split())[-300:]
        raise GbenchError(f"uv could not install {requirement}: {cause}")
