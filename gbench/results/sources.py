"""Where runs come from, and where their report may go. Light, so that a mistake is refused fast."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from gbench import paths, worlds
from gbench.errors import GbenchError
from gbench.results.manifest import MANIFEST, Manifest
from gbench.results.store import run_files
from gbench.stats.baseline import default_baseline

RUNS_CSV = "runs_raw.csv"
MAX_BYTES = 50_000_000


def is_url(source: str | Path) -> bool:
    return "://" in str(source)


def label(source: str | Path, path: Path) -> str:
    """A file's name, or a URL less its query, which may hold a key."""
    return str(source).split("?")[0].split("#")[0] if is_url(source) else path.name


@contextmanager
def located(source: str | Path) -> Iterator[Path]:
    """A results folder that has runs, or a file. A download lasts as long as the block."""
    if is_url(source):
        with tempfile.TemporaryDirectory() as folder:
            yield _download(str(source), Path(folder))
        return
    path = paths.typed(source, "source")
    if not path.exists():
        raise GbenchError(f"{source} does not exist; give a results folder or a file of runs")
    if path.is_dir() and not ((path / MANIFEST).is_file() and run_files(path)):
        if (path / RUNS_CSV).is_file():
            path /= RUNS_CSV
        elif (path / MANIFEST).is_file():
            raise GbenchError(f"{source} has no runs yet; collect some with gbench run")
        elif kinds := [kind for kind in worlds.study_kinds() if (path / f"{kind}.json").is_file()]:
            raise GbenchError(
                f"{source} holds a {kinds[0]} study, with no runs; gbench run writes its report"
            )
        else:
            raise GbenchError(f"{source} is not a results folder: no {MANIFEST} or {RUNS_CSV}")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise GbenchError(f"{source} is over the limit of {MAX_BYTES // 10**6} MB")
    yield path.resolve()


def _download(url: str, folder: Path) -> Path:
    from gbench.network import download  # slow to import, and a local file does not need it

    content = download(url, MAX_BYTES)
    name = PurePosixPath(urlsplit(url).path).name[-100:]
    path = folder / (name if name.strip(".") else RUNS_CSV)
    path.write_bytes(content)
    return path


def default_out_dir(source: str | Path, path: Path) -> Path:
    """The folder that was named, or for a file results/<its stem>."""
    if not is_url(source) and paths.typed(source).is_dir():
        return paths.typed(source)
    return paths.results_folder(path.stem)


def same_file(one: Path | None, other: Path) -> bool:
    return one is not None and one.exists() and other.exists() and one.samefile(other)


def check_out_dir(source: Path | None, out_dir: Path) -> None:
    """Refuse a folder in which the report would replace its source, or another study's report."""
    if out_dir.is_file():
        raise GbenchError(f"{out_dir} is a file; --out-dir takes a folder")
    if any(same_file(source, out_dir / name) for name in ("matrix.csv", "pairs.csv")):
        raise GbenchError(f"the report would overwrite {source}; pass another --out-dir")
    if (out_dir / MANIFEST).exists() and not any(
        same_file(source, own) for own in (out_dir, out_dir / RUNS_CSV)
    ):
        raise GbenchError(f"{out_dir} holds another study's results; pass another --out-dir")


def choose_baseline(
    conditions: Collection[str], given: str | None, manifest: Manifest | None
) -> tuple[str, str]:
    """One of `conditions`, which come by most tasks, and the rule. No rule looks at a score."""
    declared = manifest.baseline if manifest else None
    # `gbench run --condition` may have left the study's own baseline out.
    if given is not None and given not in conditions and given != declared:
        raise GbenchError(
            f"baseline '{given}' is not one of the conditions: {', '.join(sorted(conditions))}"
        )
    for name in given, declared:
        if name is not None and name in conditions:
            return name, "the study's" if name == declared else "as given"
    return default_baseline(conditions, manifest.conditions if manifest else ())
