"""starts.jsonl: which runs were started, and so which finished ones a stop has left no fair sample.

A stop cuts the long runs and spares the short ones. So a model's runs count only up to the first
wave that has a cut run, a wave being the matched sets that one command started at one moment.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel

from gbench.endings import INTERRUPTED
from gbench.files import Log
from gbench.records import Run, RunKey
from gbench.results import store
from gbench.results.manifest import IN_PROGRESS, MANIFEST

STARTS = "starts.jsonl"


class Event(BaseModel):
    command: str
    started: list[RunKey] = []  # a wave
    ended: list[RunKey] = []  # with a score or an error


class Starts:
    """Make one before reading the run files, since a command may be adding to them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._log = folder, Log(folder / STARTS, Event)
        self._command = uuid4().hex[:8]
        self._ended = {(event.command, key) for event in self._log.read() for key in event.ended}

    def begin(self) -> None:
        """Called before a command replaces the plan, which is all that gbench 0.1.0 recorded."""
        if not (self._folder / STARTS).exists():
            for event in [*self._guessed(), Event(command=self._command)]:
                self._log.add(event)

    def start(self, wave: list[RunKey]) -> None:
        self._log.add(Event(command=self._command, started=wave))

    def end(self, key: RunKey) -> None:
        self._log.add(Event(command=self._command, ended=[key]))

    def cut_and_held(self, scored: Collection[RunKey]) -> tuple[set[RunKey], set[RunKey]]:
        """The runs that were cut short or are still going, and the scored ones held back."""
        cut, held, stopped = set[RunKey](), set[RunKey](), set[tuple[str, str, str]]()
        for event in [*self._guessed(), *self._log.read()]:
            for key in event.started:
                ended = key in event.ended or (event.command, key) in self._ended
                if not ended and key not in scored:
                    cut.add(key)
                    stopped.add((event.command, key.model, key.effort))
            held |= {k for k in event.started if (event.command, k.model, k.effort) in stopped}
        return cut, held.intersection(scored)

    def repeated(self, scored: Collection[RunKey]) -> set[RunKey]:
        """The scored runs whose first attempt a stop cut short, if it spared any other run."""
        cut, spared = self.cut_and_held(scored=())[0], self._ended
        return cut.intersection(scored) if spared else set()

    def _guessed(self) -> list[Event]:
        """For a folder of gbench 0.1.0. If that was killed, any planned run may have started."""
        folder = self._folder
        if (folder / STARTS).exists() or not (folder / MANIFEST).exists():
            return []
        manifest, ended = store.read_manifest(folder), set[RunKey]()
        spans: dict[RunKey, tuple[datetime, datetime]] = {}
        for _, run in store.read_runs(folder):
            spans[run.key] = run.started, run.started + timedelta(0, run.connect_s + run.wall_s)
            if not was_cut(run):
                ended.add(run.key)
        keys = {*spans, *(manifest.planned if manifest.unfinished == IN_PROGRESS else ())}
        if keys == ended:
            return []
        place = {task: number for number, task in enumerate(manifest.tasks)}
        by_model = defaultdict(list)
        for key in sorted(keys, key=lambda key: (key.run, place[key.task])):
            by_model[key.model, key.effort].append(key)
        return [
            Event(command="0.1.0", started=wave, ended=sorted(ended.intersection(wave)))
            for own in by_model.values()
            for wave in _waves(own, spans)
        ]


def was_cut(run: Run) -> bool:
    """A run that was refused its first call was not cut for its length."""
    return run.ending.cut_short and (bool(run.conversation.turns) or run.error == INTERRUPTED)


def _waves(
    keys: Iterable[RunKey], spans: dict[RunKey, tuple[datetime, datetime]]
) -> Iterator[list[RunKey]]:
    """A set that began after a run of the wave had ended belongs to the next."""
    wave: list[RunKey] = []
    ends: list[datetime] = []
    for _, members in groupby(keys, key=lambda key: (key.task, key.run)):
        matched_set = list(members)
        known = [spans[key] for key in matched_set if key in spans]
        if known and ends and min(start for start, _ in known) > min(ends):
            yield wave
            wave, ends = [], []
        wave += matched_set
        ends += [end for _, end in known]
    yield wave
