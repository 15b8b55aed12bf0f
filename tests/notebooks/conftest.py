"""A notebook open in a live kernel, as JupyterLab has it."""

import re
from dataclasses import dataclass

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from gbench import paths


@dataclass
class Shown:
    """What some cells displayed."""

    text: str = ""
    errors: tuple = ()  # each as the lines of its traceback


class LiveNotebook:
    def __init__(self, folder):
        self.kernel = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.kernel.start_kernel(cwd=folder, extra_arguments=["--HistoryManager.enabled=False"])
        self.client = self.kernel.client()
        self.client.start_channels()
        self.client.wait_for_ready()
        self.cells = []

    def open(self, name):
        """Another notebook, with no variables left from the last."""
        self.run("get_ipython().reset(new_session=True)", silent=True)
        cells = nbformat.read(paths.BUNDLED / f"notebooks/{name}.ipynb", 4).cells
        self.cells = [cell.source for cell in cells if cell.cell_type == "code"]
        return self

    def edit(self, old, new):
        [place] = [n for n, cell in enumerate(self.cells) if old in cell]
        self.cells[place] = self.cells[place].replace(old, new)
        return self

    def set(self, **parameters):
        for name, value in parameters.items():
            line = f"{name} = {value!r}"
            self.cells[0], found = re.subn(rf"(?m)^{name} = .*", line, self.cells[0])
            self.cells[0] += "" if found else f"\n{line}"
        return self

    def run(self, *cells, past_errors=False, silent=False):
        """Run All, or the given cells. JupyterLab can go on `past_errors` that come quickly."""
        shown = Shown()

        def keep(message):
            content = message["content"]
            shown.text += content.get("text") or "".join(map(str, content.get("data", {}).values()))
            if "traceback" in content:
                shown.errors += ("\n".join(content["traceback"]).splitlines(),)

        for cell in cells or self.cells:
            self.client.execute_interactive(
                cell, silent=silent, output_hook=keep, stop_on_error=False, timeout=300
            )
            if shown.errors and not past_errors:
                break
        return shown

    def close(self):
        self.client.stop_channels()
        self.kernel.shutdown_kernel(now=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder, which is also the user's home."""
    monkeypatch.delenv("GBENCH_RESULTS", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "notebooks").mkdir()
    return tmp_path


@pytest.fixture
def start_kernel(home):
    started = []

    def start():
        started.append(LiveNotebook(home / "notebooks"))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def live(start_kernel):
    return start_kernel()
