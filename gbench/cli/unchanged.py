"""Whether the notebooks that follow collection would only write again what the folder holds.

Goldens, prices and all else from outside the folder reach them through study.json, which
collection has just written afresh. So they depend on the folder, the parameters and the software.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gbench import paths, worlds
from gbench.cli.notebooks import QUESTIONS
from gbench.files import digest, stamp, write_atomically
from gbench.results.manifest import MANIFEST
from gbench.study.params import PIPELINE

_REWRITTEN = ".csv", MANIFEST, "scores.json"  # by every command, so their times tell nothing
_VARIABLES = "GBENCH_", "PYTHON", "MPLCONFIGDIR", "MATPLOTLIBRC"
_COLLECTED = "runs/", "broken/", MANIFEST


class Rest:
    """The notebooks that are left once a study has been collected."""

    def __init__(self, done: list[Path], left: list[Path], folder: Path, given: Any) -> None:
        self._folder, self._copies = folder, {f"notebooks/{path.name}" for path in done}
        # The note is in the user's cache, since a stranger's folder could vouch for any report.
        self._note = paths.cache_for("reported", folder)
        self._standard = all(map(_is_standard, [*done, *left]))  # an edit may read anything
        self._rest = [list(map(_code, left)), given, [*_software()], [*_settings()]]
        self._before = self._files()

    def is_done(self) -> bool:
        with suppress(OSError):
            return self._standard and self._note.read_text() == self._digest(self._before)
        return False

    def note_done(self) -> None:
        after = self._files()
        changed = {name for name, _ in self._before.items() ^ after.items()}
        meanwhile = any(name.startswith(_COLLECTED) or name.endswith(".jsonl") for name in changed)
        if self._standard and not meanwhile:
            with suppress(OSError):  # without a cache, the next command does the work again
                write_atomically(self._note, self._digest(after))

    def _digest(self, files: dict[str, object]) -> str:
        return digest(json.dumps([self._rest, files], default=str, sort_keys=True).encode(), 64)

    def _files(self) -> dict[str, object]:
        found: dict[str, object] = {}
        for path in _walk(self._folder):
            name = path.relative_to(self._folder).as_posix()
            if name not in self._copies and path.suffix != ".lock":
                is_rewritten = name.endswith(_REWRITTEN)
                with suppress(OSError):  # the folder may also hold files of the user's own
                    found[name] = digest(path.read_bytes(), 64) if is_rewritten else stamp(path)
        return found


def _is_standard(notebook: Path) -> bool:
    bundled = paths.BUNDLED / "notebooks" / notebook.name
    return notebook.stem in (*PIPELINE, QUESTIONS) and _code(notebook) == _code(bundled)


def _code(notebook: Path) -> list[tuple[str, list[str]]]:
    cells = json.loads(notebook.read_bytes())["cells"]
    return [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in cells]


def _software() -> Iterator[object]:
    """Python, what is installed, and the files of gbench and its worlds, which may be edited."""
    yield sys.executable, sys.version
    for folder in sys.path:
        yield from ((path, stamp(path)) for path in sorted(Path(folder).glob("*.dist-info")))
    for module in "gbench", *(type(world).__module__ for world in worlds.installed()):
        spec = find_spec(module.partition(".")[0])
        assert spec
        for place in map(Path, spec.submodule_search_locations or [str(spec.origin)]):
            files = sorted(_walk(place)) if place.is_dir() else [place]
            yield from ((path, stamp(path)) for path in files if path.suffix != ".pyc")


def _settings() -> Iterator[object]:
    """Those of the environment, and each matplotlibrc that could restyle the figures."""
    own = {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}
    yield own
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = Path.cwd(), config / "matplotlib", Path.home() / ".matplotlib"
    for place in *places, *(Path(own[name]) for name in sorted(own) if name.startswith("M")):
        yield [stamp(file) for file in (place, place / "matplotlibrc") if file.is_file()]


def _walk(top: Path) -> Iterator[Path]:
    """Its own folders may be links. Deeper links are not followed, since they may form a circle."""
    for entry in top.iterdir():
        below = (Path(folder, name) for folder, _, names in os.walk(entry) for name in names)
        yield from filter(os.path.isfile, [entry, *below])
