"""One run as HTML, for a notebook and for the report's page."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from gbench import formats
from gbench.records import Call, Price, Run, Tool
from gbench.results.attempts import EARLIER_ROWS
from gbench.results.manifest import TaskRecord
from gbench.results.rulings import Rulings
from gbench.score import Score, score_run
from gbench.score.result import Explanation
from gbench.study.goldens import golden_for

_FAULTS_FIRST = ["wrong", "missing", "extra", "repeated", "tolerated", "right"]
REVISED = (
    "An edited scoring notebook gave this run its score. The notes and marks here are those of "
    "gbench's standard scorer."
)


@cache
def templates(*folders: Path) -> jinja2.Environment:
    """A run's templates and those in `folders`. Whatever they are given is escaped."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent / "templates", *folders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@dataclass(frozen=True, repr=False)
class RunView:
    """A run that displays itself: its turns, and its answer against the golden."""

    run: Run
    record: TaskRecord
    price: Price | None  # the study's latest; with none, the one that the run recorded
    row: Mapping[str, Any]  # of the table of runs, whose score may be an edited notebook's
    rulings: Rulings | None = None
    standard: Score | None = None  # gbench's own score, if it is at hand

    @property
    def score(self) -> Score | None:
        """The table's score, explained by gbench's own comparison with the golden."""
        if pd.isna(self.row["outcome"]):
            return None
        scorer = self.rulings.score_run if self.rulings else score_run
        standard = self.standard or scorer(self.record.task, self.record.golden, self.run)
        given = {name: self.row[name] for name in ("correctness", "outcome", "exact")}
        if given.items() <= standard.columns().items():
            return standard
        notes = [REVISED, *standard.explanation.notes]
        return replace(standard, **given, explanation=replace(standard.explanation, notes=notes))

    def __repr__(self) -> str:
        run = self.run
        return f"<run {run.run} of {run.key.model} on {run.task} under {run.condition}>"

    def _repr_html_(self) -> str:
        css = templates().get_template("run.css").render()
        return f"<style>{css}</style>{self.render(preformatted)}"

    def render(self, block: Callable[[str], Markup]) -> str:
        """`block` makes the element for each text that may be long."""
        run, score = self.run, self.score
        explanation = score.explanation if score else Explanation([])
        rows = explanation.answer + [row for row in explanation.golden if row.mark == "missing"]
        rows.sort(key=lambda row: _FAULTS_FIRST.index(row.mark))
        task = self.record.task
        golden = golden_for(run, task, self.record.golden)
        counts = map(self.row.get, ("unauthorized_rows", EARLIER_ROWS))
        unauthorized, earlier = (0 if pd.isna(count) else int(count or 0) for count in counts)
        template = templates().get_template("run.html")
        return template.render(
            run=run,
            price=self.price or run.price,
            score=score,
            prompt=run.conversation.prompt or task.prompt,
            notes=explanation.notes,
            rows=rows,
            columns=list(dict.fromkeys(chain(explanation.columns, *(row.cells for row in rows)))),
            goldens=[golden, *golden.alternatives],
            writes=task.is_write,
            unauthorized=unauthorized - earlier,
            earlier=earlier,
            marks=Counter(str(row.mark) for row in rows),
            turns=run.conversation.turns,
            tool_lists=[(len(tools), _defined(tools)) for tools in run.conversation.tool_lists],
            own_tools=_defined(run.client.tools) if run.client else "",
            block=block,
            arguments=_readable,
            behind=_listed,
            n=formats,
        )


def preformatted(text: str) -> Markup:
    return Markup("<pre>\n{}</pre>").format(text)  # HTML drops the first line break


def _defined(tools: list[Tool]) -> str:
    return "\n\n".join(f"{t.name}\n{t.description}\n{json.dumps(t.parameters)}" for t in tools)


def _listed(calls: list[Call]) -> str:
    sizes = (call.result or f"{call.full_chars:,} characters" for call in calls)
    return "\n".join(f"{c.name} {c.arguments}\n  {s}" for c, s in zip(calls, sizes, strict=True))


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
