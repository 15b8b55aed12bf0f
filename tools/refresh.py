"""Rewrite the committed notebook outputs, goldens, figures and report: `make refresh`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from gbench import paths
from gbench.cells import definitions

GBENCH = Path(sys.executable).with_name("gbench")


def execute_in_place(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    quiet = ["--IPKernelApp.log_level=CRITICAL"]
    here = {"metadata": {"path": Path.cwd() / "notebooks"}}
    NotebookClient(notebook, record_timing=False, resources=here, extra_arguments=quiet).execute()
    for cell in notebook.cells:
        if {"nbval-ignore-output", "nbval-skip"} & set(cell.metadata.get("tags", [])):
            # Progress bars differ each time, and what is installed differs by machine.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, path)


def keep(results: Path, name: str, files: list[str]) -> None:
    for folder in "figures", "report":
        shutil.rmtree(paths.BUNDLED / folder / name, ignore_errors=True)
    shutil.copytree(results / "figures", paths.BUNDLED / "figures" / name)
    (paths.BUNDLED / "report" / name).mkdir(parents=True)
    for file in files:
        shutil.copy(results / file, paths.BUNDLED / "report" / name)


def main() -> None:
    # The notebooks show where their results are, so they get a working folder like a user's.
    home = Path(os.environ.pop("GBENCH_RESULTS"))
    (home / "notebooks").mkdir()
    if folder := os.environ.get("GBENCH_PUBLISHED"):
        shutil.copy(Path(folder, "gateway_runs.csv"), home)
        shutil.copytree(Path(folder, "axi"), home / "axi")
        os.environ["GBENCH_PUBLISHED"] = str(home)
    os.chdir(home)
    for path in sorted((paths.BUNDLED / "notebooks").glob("*.ipynb")):
        print(path.name)
        execute_in_place(path)

    study = paths.results_folder("gateway")
    subprocess.run([GBENCH, "run"], check=True)
    shutil.copytree(study / "goldens", paths.BUNDLED / "goldens", dirs_exist_ok=True)
    keep(study, "gateway", ["report.pdf", "report.html", "transcripts.js", "headline.json"])

    subprocess.run([GBENCH, "run", "savers"], check=True)
    recorded = paths.results_folder("savers-recorded")
    keep(recorded, "savers", ["report.pdf", "report.html", "transcripts.js", "headline.json"])

    published = paths.results_folder("published")
    url = definitions("whitepaper", bundled=True).RUNS_URL
    source = home / "gateway_runs.csv" if folder else url
    subprocess.run([GBENCH, "report", source, "--out-dir", published], check=True)
    # Not the HTML page: it lists every run, and those rows are CData's.
    keep(published, "whitepaper", ["report.pdf", "headline.json"])


if __name__ == "__main__":
    main()
