"""Executing notebooks through papermill."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gbench import cells, disk, paths
from gbench.endings import Ending
from gbench.errors import GbenchError, MissingVariableError

REPORT = "report.html"


@contextmanager
def naming_full_disk(out_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if full := disk.explain(error, out_dir):
            raise GbenchError(f"{full}, and the same command goes on from here.") from None
        raise


@contextmanager
def lock_folder(out_dir: Path) -> Iterator[None]:
    """Hold an output folder for one command, and refuse a second."""
    from gbench.files import lock

    with naming_full_disk(out_dir), lock(out_dir / ".command.lock"):
        yield


def start_kernel() -> None:
    """It boots while the command goes on, and gets the environment as it is now."""
    from gbench.cli import kernel

    kernel.start()


def check(notebooks: Iterable[Path], out_dir: Path) -> None:
    """Called before the first is executed, so that nothing is spent on a study that cannot end."""
    from gbench.results.outdated import is_executed_copy

    for path in notebooks:
        cells.refuse_outdated(path.read_text("utf-8"), paths.shown(path))
        copy = out_dir / "notebooks" / path.name
        if copy.is_file() and copy.stat().st_size and not is_executed_copy(copy):
            raise GbenchError(
                f"an executed copy would replace your {paths.shown(copy)}; pass another --out-dir"
            )


def parameters_of(notebook: Path) -> list[str]:
    start_kernel()
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    return list(papermill.inspect_notebook(notebook))


def execute(source: Path, out_dir: Path, given: dict[str, Any]) -> None:
    """Run a notebook with those of the `given` parameters that it declares.

    The executed copy goes to `out_dir`/notebooks. What it writes to stderr reaches the terminal.
    """
    declared = parameters_of(source)
    import papermill
    from nbclient.exceptions import DeadKernelError

    from gbench.cli import kernel
    from gbench.results.outdated import drop_replaced

    executed = out_dir / "notebooks" / source.name
    executed.parent.mkdir(parents=True, exist_ok=True)
    parameters = {
        key: str(value) if isinstance(value, Path) else value
        for key, value in ({"out_dir": out_dir} | given).items()
        if key in declared and value is not None
    }
    try:
        papermill.execute_notebook(
            source,
            executed,
            parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            autosave_cell_every=0,
            stderr_file=sys.stderr,
            km=kernel.start(),
        )
        kernel.forget_variables()
        drop_replaced(out_dir)
    except DeadKernelError:
        raise GbenchError(
            f"the kernel of {source.stem} died; the same command goes on from here"
        ) from None
    except KeyboardInterrupt:
        logging.getLogger("asyncio").disabled = True  # nbclient's abandoned task would complain
        print("\nStopping. Ctrl-C again leaves at once.", file=sys.stderr)
        kernel.start().interrupt_kernel()
        kernel.forget_variables()  # it answers once the runs in flight are saved
        kernel.start().shutdown_kernel()
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
    except papermill.PapermillExecutionError as error:
        if error.ename in (GbenchError.__name__, MissingVariableError.__name__):
            raise GbenchError(error.evalue) from None
        if disk.SAYS_FULL.search(error.evalue):
            raise OSError(error.evalue) from None
        raise GbenchError(
            f"{error.ename}: {error.evalue}\nThe traceback is in {executed}"
        ) from None


def execute_all(notebooks: list[Path], out_dir: Path, given: dict[str, Any]) -> None:
    check(notebooks, out_dir)
    with lock_folder(out_dir):
        for notebook in notebooks:
            execute(notebook, out_dir, given)


def _count_timeouts(table: Path) -> None:
    """Such a run is scored, though the fault may be a server's."""
    if table.is_file() and Ending.TOOL_TIMEOUT.encode() in table.read_bytes():
        import pandas as pd

        runs = pd.read_csv(table, dtype=str, keep_default_na=False)
        late = runs.condition[runs.stop_reason == Ending.TOOL_TIMEOUT].value_counts(sort=False)
        if counts := ", ".join(f"{count:,} under {name}" for name, count in late.items()):
            print(f"Runs that ended when a tool call reached limits.tool_seconds: {counts}.")


def conclude(out_dir: Path, result: str = REPORT) -> None:
    """Print the report's verdict, and where the result is."""
    if result == REPORT:
        from gbench.report.verdict import verdict

        if text := verdict(out_dir):
            print(text)
    from gbench.report.unread import unread_in
    from gbench.results.outdated import OUTDATED

    for line in unread_in(out_dir):
        print(line)
    if (old := out_dir / OUTDATED / REPORT).exists():
        print(f"The earlier report no longer holds, and is now {paths.shown(old)}.")
    _count_timeouts(out_dir / "runs_raw.csv")
    path = out_dir / result if (out_dir / result).exists() else out_dir
    print(f"Written: {path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}")
