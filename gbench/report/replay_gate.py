"""A replay held against its recording, run by run. Both took one path, so chance has no part."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from gbench import formats as n
from gbench.agents.replay.counting import count_run
from gbench.errors import GbenchError
from gbench.records import Run
from gbench.report.document import Block, Bullets, Paragraph, Table
from gbench.results.manifest import IN_PROGRESS, Manifest
from gbench.results.recording import withheld_notes
from gbench.results.rulings import Rulings
from gbench.results.store import read_manifest, read_runs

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

    @property
    def worse(self) -> bool:
        return any(check.worse for check in self.checks)

    @property
    def verdict(self) -> str:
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
    if recorded:
        where = sorted({f"{key.task} under {key.condition}" for key in recorded})
        notes.append(f"Not replayed: {n.plural(len(recorded), 'old run')}, of {n.some(where, 3)}.")
    notes += after.notes_on_limits(before)
    notes += withheld_notes([tool for change in changes for tool in change.withheld])
    checks = summed(changes)
    for check in checks:
        check.worse = bool(check.lost_successes) or _is_dearer(check, limit)
    if broken:
        fault = f"{n.plural(len(broken), 'replay')} broke, which could hide a regression"
        if not any(check.worse for check in checks):
            raise GbenchError(f"{fault}: {broken[0].error}")
        notes.append(f"{fault}.")
    if not checks:
        raise GbenchError("the replay and the old results have no scored run in common")
    return ReplayGate(checks=checks, notes=notes, limit=limit)


def _is_dearer(change: Change, limit: float) -> bool:
    return max(change.rises) >= limit and max(change.rises) > 0


def _change(run: Run, was: Run, manifest: Manifest, rulings: Rulings) -> Change:
    now, then = count_run(run, was), count_run(was.model_copy(update={"price": run.price}), was)
    record = manifest.tasks[run.task]
    ours, theirs = (rulings.score_run(record.task, record.golden, each) for each in (run, was))
    is_lost = theirs.success > ours.success or theirs.exact > ours.exact
    why = (run.replay and run.replay.lost) or [f"what it writes is now graded {ours.outcome}"]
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
    return [*findings(found.checks), *map(Paragraph, [*found.notes, CAUTION])]


def findings(checks: list[Change]) -> Iterator[Block]:
    """Every condition and the tasks that changed most; then what made the difference."""
    tasks = [each for each in checks if each.task and (each.causes or each.losses)]
    tasks.sort(key=lambda each: (not each.worse, not each.losses, -max(each.rises)))
    shown = [each for each in checks if not each.task or each in tasks[:MOST_ROWS]]
    columns = ["Condition", "Task", "Runs", "Old tokens", "New tokens", "Change", "In dollars", ""]
    rest = f"{n.plural(len(tasks) - MOST_ROWS, 'more task')} changed." if tasks[MOST_ROWS:] else ""
    yield Table(columns, list(map(_row, shown)), rest)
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
        said += [f"Lost under {whole.condition}: {why}." for why in whole.losses[:MOST_ROWS]]
    if said:
        yield Bullets(said)
    if any(each.losses for each in shown):
        yield Paragraph("The values and errors are under replay_loss, in the table of runs.")


def _row(check: Change) -> list[str]:
    tokens, usd = (
        f"{100 * rise:+.{1 if abs(rise) > 5e-4 else 3}f}%".replace("-", "−") if rise else "0%"
        for rise in check.rises
    )
    state = ["WORSE"] * check.worse + [f"{check.lost_successes:,} lost"] * bool(
        check.lost_successes
    )
    sizes = map(n.count, (check.runs, check.old_tokens, check.new_tokens))
    changes = tokens, usd if check.old_usd else n.MISSING
    return [check.condition, check.task or "all", *sizes, *changes, ", ".join(state)]
