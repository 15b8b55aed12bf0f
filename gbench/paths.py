"""Where bundled files are found, and where results go."""

import hashlib
import os
from pathlib import Path

from gbench.errors import GbenchError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent
DATA = BUNDLED / "data"
COMPARED = ".compare.yaml"  # in a results folder whose study `gbench compare` wrote there
# How --database reaches a notebook. As a parameter, its password would be in the executed copy.
DATABASE_VARIABLE = "GBENCH_DATABASE"


def working_folder() -> Path:
    """The current folder, or its parent for a kernel that JupyterLab started in notebooks/."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def typed(path: object, name: str = "a path") -> Path:
    """A path that a person gave, which leads to the same place from a terminal and a notebook.

    >>> typed("~/results") == (Path.home() / "results").resolve()
    True
    """
    if not isinstance(path, str | os.PathLike):
        raise GbenchError(f"{name} must be a path in quotes, not {path!r}")
    here = Path(path).expanduser()
    rooted = here if here.parts[:1] == ("..",) else working_folder() / here
    return (here if here.exists() and not rooted.exists() else rooted).resolve()


def shown(path: Path) -> str:
    """A path as it would be typed in the working folder."""
    home, path = working_folder().resolve(), Path(os.path.normpath(path))
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def results_folder(name: str, beside: Path | None = None) -> Path:
    """Where a study's results go. `beside` is the folder of its parameter file."""
    if beside and (beside / COMPARED).exists():
        return beside
    return (
        working_folder() / Path(os.environ.get("GBENCH_RESULTS") or "results").expanduser() / name
    )


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gbench"


def cache_for(purpose: str, folder: Path) -> Path:
    """A path in the user's cache that belongs to one results folder."""
    return cache_folder() / purpose / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]


def project_of(params: Path) -> Path:
    """The folder whose tasks/ and notebooks/ come before the bundled ones, for a parameter file."""
    return params.parent.parent if params.parent.name == "params" else params.parent


def _homes(folder: str, project: Path | None) -> list[Path]:
    home = project or working_folder()
    # The notebooks in a results folder are executed copies, and may be a stranger's.
    marks = [COMPARED] if project else [COMPARED, "study.json", "headline.json"]
    in_results = any((home / name).exists() for name in marks)
    own = [] if in_results and folder == "notebooks" else [home / folder]
    return [*own, BUNDLED / folder]


def by_name(folder: str, suffix: str, project: Path | None = None) -> dict[str, Path]:
    """The files in the project's `folder` and, for other names, in the bundled one."""
    files = (path for home in _homes(folder, project)[::-1] for path in home.glob(f"*{suffix}"))
    return {path.stem: path.resolve() for path in files}


def find(name: str | Path, folder: str, suffix: str, project: Path | None = None) -> Path:
    """A file by its path, or by its name in the project's `folder`, then the bundled one."""
    if (path := typed(name, folder)).is_file():
        return path
    for home in _homes(folder, project):
        if (path := home / f"{name}{suffix}").is_file():
            return path.resolve()
    known = ", ".join(sorted(by_name(folder, suffix, project)))
    raise GbenchError(f"{name} is neither a file nor one of the {folder}: {known}")
