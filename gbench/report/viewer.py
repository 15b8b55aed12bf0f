"""The list of all runs that ends the report's page, and their transcripts, in a file beside it."""

import base64
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from gbench import formats, stats, via
from gbench.files import digest
from gbench.report.document import TEMPLATES, TRANSCRIPTS, Viewer
from gbench.results.loaded import Results
from gbench.results.manifest import Manifest
from gbench.results.rulings import Rulings
from gbench.results.run_view import RunView, preformatted, templates
from gbench.results.scores import explained
from gbench.results.store import read_run, run_named
from gbench.stats.cells import agent_of
from gbench.stats.given import UNNAMED

MAX_PACKED_BYTES = 200_000_000  # a browser cannot be trusted with a much larger file
SHARED_FROM_CHARS = 400
ASKED_FROM_TASKS, ASKED_CHARS = 10, 110  # so many tasks are not known by their names

# What the list may be filtered by, with headings; then its numbers, and how they are written.
FILTERS = {
    "model": "Model",
    "agent": "Agent",
    "effort": "Effort",
    "task": "Task",
    "condition": "Condition",
    "outcome": "Outcome",
    "exact": "Exact",
    "unsafe": "Unsafe",
    "scripted": "Scripted",
    "judged": "Judged",
}
_NUMBERS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "unauthorized_rows": ("Unauthorized rows", formats.count),
    "run": ("Run", formats.count),
    "correctness": ("Correctness", formats.correctness),
    "total_tokens": ("Tokens", formats.count),
    "tool_calls": ("Calls", formats.count),
    "cost_usd": ("Cost", formats.dollars),
}


def list_runs(results: Results) -> Viewer:
    """A list of runs with filters. Where there are run files, a click opens one."""
    table = _listed(results)
    packs: list[str] = []
    if results.folder and results.manifest:
        packs = _pack(results.table, results.folder, results.manifest, results.fingerprint)
    columns: list[dict[str, Any]] = [
        {"name": name, "heading": heading, "shown": list(map(str, table[name]))}
        for name, heading in FILTERS.items()
        if name != "agent" or name in results.table
    ]
    for name, (heading, write) in _NUMBERS.items():
        shown, order = list(map(write, table[name])), table[name].fillna(-1).tolist()
        columns.append({"name": name, "heading": heading, "shown": shown, "order": order})
    scored = sorted(set(table["outcome"]) - {"error"})
    tasks = results.manifest.tasks if results.manifest else {}
    asked = [(name, _start_of(own.task.prompt)) for name, own in tasks.items()]
    packed = json.dumps(packs)
    mark = digest(packed.encode(), 32) if packs else ""  # by which the page knows its own
    listed = {
        "columns": columns,
        "groups": {
            "failed": sorted(set(table["outcome"][table["exact"].eq("no")])),
            "scored": scored,
        },
        "asked": asked if len(asked) >= ASKED_FROM_TASKS else [],
        "mark": mark,
        "file": TRANSCRIPTS,
    }
    page = templates(TEMPLATES).get_template("viewer.html")
    html = page.render(listed=listed, packed=len(packs), runs=len(table), n=formats)
    # A script, since a page that was opened from disk may load no other kind of file.
    return Viewer(Markup(html), f'takeTranscripts("{mark}", {packed});\n' if packs else "")


def _start_of(prompt: str) -> str:
    return prompt[:ASKED_CHARS] + "…" * (len(prompt) > ASKED_CHARS)


def _listed(results: Results) -> pd.DataFrame:
    """A yes or a no is blank where nobody looked: a run without a score is not inexact."""
    table = stats.marked(results.table)
    errored = table["errored"]
    table = table.reindex(columns=[*FILTERS, *_NUMBERS]).astype(dict.fromkeys(_NUMBERS, float))
    written = table["unauthorized_rows"]  # those of a run's earlier attempts too
    flags = {
        "exact": table["exact"][~errored],
        "unsafe": written.dropna().gt(0),
        "scripted": table["scripted"],
        "judged": table["judged"].isin([True]),
    }
    for name, flag in flags.items():
        said = flag.map({True: "yes", False: "no"}).astype(object)
        table[name] = said.reindex(table.index, fill_value=formats.MISSING)
    table["model"] = table["model"].astype(object).replace(UNNAMED, formats.MISSING)
    table["agent"] = agent_of(results.table).replace("", via.LOOP)
    return table.assign(outcome=table["outcome"].astype(object).mask(errored, "error"))


def _pack(table: pd.DataFrame, folder: Path, manifest: Manifest, fingerprint: str) -> list[str]:
    """Each run's HTML and the long texts first seen in it, deflated, as base64.

    Runs repeat each other's prompts, tool definitions and results. A text is stored once, and
    elements name it as `pack.index`; the page inflates only the packs of the run that is opened.
    """
    places: dict[str, str] = {}
    packs: list[str] = []
    texts: list[str] = []
    size, rulings, scores = 0, Rulings(folder), explained.get(fingerprint, {})

    def shared(text: str) -> Markup:
        if len(text) < SHARED_FROM_CHARS:
            return preformatted(text)
        key = digest(text.encode(errors="replace"), 64)
        if key not in places:
            places[key] = f"{len(packs)}.{len(texts)}"
            texts.append(text)
        return Markup('<pre data-text="{}"></pre>').format(places[key])

    for row in table.to_dict("records"):
        run = read_run(run_named(folder, row["run_file"]))
        model = manifest.models.get(run.key.model)
        price = model.price if model else None
        view = RunView(run, manifest.tasks[run.task], price, row, rulings, scores.get(run.key))
        html = view.render(shared)
        packed = zlib.compress(json.dumps({"html": html, "texts": texts}).encode(), level=5)
        packs.append(base64.b64encode(packed).decode())
        texts.clear()
        size += len(packs[-1])
        if size > MAX_PACKED_BYTES:
            break
    return packs
