"""From what a study lists under `tasks:` to its tasks, each with a name that lasts."""

import glob
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gbench import paths
from gbench.errors import GbenchError
from gbench.files import digest
from gbench.formats import plural
from gbench.study.question_fields import NAMING, known_fields, task_keys
from gbench.study.question_files import READERS, read_entries
from gbench.study.tasks import Task, make_task, whole_file_task

NAME_WORDS, NAME_CHARS = 5, 32
_FILLERS = {"a", "an", "the", "of", "is", "are", "was", "were", "what", "which", "there", "all"}
_FILLERS |= {"do", "does", "did", "we", "me", "in", "for", "please", "give", "list", "show", "s"}


@dataclass
class Listed:
    task: Task
    file: Path

    def is_among(self, names: Collection[str] | None) -> bool:
        return names is None or self.task.name in names or self.file.stem in names


def list_tasks(entries: Sequence[str], params: Path) -> list[Listed]:
    """The tasks of a parameter file's entries. Every fault in their files is named at once."""
    files = dict.fromkeys(path for entry in entries for path in _files(entry, params))
    found: dict[Path, list[Listed]] = defaultdict(list)
    faults: dict[Path, list[str]] = {}
    for path in files:
        try:
            faults[path] = _read(path, found[path])
        except GbenchError as error:
            faults[path] = [str(error)]
    # A folder holds its tasks' goldens too.
    goldens = {each.task.golden.csv for own in found.values() for each in own}
    if lines := [line for path in files if path not in goldens for line in faults[path]]:
        count = [f"{plural(len(lines), 'fault')} in the tasks:"] if len(lines) > 1 else []
        raise GbenchError("\n  ".join([*count, *lines]))
    listed = [each for path in files if path not in goldens for each in found[path]]
    _tell_apart([each.task for each in listed])
    return listed


def _files(entry: str, params: Path) -> Iterator[Path]:
    path = params.parent / Path(entry).expanduser()
    if path.is_file():
        yield path.resolve()
    elif entry in paths.by_name("tasks", ".yaml", project := paths.project_of(params)) or not (
        path.is_dir() or glob.has_magic(entry)
    ):
        if path.suffix.lower() in READERS:
            raise GbenchError(f"tasks: there is no file {paths.shown(path)}")
        yield paths.find(entry, "tasks", ".yaml", project)
    else:
        pattern = "*" if path.is_dir() else str(Path(entry).expanduser())
        root = path if path.is_dir() else params.parent
        matches = [
            file.resolve()
            for name in sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
            if (file := root / name).suffix.lower() in READERS
            and not (file.name.startswith("~$") or file.is_dir() or file.resolve() == params)
        ]
        if not matches:
            raise GbenchError(
                f"tasks: {paths.shown(path)} has no task file and no file of questions"
            )
        yield from matches


def _read(path: Path, into: list[Listed]) -> list[str]:
    """Add a file's sound tasks, and return a line for each kind of fault in the others."""
    faults: dict[tuple[str, str], list[int]] = defaultdict(list)
    if not (entries := read_entries(path)):
        raise GbenchError(f"{path.name} holds no questions")
    for source, line, fields in entries:
        if line is None and isinstance(fields, dict):
            into.append(Listed(whole_file_task(fields, path), path))
            continue
        try:
            into.append(Listed(task := _question(fields, path), path))
            task.origin = f"{source}, line {line}"
        except GbenchError as error:
            faults[source, str(error)].append(line or 1)
    return [f"{source}, {_lines(at)}: {problem}" for (source, problem), at in faults.items()]


def _lines(numbers: list[int]) -> str:
    """
    >>> _lines([2, 5, 6, 7])
    'lines 2, 5-7'
    """
    held = set(numbers)
    starts, ends = (sorted(n for n in held if n + step not in held) for step in (-1, 1))
    spans = (f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
    return f"line{'s' * (len(held) > 1)} {', '.join(spans)}"


def _question(given: Any, path: Path) -> Task:
    if isinstance(given, GbenchError):
        raise given
    if not isinstance(given, dict):
        raise GbenchError("each entry must have a `question`, and an `answer` or `sql`")
    # In other formats, a field such as `system` or `rubric` is another program's.
    own = Task.known_keys() if path.suffix.lower() in (".yaml", ".yml") else []
    keys = task_keys(given, None if own and "golden" in given else own)
    task = make_task(keys | {"name": "unnamed"}, path)
    fields = known_fields(given)
    name, *ids = (_slug(str(fields.get(key, "")), "-_.")[:60].strip("-.") for key in NAMING)
    if not name and any(ids):
        name = f"{_slug(path.stem, '-_.')[:60]}-{ids[0] or ids[1]}".strip("-.")
    if not name:
        words = [w for w in _slug(task.prompt[:300].lower()).split("-") if w not in _FILLERS]
        start = "-".join(words[:NAME_WORDS])
        start = start if len(start) <= NAME_CHARS else start[: NAME_CHARS + 1].rpartition("-")[0]
        name = f"{start or 'question'}-{_mark(task)}"
    task.name = name
    return task


def _slug(text: str, keep: str = "") -> str:
    def is_kept(char: str) -> bool:
        return char in keep or char.isdecimal() or unicodedata.category(char)[0] in "LM"

    plain = unicodedata.normalize("NFKC", text)
    return "-".join("".join(c if is_kept(c) else " " for c in plain).split())


def _mark(task: Task) -> str:
    """Of what is asked, and not of the golden: a mended answer scores the same runs again."""
    return digest(" ".join([*task.prompt.split(), task.db or ""]).encode(), 6)


def _tell_apart(tasks: list[Task]) -> None:
    """Questions that share a name get their marks, and those that are asked twice a number."""
    counts = Counter(task.name.casefold() for task in tasks)  # some file systems ignore case
    seen: Counter[str] = Counter()
    for task in sorted(tasks, key=lambda task: bool(task.origin)):
        if task.origin and counts[task.name.casefold()] > 1:
            task.name = f"{task.name.removesuffix(mark := f'-{_mark(task)}')}{mark}"
        seen[name := task.name.casefold() if task.origin else task.name] += 1
        if seen[name] > 1:
            if not task.origin:
                raise GbenchError(f"the task {task.name} is listed twice")
            task.name += f"-{seen[name]}"
