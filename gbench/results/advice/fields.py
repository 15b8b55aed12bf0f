"""The fields of a tool's results that no run shows any sign of having used."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from gbench.formats import compact_json
from gbench.gateway.layers.write_guard.names import words
from gbench.records import Run
from gbench.results.advice.payloads import Payload, Record
from gbench.results.manifest import TaskRecord

LABEL_CHARS = 30  # a shorter value may be a label, by which rows were chosen
_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"[A-Za-z_][\w.-]{0,60}")  # any other key may itself be data
# A number, an amount, a date or a truth value: an answer may be computed from it, and not quote it.
_FIGURE = re.compile(r"(?i)\W{0,3}\d[\d\W]*(t[\d\W]+)?[^\d]{0,8}|\w+\W+\d\d?\W.*\d{4}.*|true|false")


class Fields:
    """It is shown each run, and keeps any field that one of them may have needed."""

    def __init__(self) -> None:
        self._seen = defaultdict[str, Counter[str]](Counter)  # rows, by tool and field
        self._kept = defaultdict[str, set[str]](set)
        self._labels = defaultdict[tuple[str, str], set[str]](set)

    def unquoted(self, tool: str) -> list[str]:
        """Nothing, if no field was used: then the result was of use in some other way."""
        seen, kept = self._seen[tool], self._kept[tool]
        outer = {name[: dot.start()] for name in seen for dot in re.finditer(r"\.", name)}
        left = seen.keys() - kept - outer
        return [name for name, rows in seen.items() if kept and rows > 1 and name in left]

    def add(self, run: Run, record: TaskRecord, results: Iterable[tuple[str, Payload]]) -> None:
        columns = defaultdict[tuple[str, str], list[tuple[str, Record]]](list)
        for tool, payload in results:
            rows = payload.records
            self._seen[tool].update(names := Counter(chain.from_iterable(rows)))
            for name in names.keys() - self._kept[tool]:
                columns[tool, name] += [(_text(row[name]), row) for row in rows if name in row]
        said = _Said(run, record) if columns else None
        for (tool, name), cells in columns.items():
            if said and (self._is_criterion(tool, name, cells) or said.uses(name, cells)):
                self._kept[tool].add(name)

    def _is_criterion(self, tool: str, name: str, cells: list[tuple[str, Record]]) -> bool:
        """Whether rows could have been counted, chosen, sorted or joined by it, without a trace."""
        values = [text for text, _ in cells if text]
        labels = self._labels[tool, name]
        labels.update(text for text in values if len(text) < LABEL_CHARS and "://" not in text)
        return (
            not _NAME.fullmatch(name)
            or len(labels) > 1
            or (bool(labels) and len(values) < len(cells))
            or any(isinstance(row[name], list) and row[name] for _, row in cells)
            or any(len(text) < 40 and _FIGURE.fullmatch(text) for text in values)
        )


class _Said:
    """All that a run was told and wrote, and the right answer."""

    def __init__(self, run: Run, record: TaskRecord) -> None:
        conversation, golden = run.conversation, record.golden
        texts = [conversation.prompt, record.task.golden.sql or "", *golden.columns]
        texts += [cell for row in golden.rows for cell in row.values()]
        texts += [turn.text for turn in conversation.turns] + [c.arguments for c in run.calls]
        self._text = " ".join(texts).casefold()
        self._words = set(_WORD.findall(self._text))
        self._rules = conversation.system.casefold()
        self._results = [call.result for call in run.calls]

    def uses(self, name: str, cells: list[tuple[str, Record]]) -> bool:
        own = name.rpartition(".")[2]
        stems = [word.removesuffix("s") for word in words(own)]
        if own.casefold() in self._rules or own.casefold() in self._words:
            return True
        if all(stem in self._words or f"{stem}s" in self._words for stem in stems):
            return True
        values = {text: row for text, row in cells if text}
        if any(text.casefold() in self._text for text in values):
            return True
        return self._is_key(cells) or any(self._quotes_part(name, values))

    def _is_key(self, cells: list[tuple[str, Record]]) -> bool:
        """Whether a value also stands in another field, as one does that joins two results."""
        times = Counter(text for text, _ in cells if text and " " not in text and "/" not in text)
        some = list(times.items())[:: len(times) // 5 + 1]
        return any(sum(result.count(text) for result in self._results) > n for text, n in some)

    def _quotes_part(self, name: str, values: dict[str, Record]) -> Iterator[bool]:
        """A word counts unless every value has it, or a field of the row that is quoted whole."""
        words = {text: self._words.intersection(_WORD.findall(text.casefold())) for text in values}
        common = set.intersection(*words.values()) if len(words) > 1 else set()
        for text, row in values.items():
            if own := {w for w in words[text] - common if len(w) > 3 or not w.isalpha()}:
                others = (_text(cell).casefold() for key, cell in row.items() if key != name)
                quoted = (_WORD.findall(cell) for cell in others if cell in self._text)
                yield bool(own.difference(chain.from_iterable(quoted)))


def _text(value: object) -> str:
    return (
        value if isinstance(value, str) else "" if value in (None, [], {}) else compact_json(value)
    )
