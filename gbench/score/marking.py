"""Marking rows against the golden's, for a table in an answer and for a written table."""

from collections.abc import Mapping

from gbench.records import Row
from gbench.score.answers.choice import AnswerRow
from gbench.score.answers.facts import misstated
from gbench.score.answers.fields import Field
from gbench.score.answers.schema import Key
from gbench.score.grading import Grading
from gbench.score.result import Explanation, Mark, MarkedRow, UnreadCell, Value, capped, counted
from gbench.study.rubric import Check

MAX_VERSIONS = 5  # of one cell among a row's repeats; with more, it counts as wrong


class Marking:
    """Each key counts once, and a cell is right only if it is right in every repeat."""

    def __init__(self, grading: Grading, rows: list[AnswerRow]) -> None:
        self.grading, self.rows = grading, rows
        self.copies: dict[Key, list[Row]] = {}
        for key, cells in rows:
            self.copies.setdefault(key, []).append(cells)
        known, golden = grading.schema.rows, set(grading.keys)
        self.matched = [key for key in self.copies if key in golden]
        self.tolerated = [key for key in self.copies if key in known and key not in golden]
        self.extra = [key for key in self.copies if key not in known]
        self.repeats = len(rows) - len(self.copies)
        self.unread: list[UnreadCell] = []
        # The shares are the published ones, which go by a cell's label and not by its figures.
        self._scored = {key: self._wrong_cells(key) for key in self.matched + self.tolerated}
        self.wrong = {key: self._false_figures(key) | own for key, own in self._scored.items()}

    def _false_figures(self, key: Key) -> Row:
        grading, wrong = self.grading, {}
        golden = grading.schema.rows[key]
        truth = golden | grading.golden.facts.get(grading.key_text(golden), {})
        for field in grading.schema.values:
            if facts := {
                n: f for n, f in grading.rubric.facts.items() if f.of in field.column.labels
            }:
                for cells in self.copies[key][:MAX_VERSIONS]:
                    if name := misstated(cells.get(field.name, ""), field, facts, truth):
                        wrong[field.name] = f"{golden[field.name]} ({name}: {truth[name]})".strip()
        return wrong

    def _wrong_cells(self, key: Key) -> Row:
        golden, copies = self.grading.schema.rows[key], self.copies[key]
        wrong = {}
        for field in self.grading.schema.values:
            right = golden[field.name]
            if len(copies) == 1 and copies[0].get(field.name) == right:
                continue
            if not right and field.column.skip_blank:
                continue
            texts = list(dict.fromkeys(cells.get(field.name, "") for cells in copies))
            if field.column.optional:
                texts = [text for text in texts if not field.is_blank(text)]
            if len(texts) > MAX_VERSIONS or not all(field.agrees(text, right) for text in texts):
                wrong[field.name] = right
                self._note_unread(golden, field, texts[:MAX_VERSIONS])
        return wrong

    def _note_unread(self, golden: Row, field: Field, texts: list[str]) -> None:
        for text in texts:
            if not field.is_blank(text) and field.read(text) is None:
                self.unread.append(UnreadCell(self.grading.key_text(golden), field.name, text))

    def shares(self, keys: list[Key]) -> dict[str, float | None]:
        """Each check's share of these rows; None where it applies to none of them."""
        return {name: self._share(check, keys) for name, check in self.grading.checks.items()}

    def _share(self, check: Check, keys: list[Key]) -> float | None:
        schema = self.grading.schema
        fields = [schema.fields[name] for name in check.columns]
        conditional = all(field.column.skip_blank for field in fields)
        if conditional:
            keys = [key for key in keys if any(schema.rows[key][f.name] for f in fields)]
        if check.where_shown:
            keys = [
                key
                for key in keys
                if not any(f.is_blank(self.copies[key][0].get(f.name, "")) for f in fields)
            ]
        if not keys:
            return None if conditional or check.where_shown or not schema.rows else 0.0
        return sum(self._scored[key].keys().isdisjoint(check.columns) for key in keys) / len(keys)

    def correctness(self, f1: float, shares: dict[str, float | None], credit: float = 1) -> float:
        """The weighted mean of set F1 and the checks that apply, from 0 to 100."""
        parts = [(f1, self.grading.set_weight)] + [
            (share * credit, self.grading.checks[name].weight)
            for name, share in shares.items()
            if share is not None
        ]
        mean = sum(part * weight for part, weight in parts) / sum(weight for _, weight in parts)
        return capped(100 * mean, mean == 1)

    def explain(self, notes: list[str], faults: list[str]) -> Explanation:
        grading, tolerated = self.grading, set(self.tolerated)
        answer, seen = [], set()
        for key, cells in self.rows:
            wrong = {} if key in seen else self.wrong.get(key, {})
            if key in seen:
                mark = Mark.REPEATED
            elif key not in self.wrong:
                mark = Mark.EXTRA
            elif key in tolerated:
                mark = Mark.TOLERATED
            else:
                mark = Mark.WRONG if wrong else Mark.RIGHT
            seen.add(key)
            answer.append(MarkedRow(mark, grading.key_text(cells), cells, wrong))

        golden, substitutes = [], len(tolerated)
        for key, row in zip(grading.keys, grading.golden.rows, strict=True):
            if key in self.wrong:
                mark = Mark.WRONG if self.wrong[key] else Mark.RIGHT
            elif key not in grading.required and substitutes:
                mark, substitutes = Mark.TOLERATED, substitutes - 1
            else:
                mark = Mark.MISSING
            golden.append(
                MarkedRow(mark, grading.key_text(row), dict(row), self.wrong.get(key, {}))
            )

        counts = {
            "Missing rows": sum(row.mark is Mark.MISSING for row in golden),
            "Extra rows": len(self.extra),
            "Repeated rows": self.repeats,
        }
        notes = notes + faults + counted(counts, self.wrong.values())
        return Explanation(notes, list(grading.golden.columns), golden, answer, self.unread)


def f1_score(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def rounded(measures: Mapping[str, float | None]) -> dict[str, Value]:
    return {name: None if value is None else round(value, 3) for name, value in measures.items()}
