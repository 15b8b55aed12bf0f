"""Executing notebooks through papermill."""

import atexit
import logging
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench import cells, paths
from gbench.errors import GbenchError, MissingVariableError
from gbench.files import lock

if TYPE_CHECKING:
    from jupyter_client.manager import KernelManager

REPORT = "report.html"


def lock_folder(out_dir: Path) -> AbstractContextManager[None]:
    """Hold an output folder for one command, and refuse a second."""
    return lock(out_dir / ".command.lock")


@cache
def _kernel() -> "KernelManager":
    """One kernel for all of a command's notebooks, which then import their libraries once."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    # With no kernel folders it runs this very Python, whatever else is registered as python3.
    own_python = KernelSpecManager(kernel_dirs=[])
    kernel = KernelManager(
        kernel_spec_manager=own_python,
        transport_encryption="auto",
        client_class="jupyter_client.asynchronous.AsyncKernelClient",
    )
    # The kernel would report the interrupt that comes with every shutdown.
    quiet = ["--IPKernelApp.log_level=CRITICAL", "--HistoryManager.enabled=False"]
    kernel.start_kernel(extra_arguments=quiet)
    atexit.register(lambda: kernel.has_kernel and kernel.shutdown_kernel(now=True))
    return kernel


def _forget_variables(kernel: "KernelManager") -> None:
    client = kernel.blocking_client()
    client.start_channels()
    try:
        client.execute("get_ipython().reset(new_session=True)", silent=True, reply=True)
    finally:
        client.stop_channels()


def check(notebooks: Iterable[Path], out_dir: Path) -> None:
    """Called before the first is executed, so that nothing is spent on a study that cannot end."""
    for path in notebooks:
        cells.refuse_outdated(path.read_text("utf-8"), paths.shown(path))
        copy = out_dir / "notebooks" / path.name
        if copy.is_file() and copy.stat().st_size and b'"papermill"' not in copy.read_bytes():
            raise GbenchError(
                f"an executed copy would replace your {paths.shown(copy)}; pass another --out-dir"
            )


def parameters_of(notebook: Path) -> list[str]:
    _kernel()  # it is needed next, and starts while papermill is imported
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    return list(papermill.inspect_notebook(notebook))


def execute(source: Path, out_dir: Path, given: dict[str, Any]) -> None:
    """Run a notebook with those of the `given` parameters that it declares.

    The executed copy goes to `out_dir`/notebooks. What it writes to stderr reaches the terminal.
    """
    declared, kernel = parameters_of(source), _kernel()
    import papermill
    from nbclient.exceptions import DeadKernelError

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
            km=kernel,
        )
        _forget_variables(kernel)
    except DeadKernelError:
        raise GbenchError(
            f"the kernel of {source.stem} died; the same command goes on from here"
        ) from None
    except KeyboardInterrupt:
        logging.getLogger("asyncio").disabled = True  # nbclient's abandoned task would complain
        print("\nStopping. Ctrl-C again leaves at once.", file=sys.stderr)
        kernel.interrupt_kernel()
        _forget_variables(kernel)  # it answers once the runs in flight are saved
        kernel.shutdown_kernel()
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
    except papermill.PapermillExecutionError as error:
        if error.ename in (GbenchError.__name__, MissingVariableError.__name__):
            raise GbenchError(error.evalue) from None
        raise GbenchError(
            f"{error.ename}: {error.evalue}\nThe traceback is in {executed}"
        ) from None


def execute_all(notebooks: list[Path], out_dir: Path, given: dict[str, Any]) -> None:
    check(notebooks, out_dir)
    with lock_folder(out_dir):
        for notebook in notebooks:
            execute(notebook, out_dir, given)


def conclude(out_dir: Path, result: str = REPORT) -> None:
    """Print the report's verdict, and where the result is."""
    if result == REPORT:
        from gbench.report.verdict import verdict

        if text := verdict(out_dir):
            print(text)
    from gbench.report.unread import unread_in

    for line in unread_in(out_dir):
        print(line)
    path = out_dir / result if (out_dir / result).exists() else out_dir
    print(f"Written: {path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}")
