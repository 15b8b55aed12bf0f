"""A replay held against its recording, run by run. Both took one path, so chance has no part."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from gbench import formats as n
from gbench.agents.replay.counting import count_run
from gbench.errors import GbenchError
from gbench.records import Run, RunKey
from gbench.report.document import Block, Bullets, Paragraph, Table
from gbench.results.manifest import IN_PROGRESS, Manifest, is_within
from gbench.results.recording import withheld_notes
from gbench.results.rulings import Rulings
from gbench.results.store import read_manifest, read_runs
from gbench.score.lost.missing import REGRADED

LIMIT = 0.02  # the least rise that fails
MOST_CAUSES = 3
MOST_ROWS = 20
CAUTION = (
    "This is a replay, and no model was called. It shows what the recorded calls cost now, and not "
    "how a model would react to a change. A tokenizer counts both sides; the cache is calculated."
)


class Cause(BaseModel):
    kind: str  # instructions, definition or results
    tool: str | None
    tokens: int  # added or saved, with all that is sent again counted again

    def __str__(self) -> str:
        size = f"{self.tokens:+,}".replace("-", "−")
        return f"the {self.kind}{f' of {self.tool}' if self.tool else ''} ({size} tokens)"


class Change(BaseModel):
    """The runs of a condition, or of one task under it, summed."""

    condition: str
    task: str | None = None
    runs: int = 0
    old_tokens: int = 0
    new_tokens: int = 0
    old_usd: float = 0.0
    new_usd: float = 0.0
    lost_successes: int = 0
    losses: list[str] = []  # without the data, since they go into reports and comments
    withheld: list[str] = Field([], exclude=True)
    causes: list[Cause] = []  # the largest rise first
    worse: bool = False

    @property
    def rises(self) -> tuple[float, float]:
        """In tokens, and in dollars."""
        sides = (self.new_tokens, self.old_tokens), (self.new_usd, self.old_usd)
        tokens, usd = (round(new / old - 1, 9) if old else 0.0 for new, old in sides)
        return tokens, usd


class ReplayGate(BaseModel):
    checks: list[Change]
    notes: list[str]
    limit: float
    scope: str = ""  # what it was narrowed to, if that left out recorded runs

    @property
    def worse(self) -> bool:
        return any(check.worse for check in self.checks)

    @property
    def verdict(self) -> str:
        return f"{self._finding()} {self.scope}".strip()

    def _finding(self) -> str:
        tasks = [check for check in self.checks if check.task]
        runs, bar = n.plural(sum(each.runs for each in tasks), "run"), f"{100 * self.limit:g}%"
        if not self.worse:
            return f"PASS: {runs} replayed, no success lost, and no rise of {bar} or more."
        lost = sum(each.lost_successes for each in tasks)
        dearer = sum(_is_dearer(each, self.limit) for each in tasks)
        said = [f"{lost:,} lost {'its' if lost == 1 else 'their'} success"] * bool(lost)
        said += [f"cost rose by {bar} or more on {dearer:,} of {len(tasks):,} tasks"] * bool(dearer)
        return f"FAIL: of {runs} replayed, {' and '.join(said)}."


def compare(new: Path, old: Path, limit: float = LIMIT) -> ReplayGate:
    """`old` is the recording that `new` replays, or another replay of that recording."""
    after, before = read_manifest(new), read_manifest(old)
    if after.unfinished == IN_PROGRESS:
        raise GbenchError("the replay was interrupted; run it again")
    recorded = {run.key: run for _, run in read_runs(old) if run.ending.scored}
    rulings, changes, broken, apart = Rulings(new), [], [], 0
    for _, run in read_runs(new):
        assert run.replay
        if not (was := recorded.pop(run.key, None)):
            apart += 1
        elif run.replay.of != (was.replay.of if was.replay else was.started):
            raise GbenchError("the new runs replay another recording than the old; replay that one")
        elif run.ending.scored:
            changes.append(_change(run, was, after, rulings))
        else:
            broken.append(run)
    notes = [f"Not in the old results: {n.plural(apart, 'replayed run')}."] * bool(apart)
    missed = [key for key in recorded if is_within(key, after.narrowed_to)]
    if missed:
        notes.append(f"Not replayed: {n.plural(len(missed), 'old run')}, of {_named(missed)}.")
    notes += after.notes_on_limits(before)
    notes += withheld_notes([tool for change in changes for tool in change.withheld])
    checks = summed(changes)
    for check in checks:
        check.worse = bool(check.lost_successes) or _is_dearer(check, limit)
    is_worse = any(check.worse for check in checks)
    if broken:
        fault = f"{n.plural(len(broken), 'replay')} broke, which could hide a regression"
        if not is_worse:
            raise GbenchError(f"{fault}: {broken[0].error}")
        notes.append(f"{fault}.")
    if not checks:
        raise GbenchError("the replay and the old results have no scored run in common")
    checked = {(check.task, check.condition) for check in checks}
    unchecked = [key for key in missed if (key.task, key.condition) not in checked]
    if unchecked and not is_worse:
        why = "".join(f" {note}." for note in after.not_replayed)
        raise GbenchError(
            f"the gate cannot pass, since it did not check {_named(unchecked)}.{why} "
            "Record again, or narrow the replay with --task or --condition"
        )
    scope = _scope(after.narrowed_to, len(recorded) - len(missed))
    return ReplayGate(checks=checks, notes=notes, limit=limit, scope=scope)


def _named(keys: list[RunKey]) -> str:
    tasks = defaultdict(set)
    for key in sorted(keys):
        tasks[key.condition].add(key.task)
    return n.some((f"{n.listing(sorted(own), 5)} under {name}" for name, own in tasks.items()), 3)


def _scope(narrowed_to: dict[str, list[str]], left_out: int) -> str:
    flags = " and ".join(f"--{what} to {n.listing(own, 5)}" for what, own in narrowed_to.items())
    said = f"It was narrowed by {flags}, which left {n.plural(left_out, 'recorded run')} unchecked."
    return said if left_out else ""


def _is_dearer(change: Change, limit: float) -> bool:
    return max(change.rises) >= limit and max(change.rises) > 0


def _change(run: Run, was: Run, manifest: Manifest, rulings: Rulings) -> Change:
    now, then = count_run(run, was), count_run(was.model_copy(update={"price": run.price}), was)
    record = manifest.tasks[run.task]
    ours, theirs = (rulings.score_run(record.task, record.golden, each) for each in (run, was))
    is_lost = ours.falls_short_of(theirs)
    why = (run.replay and run.replay.lost) or [f"{REGRADED} {ours.outcome}"]
    return Change(
        condition=run.condition,
        task=run.task,
        runs=1,
        old_tokens=then.parts.total(),
        new_tokens=now.parts.total(),
        old_usd=then.cost(run.price),
        new_usd=now.cost(run.price),
        lost_successes=is_lost,
        losses=why if is_lost else [],
        withheld=run.replay.withheld if run.replay else [],
        causes=as_causes(now.beyond(then)),
    )


def as_causes(changes: Iterable[tuple[str, str, int]]) -> list[Cause]:
    causes = [Cause(kind=kind, tool=tool or None, tokens=size) for kind, tool, size in changes]
    return sorted((each for each in causes if each.tokens), key=lambda each: -each.tokens)


def summed(runs: Iterable[Change]) -> list[Change]:
    """Each condition's runs, and then those of each of its tasks."""
    groups = defaultdict(list)
    for run in runs:
        for task in "", run.task:
            groups[run.condition, task].append(run)
    sums = "runs", "old_tokens", "new_tokens", "old_usd", "new_usd", "lost_successes"
    checks = []
    for (condition, task), own in sorted(groups.items()):
        parts = Counter[tuple[str, str]]()
        for cause in (cause for run in own for cause in run.causes):
            parts[cause.kind, cause.tool or ""] += cause.tokens
        checks.append(
            Change(
                condition=condition,
                task=task or None,
                **{name: sum(getattr(run, name) for run in own) for name in sums},
                losses=list(
                    dict.fromkeys(why.partition(": ")[0] for run in own for why in run.losses)
                ),
                causes=as_causes((*part, size) for part, size in parts.items()),
            )
        )
    return checks


