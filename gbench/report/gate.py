"""The gate: two sets of results that must be comparable, and what it prints."""

from dataclasses import replace
from pathlib import Path

from gbench import results
from gbench.errors import GbenchError
from gbench.formats import MISSING, listing, p_value, percent, plural
from gbench.report.document import Block, Paragraph, Table
from gbench.report.plain import MAX_ROWS, to_text
from gbench.results.manifest import Manifest
from gbench.stats.cells import is_replay
from gbench.stats.gate import Check, Gate, Status, gate


def compare(new: str | Path, old: str | Path, tolerance: float = 0.0) -> Gate:
    """Each is a results folder, or the path or URL of a file of runs."""
    after, before = results.load(new), results.load(old)
    if is_replay(after.table) or is_replay(before.table):
        raise GbenchError(
            "a replay's folder is held against its recording, or another replay of that, "
            "and never against other real runs or a CSV"
        )
    if (path := after.folder or after.file) and path == (before.folder or before.file):
        raise GbenchError(f"{new} is being compared with itself")
    if after.manifest and before.manifest:
        notes = _differences(after.manifest, before.manifest)
    else:
        notes = [
            "A file of runs does not record its data or prompts, so they are taken to be the same."
        ]
    tables = [after.table, before.table]
    if after.manifest and before.manifest and _repriced(after.manifest, before.manifest):
        notes.append("The two studies have different prices, so tokens are compared.")
        tables = [table.assign(cost_usd=None) for table in tables]
    found = gate(tables[0], tables[1], tolerance)
    return replace(found, notes=notes + found.notes)


def _differences(new: Manifest, old: Manifest) -> list[str]:
    """Other questions or data are refused. Other limits or agents may be the change under test."""
    differing = {
        "data": new.has_other_data(old),
        "reference date": new.reference_date != old.reference_date,
    }
    for name in sorted(new.tasks.keys() & old.tasks.keys()):
        ours, theirs = (_asked(manifest, name) for manifest in (new, old))
        differing[f"task {name}"] = ours != theirs
    if causes := [name for name, differs in differing.items() if differs]:
        raise GbenchError(
            f"the two studies differ in {causes[0]}, so a change would not be the gateway's; "
            "collect the old runs again"
        )
    notes = new.notes_on_limits(old)
    for name in sorted(new.agents.keys() & old.agents.keys()):
        now, then = new.agents[name], old.agents[name]
        if parts := [part for part in then | now if now.get(part) != then.get(part)]:
            notes.append(f"The agent {name} has another {listing(parts)}, which may be the cause.")
    return notes


def _repriced(new: Manifest, old: Manifest) -> bool:
    shared = new.models.keys() & old.models.keys()
    return any(new.models[name].price != old.models[name].price for name in shared)


def _asked(manifest: Manifest, name: str) -> tuple[object, ...]:
    record = manifest.tasks[name]
    return record.task.prompt, record.task.system, record.task.rubric, record.golden.content()


def describe(found: Gate) -> str:
    """A table of the checks, the notes, and last the verdict."""
    return to_text([*blocks(found), Paragraph(verdict(found))])


def blocks(found: Gate) -> list[Block]:
    # A scripted agent's unchanged cells would bury the rest.
    shown = [
        check
        for check in found.checks
        if check.status is not Status.NOT_WORSE or abs(check.change.estimate or 0) > 1e-9
    ]
    if shown[MAX_ROWS:]:
        shown.sort(key=lambda check: check.status is not Status.WORSE)
    unchanged = len(found.checks) - len(shown)
    notes = [f"Exactly as before: {plural(unchanged, 'check')}."] * bool(unchanged) + found.notes
    if any(c.status is Status.WORSE and _spans_zero(c) for c in shown):
        notes.append("p asks only if it is worse, so it can fail where the interval includes zero.")
    rows = list(map(_row, shown))
    table = Table(["", "measure", "change", "95% interval", "one-sided p", ""], rows)
    return [*([table] if shown else []), *map(Paragraph, notes)]


def verdict(found: Gate) -> str:
    worse = sum(check.status is Status.WORSE for check in found.checks)
    untested = sum(check.status is Status.UNTESTED for check in found.checks)
    made = plural(len(found.checks) - untested, "check")
    said = f"FAIL: worse in {worse} of {made}" if worse else f"PASS: {made}, none shown worse"
    absent = f"; not checked, for want of new runs: {listing(found.absent)}" if found.absent else ""
    return f"{said}{absent}."


def _spans_zero(check: Check) -> bool:
    return (check.change.low or 0) < 0 < (check.change.high or 0)


def _row(check: Check) -> tuple[str, ...]:
    def signed(share: float | None) -> str:
        text = ("+" if share and share > 1e-9 else "") + percent(share)
        return text.replace("%", " points") if check.measure == "exact" else text

    change = check.change
    interval = MISSING
    if change.low is not None:
        interval = f"{signed(change.low).removesuffix(' points')} to {signed(change.high)}"
    figures = signed(change.estimate), interval, p_value(check.p)
    return check.subject, check.measure, *figures, check.status.value
