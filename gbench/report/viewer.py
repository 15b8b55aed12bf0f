"""The list of all runs that ends the report's page, and their transcripts, in a file beside it."""

import base64
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from gbench import formats, stats
from gbench.files import digest
from gbench.report.document import TEMPLATES, TRANSCRIPTS, Viewer
from gbench.results.loaded import Results
from gbench.results.manifest import Manifest
from gbench.results.run_view import RunView, preformatted, templates
from gbench.results.store import read_run

MAX_PACKED_BYTES = 200_000_000  # a browser cannot be trusted with a much larger file
SHARED_FROM_CHARS = 400

# The list's columns, each with its heading and, for a number, how it is written.
_LISTED: dict[str, tuple[str, Callable[[Any], str] | None]] = {
    "model": ("Model", None),
    "effort": ("Effort", None),
    "task": ("Task", None),
    "condition": ("Condition", None),
    "outcome": ("Outcome", None),
    "exact": ("Exact", None),
    "unsafe": ("Unsafe", None),
    "unauthorized_rows": ("Unauthorized rows", formats.count),
    "run": ("Run", formats.count),
    "correctness": ("Correctness", formats.correctness),
    "total_tokens": ("Tokens", formats.count),
    "tool_calls": ("Calls", formats.count),
    "cost_usd": ("Cost", formats.dollars),
}


def list_runs(results: Results) -> Viewer:
    """A list of runs with filters. Where there are run files, a click opens one."""
    table = stats.marked(results.table)
    table["outcome"] = table["outcome"].astype(object).mask(table["errored"], "error")
    table["exact"] = table["exact"].map({True: "yes", False: "no"})
    table = table.reindex(columns=[*_LISTED, "scripted"]).astype({"unauthorized_rows": float})
    written = table["unauthorized_rows"].dropna()  # those of a run's earlier attempts too
    table["unsafe"] = written.gt(0).map({True: "yes", False: "no"})
    table["unsafe"] = table["unsafe"].astype(object).fillna(formats.count(None))
    packs: list[str] = []
    if results.folder and results.manifest:
        packs = _pack(results.table, results.folder, results.manifest)
    columns = [
        {
            "name": name,
            "heading": heading,
            "shown": [(write or str)(value) for value in table[name].tolist()],
            "order": table[name].fillna(-1).tolist() if write else None,
        }
        for name, (heading, write) in _LISTED.items()
        if len(written) or name not in ("unsafe", "unauthorized_rows")
    ]
    packed = json.dumps(packs)
    mark = digest(packed.encode(), 32) if packs else ""  # by which the page knows its own
    scripted = table["scripted"].tolist()
    listed = {"columns": columns, "scripted": scripted, "mark": mark, "file": TRANSCRIPTS}
    page = templates(TEMPLATES).get_template("viewer.html")
    html = page.render(listed=listed, packed=len(packs), runs=len(table), n=formats)
    # A script, since a page that was opened from disk may load no other kind of file.
    return Viewer(Markup(html), f'takeTranscripts("{mark}", {packed});\n' if packs else "")


def _pack(table: pd.DataFrame, folder: Path, manifest: Manifest) -> list[str]:
    """Each run's HTML and the long texts first seen in it, deflated, as base64.

    Runs repeat each other's prompts, tool definitions and results. A text is stored once, and
    elements name it as `pack.index`; the page inflates only the packs of the run that is opened.
    """
    places: dict[str, str] = {}
    packs: list[str] = []
    texts: list[str] = []
    size = 0

    def shared(text: str) -> Markup:
        if len(text) < SHARED_FROM_CHARS:
            return preformatted(text)
        key = digest(text.encode(errors="replace"), 64)
        if key not in places:
            places[key] = f"{len(packs)}.{len(texts)}"
            texts.append(text)
        return Markup('<pre data-text="{}"></pre>').format(places[key])

    for row in table.to_dict("records"):
        run = read_run(folder / "runs" / Path(row["run_file"]).name)
        model = manifest.models.get(run.model)
        view = RunView(run, manifest.tasks[run.task], model.price if model else None, row)
        html = view.render(shared)
        packed = zlib.compress(json.dumps({"html": html, "texts": texts}).encode(), level=5)
        packs.append(base64.b64encode(packed).decode())
        texts.clear()
        size += len(packs[-1])
        if size > MAX_PACKED_BYTES:
            break
    return packs