def blocks(found: ReplayGate) -> list[Block]:
    return [*findings(found.checks, found.limit), *map(Paragraph, [*found.notes, CAUTION])]


def findings(checks: list[Change], limit: float = LIMIT) -> Iterator[Block]:
    """Every condition and the tasks that changed most; then what made the difference."""
    tasks = [each for each in checks if each.task and (each.causes or each.losses)]
    tasks.sort(key=lambda each: (not each.worse, not each.losses, -max(each.rises)))
    shown = [each for each in checks if not each.task or each in tasks[:MOST_ROWS]]
    columns = ["Condition", "Task", "Runs", "Old tokens", "New tokens", "Change", "In dollars", ""]
    rest = f"{n.plural(len(tasks) - MOST_ROWS, 'more task')} changed." if tasks[MOST_ROWS:] else ""
    yield Table(columns, [_row(each, limit) for each in shown], rest)
    said = []
    for whole in (each for each in shown if not each.task):
        # A rise in one task may be outweighed in its condition.
        failed = [each for each in shown if each.worse and each.condition == whole.condition]
        named = [cause for cause in whole.causes[:MOST_CAUSES] if cause.tokens > 0]
        for cause in (each.causes[0] for each in failed if each.causes and max(each.rises) > 0):
            named += [cause] * all((c.kind, c.tool) != (cause.kind, cause.tool) for c in named)
        saved = [cause for cause in whole.causes[::-1][:MOST_CAUSES] if cause.tokens < 0]
        for verb, causes in ("Dearer", named), ("Cheaper", saved):
            if causes:
                said.append(f"{verb} under {whole.condition}: {n.listing(map(str, causes))}.")
        for why in whole.losses[:MOST_ROWS]:
            own = (each for each in tasks if each.condition == whole.condition)
            where = n.listing((each.task or "" for each in own if why in each.losses), 5)
            said.append(f"Lost on {where} under {whole.condition}: {why}.")
    if said:
        yield Bullets(said)
    if any(each.losses for each in shown):
        yield Paragraph("The values and errors are under replay_loss, in the table of runs.")


def _percent(rise: float, limit: float) -> str:
    """With as many decimals as keep it from 0, and on its own side of the limit.

    >>> _percent(0.0196, 0.02), _percent(0.0204, 0.02), _percent(-0.0003, 0.02)
    ('+1.96%', '+2.0%', '−0.03%')
    """
    for places in range(1, 8):
        shown = round(rise, places + 2)
        if shown and (shown >= limit) == (rise >= limit):
            return f"{100 * shown:+.{places}f}%".replace("-", "−")
    return "0%"


def _row(check: Change, limit: float) -> list[str]:
    tokens, usd = (_percent(rise, limit) for rise in check.rises)
    state = ["WORSE"] * check.worse + [f"{check.lost_successes:,} lost"] * bool(
        check.lost_successes
    )
    sizes = map(n.count, (check.runs, check.old_tokens, check.new_tokens))
    changes = tokens, usd if check.old_usd else n.MISSING
    return [check.condition, check.task or "all", *sizes, *changes, ", ".join(state)]
