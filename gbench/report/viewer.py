"""One run as HTML, for a notebook; and all of a study's runs, packed for the report's page."""

import base64
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from gbench import formats, stats
from gbench.records import Price, Run
from gbench.report.document import templates
from gbench.results.manifest import Manifest, TaskRecord
from gbench.results.store import read_run
from gbench.score import Score, score_run

if TYPE_CHECKING:
    from gbench.results.loaded import Results

MAX_PACKED_BYTES = 200_000_000  # a browser cannot be trusted with a much larger page
SHARED_FROM_CHARS = 400

# The list's columns, each with its heading and, for a number, how it is written.
_LISTED: dict[str, tuple[str, Callable[[Any], str] | None]] = {
    "model": ("Model", None),
    "effort": ("Effort", None),
    "task": ("Task", None),
    "condition": ("Condition", None),
    "outcome": ("Outcome", None),
    "exact": ("Exact", None),
    "run": ("Run", formats.count),
    "correctness": ("Correctness", formats.correctness),
    "total_tokens": ("Tokens", formats.count),
    "tool_calls": ("Calls", formats.count),
    "cost_usd": ("Cost", formats.dollars),
}


@dataclass(frozen=True, repr=False)
class RunView:
    """A run that displays itself: its turns, and its answer against the golden."""

    run: Run
    record: TaskRecord
    price: Price | None = None  # the study's latest; by default the one that the run recorded

    @property
    def score(self) -> Score | None:
        if not self.run.ending.scored:
            return None
        return score_run(self.record.task, self.record.golden, self.run)

    def __repr__(self) -> str:
        run = self.run
        return f"<run {run.run} of {run.model} on {run.task} under {run.condition}>"

    def _repr_html_(self) -> str:
        css = templates().get_template("run.css").render()
        return f"<style>{css}</style>{self.render(_pre)}"

    def render(self, block: Callable[[str], Markup]) -> str:
        """`block` makes the element for each text that may be long."""
        run, score = self.run, self.score
        rows = []
        if score:
            explanation = score.explanation
            rows = explanation.answer + [row for row in explanation.golden if row.mark == "missing"]
        template = templates().get_template("run.html")
        return template.render(
            run=run,
            price=self.price or run.price,
            score=score,
            rows=rows,
            marks=Counter(str(row.mark) for row in rows),
            turns=run.conversation.turns,
            tools="\n\n".join(
                f"{tool.name}\n{tool.description}\n{json.dumps(tool.parameters)}"
                for tool in run.conversation.tools
            ),
            block=block,
            arguments=_readable,
            n=formats,
        )


def viewer_html(results: "Results") -> Markup:
    """A list of runs with filters. Where there are run files, a click opens one."""
    table = stats.marked(results.table)
    table["outcome"] = table["outcome"].astype(object).mask(table["errored"], "error")
    table["exact"] = table["exact"].map({True: "yes", False: "no"})
    packs: list[str] = []
    if results.folder and results.manifest:
        paths = [results.folder / "runs" / Path(name).name for name in table["run_file"]]
        packs = _pack(paths, results.manifest)
    columns = [
        {
            "name": name,
            "heading": heading,
            "shown": [(write or str)(value) for value in table[name].tolist()],
            "order": table[name].fillna(-1).tolist() if write else None,
        }
        for name, (heading, write) in _LISTED.items()
    ]
    listed = {"columns": columns, "scripted": table["scripted"].tolist(), "packed": len(packs)}
    page = templates().get_template("viewer.html")
    return Markup(page.render(listed=listed, packs=packs, runs=len(table), n=formats))


def _pack(paths: list[Path], manifest: Manifest) -> list[str]:
    """Each run's HTML and the long texts first seen in it, deflated, as base64.

    Runs repeat each other's prompts, tool definitions and results. A text is stored once, and
    elements name it as `pack.index`; the page inflates only the packs of the run that is opened.
    """
    places: dict[bytes, str] = {}
    packs: list[str] = []
    texts: list[str] = []
    size = 0

    def shared(text: str) -> Markup:
        if len(text) < SHARED_FROM_CHARS:
            return _pre(text)
        digest = hashlib.sha256(text.encode(errors="replace")).digest()
        if digest not in places:
            places[digest] = f"{len(packs)}.{len(texts)}"
            texts.append(text)
        return Markup('<pre data-text="{}"></pre>').format(places[digest])

    for path in paths:
        run = read_run(path)
        model = manifest.models.get(run.model)
        html = RunView(run, manifest.tasks[run.task], model.price if model else None).render(shared)
        packed = zlib.compress(json.dumps({"html": html, "texts": texts}).encode(), level=5)
        packs.append(base64.b64encode(packed).decode())
        texts.clear()
        size += len(packs[-1])
        if size > MAX_PACKED_BYTES:
            break
    return packs


def _pre(text: str) -> Markup:
    return Markup("<pre>\n{}</pre>").format(text)  # HTML drops the first line break


def _readable(arguments: str) -> str:
    """A call's arguments one to a line, so that SQL shows its own line breaks."""
    try:
        given = json.loads(arguments).items()
    except (ValueError, AttributeError, RecursionError):
        return arguments
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in given
    )
