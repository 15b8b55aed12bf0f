"""Opening a study's results in a notebook, and pointing to the files that it writes."""

import os
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from IPython.display import display

from gbench import paths
from gbench.cells import definitions
from gbench.formats import listing, plural
from gbench.results import loaded, sources
from gbench.results.loaded import Results
from gbench.results.scores import Revise


def open_results(
    source: str | Path | pd.DataFrame,
    out_dir: str | Path | None = None,
    name: str | None = None,
    revise: Revise | None = None,
) -> tuple[Results, Path]:
    """The runs in a results folder, a file or a DataFrame, and the folder to write to.

    A folder's runs have the scores that were last saved for them. If they have changed since, they
    are scored by the rule in 02_score; with `revise`, they are scored again by that.

    >>> results, folder = open_results("results/pilot")  # doctest: +SKIP
    Read results/pilot: 30 runs, 1 model, 3 tasks and 2 conditions.
    """
    out_dir = paths.typed(out_dir, "out_dir") if out_dir else None
    if isinstance(source, pd.DataFrame):
        found = loaded.load(source, name)
        folder, where = out_dir or paths.results_folder(found.name), "a DataFrame"
    else:
        saved_in = None if revise else out_dir or source
        found = loaded.load(source, name, revise or definitions("02_score").revise, saved_in)
        folder = out_dir or sources.default_out_dir(source, found.path)
        where = found.name if sources.is_url(source) else paths.shown(found.path)
    sources.check_out_dir(found.folder or found.file, folder)
    counts = [plural(found.table[key].nunique(), key) for key in ("model", "task", "condition")]
    print(f"Read {where}: {listing([plural(len(found.table), 'run'), *counts])}.")
    if found.unfinished:
        print(f"The study is unfinished: {found.unfinished}")
    if found.own_rule:
        print(found.own_rule)
    return found, folder


def link(*written: Path) -> None:
    """Show that these files were written, each as a link that opens it in JupyterLab.

    >>> link(folder / "report.html", folder / "report.pdf")  # doctest: +SKIP
    Written: results/pilot/report.html, results/pilot/report.pdf
    """
    names = {path: paths.shown(path) for path in written}
    anchors = [
        f'<a href="{quote(os.path.relpath(path))}">{escape(name)}</a>'
        for path, name in names.items()
    ]
    shown = {"text/plain": names.values(), "text/html": anchors}
    display({kind: f"Written: {', '.join(parts)}" for kind, parts in shown.items()}, raw=True)  # type: ignore[no-untyped-call]
