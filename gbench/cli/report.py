"""gbench report: analyse runs and write their report, or hold them against older ones."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from gbench import paths
from gbench.cli import pipeline
from gbench.errors import GbenchError

if TYPE_CHECKING:
    from gbench.report.replay_gate import ReplayGate
    from gbench.stats.gate import Gate

WORSE = 3  # 1 is a mistake in the input, and 2 in the command line


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def command(
    source: Annotated[
        str, Argument(help="A results folder, or the path or URL of a CSV or JSON Lines file.")
    ],
    out_dir: Annotated[
        Path | None, Option(help="By default the results folder, or results/<the file's name>.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The condition that the others are compared with.")
    ] = None,
    against: Annotated[
        str | None,
        Option(help="Older results. Writes nothing, and exits with 3 if SOURCE is shown worse."),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(help="With --against: the percentage by which cost may grow. For a replay, 2."),
    ] = None,
    form: Annotated[Format, Option("--format", help="What is printed.")] = Format.TEXT,
) -> None:
    """Analyse runs and write the report, or with --against check them for a regression."""
    if against is None:
        if tolerance is not None:
            raise GbenchError("--tolerance goes with --against")
        _print_report(_report(source, out_dir, baseline), form)
    elif out_dir or baseline:
        raise GbenchError(
            "--against compares each condition with its older self and writes nothing, "
            "so it takes no --baseline or --out-dir"
        )
    elif not 0 <= (tolerance or 0) <= 1_000:
        raise GbenchError("--tolerance is a percentage from 0 to 1000, such as 5")
    else:
        try:
            _gate(source, against, tolerance, form)
        except GbenchError as error:
            _print_refusal(error, form)
            raise


def _print_refusal(error: GbenchError, form: Format) -> None:
    """A pull request's comment is made of what is printed, so the reason goes there too."""
    from gbench.report.document import Paragraph
    from gbench.report.plain import to_markdown
    from gbench.study.secrets import redact

    verdict, why = "REFUSED: the two cannot be compared.", redact(str(error))
    if form is Format.JSON:
        print(json.dumps({"verdict": verdict, "worse": None, "checks": [], "notes": [why]}))
    elif form is Format.MARKDOWN:
        print(to_markdown(verdict, [Paragraph(why)]))


def _report(source: str, out_dir: Path | None, baseline: str | None) -> Path:
    from gbench import results
    from gbench.cli import notebooks
    from gbench.results import recording, sources

    with sources.located(source) as path:
        out_dir = (out_dir or sources.default_out_dir(source, path)).resolve()
        sources.check_out_dir(path, out_dir)
        # The notebooks get the download, so a key in the URL is saved in none of them.
        name = sources.label(source, path) if sources.is_url(source) else None
        if recording.is_replay(path) or (path.is_file() and _holds_replays(path)):
            from gbench.report.replayed import replay_report

            if baseline:
                raise GbenchError(
                    "a replay is compared with its recording, so it has no --baseline"
                )
            with pipeline.lock_folder(out_dir):
                replay_report(results.load(path, name), out_dir, pdf=True)
        else:
            given = {"source": path, "baseline": baseline, "name": name}
            pipeline.execute_all(notebooks.for_results(path, baseline), out_dir, given)
    return out_dir


def _holds_replays(file: Path) -> bool:
    from gbench import results
    from gbench.stats.cells import is_replay

    return b"replayed" in file.read_bytes() and is_replay(results.load(file).table)


def _print_report(out_dir: Path, form: Format) -> None:
    if form is Format.TEXT:
        pipeline.conclude(out_dir)
        return
    from gbench.report import advice
    from gbench.report.document import Paragraph, first_page
    from gbench.report.plain import to_markdown
    from gbench.report.replayed import SUMMARY
    from gbench.report.verdict import verdict

    page = first_page(out_dir)
    if form is Format.JSON:
        written = [path for name in ("headline.json", SUMMARY) for path in out_dir.glob(name)]
        figures = json.loads(max(written, key=lambda path: path.stat().st_mtime_ns).read_bytes())
        figures["advice"] = advice.as_records(page.advice)
        print(json.dumps({"verdict": verdict(out_dir)} | figures, indent=1, allow_nan=False))
    else:
        blocks = [Paragraph(page.subtitle), *page.blocks, *advice.as_list(page.advice)]
        print(to_markdown(page.title, blocks))


def _gate(new: str, old: str, tolerance: float | None, form: Format) -> None:
    from gbench.report.document import Paragraph
    from gbench.report.plain import to_markdown, to_text
    from gbench.results import recording

    if is_replay := recording.is_replay(new):
        from gbench.report import replay_gate

        if paths.typed(new) == paths.typed(old):
            raise GbenchError(f"{new} is being compared with itself")
        with recording.opened(old) as folder:
            limit = replay_gate.LIMIT if tolerance is None else tolerance / 100
            replayed = replay_gate.compare(paths.typed(new), folder, limit)
        found: Gate | ReplayGate = replayed
        verdict, blocks = replayed.verdict, replay_gate.blocks(replayed)
    else:
        from gbench.report import gate

        found = real = gate.compare(new, old, (tolerance or 0) / 100)
        verdict, blocks = gate.verdict(real), gate.blocks(real)
    if form is Format.JSON:
        checks = [check.model_dump(mode="json") for check in found.checks]
        said = {"verdict": verdict, "worse": found.worse, "replay": is_replay, "notes": found.notes}
        print(json.dumps(said | {"checks": checks}, indent=1, allow_nan=False))
    elif form is Format.MARKDOWN:
        print(to_markdown(verdict, blocks))
    else:
        print(to_text([*blocks, Paragraph(verdict)]))
    if found.worse:
        raise Exit(WORSE)
