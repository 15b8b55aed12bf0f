"""Which notebooks a command executes, and where they are found."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from gbench import paths, worlds
from gbench.cli.pipeline import parameters_of, start_kernel
from gbench.files import write_atomically
from gbench.messages import say
from gbench.results import sources
from gbench.results.manifest import Manifest
from gbench.results.store import read_manifest
from gbench.study.params import PIPELINE, Study

GOLDENS, COLLECT, SCORE, ANALYSIS, FIGURES = PIPELINE
QUESTIONS = "01_questions"


def for_study(study: Study, report: bool) -> list[Path]:
    """The study's notebooks. One whose metadata has `gbench.over` needs a task over that world."""
    names = list(study.notebooks)
    if COLLECT in names and SCORE not in names:  # it writes the tables that every study has
        names.insert(names.index(COLLECT) + 1, SCORE)
    if GOLDENS in names and QUESTIONS not in names and has_own_tasks(study):
        names.insert(names.index(GOLDENS) + 1, QUESTIONS)
    if COLLECT in names and not report:
        names = [name for name in names if name in (GOLDENS, QUESTIONS, COLLECT, SCORE)]
    over = {None, *sources_of(study)}
    found = [paths.find(name, "notebooks", ".ipynb", study.project) for name in names]
    return [path for path in found if _metadata(path).get("over") in over]


def sources_of(study: Study) -> set[str]:
    return {each.task.golden.over for each in study.listed()}


def has_own_tasks(study: Study) -> bool:
    """Whether it has a task that no world brought, and so no world's notebook derives."""
    brought = {(world.name, name) for world in worlds.installed() for name in world.default_tasks}
    return any((each.task.golden.over, each.task.name) not in brought for each in study.listed())


def remember(notebooks: Iterable[Path], out_dir: Path) -> None:
    """Note where a study's own notebooks are, for `gbench report`.

    The note goes in the user's cache. A results folder may be a stranger's, so a path in one
    could name any code.
    """
    own = {path.stem: str(path) for path in notebooks if path.parent != paths.BUNDLED / "notebooks"}
    if own or _note(out_dir).exists():
        write_atomically(_note(out_dir), json.dumps(own))


def for_results(source: Path, baseline: str | None) -> list[Path]:
    """The notebooks that report on a results folder or a CSV. It refuses an unknown baseline."""
    if source.is_dir():
        manifest = read_manifest(source)
        sources.choose_baseline(manifest.conditions, baseline, manifest)
        first, names = [SCORE], manifest.notebooks or _unrecorded(source, manifest)
    else:
        start_kernel()
        from gbench.results.loaded import load

        results = load(source)
        results.baseline(baseline)
        published = worlds.published_in(results.published_by)
        first, names = [], list(published.notebooks if published else ())

    remembered = json.loads(_note(source).read_bytes()) if _note(source).exists() else {}
    known = paths.by_name("notebooks", ".ipynb")
    known |= {name: Path(path) for name, path in remembered.items() if Path(path).is_file()}
    for name in names:
        if name not in known:
            say(f"The study's notebook {name!r} is left out: it is not in notebooks/ here.")
    reading = [name for name in names if name in known and "source" in parameters_of(known[name])]
    if set(reading) <= {SCORE, ANALYSIS}:
        reading = [ANALYSIS, FIGURES]
    return [known[name] for name in dict.fromkeys([*first, *reading])]


def _unrecorded(folder: Path, manifest: Manifest) -> Sequence[str]:
    """For a folder from gbench 0.1.0: the names of its executed notebooks, or a world's answer."""
    executed = sorted(path.stem for path in (folder / "notebooks").glob("*.ipynb"))
    if set(executed) - set(PIPELINE):
        return sorted(executed, key=lambda name: name not in PIPELINE)
    conditions = [record.endpoint for record in manifest.conditions.values()]
    return next(filter(None, (w.notebooks_for(conditions) for w in worlds.installed())), ())


def _note(folder: Path) -> Path:
    return paths.cache_for("notebooks", folder)


def _metadata(notebook: Path) -> dict[str, str]:
    found: dict[str, str] = json.loads(notebook.read_bytes()).get("metadata", {}).get("gbench", {})
    return found
