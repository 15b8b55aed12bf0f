"""A golden's columns. Each says which of its rows a shown value agrees with."""

import calendar
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from decimal import Decimal
from functools import cached_property

from gbench.score.answers.fields import MAX_CELL_CHARS
from gbench.score.answers.figures import Figure, find_figures, half_step, same_number, stated_number
from gbench.score.answers.words import bare_name, is_blank, normalized
from gbench.score.plain import units
from gbench.score.plain.dates import Moment, find_dates, whole_date
from gbench.score.plain.words import name_words, stems

Rows = frozenset[int]

_NO_VALUE = re.compile(
    r"\W*(?:none|null|nil|blank|empty|unknown|unassigned|tb[acd]|missing|present|ongoing"
    r"|not \w+(?: yet)?"
    r"|no \w+(?: \w+)?)\W*"
)
_TYPED_NUMBER = re.compile(
    r"(?P<rough>(?i:about|around|roughly|approx\w*\.?|ca\.?|[~≈]) ?)?(?:[A-Z]{3} )?"
    r"(?P<number>[-−+$€£¥₹]*\d[\d.,]*(?: ?(?:%|[KMB]\b|[mb]illion))?)"
    r"(?: ?(?:[$€£¥₹]|[A-Z]{3}|(?P<word>[a-z]+)(?: [a-z]+)?))?(?: \([^()]*\))?"
)
_QUANTITY = re.compile(r"~?[-−+]?[$€£¥₹]? ?-?(?!0\d)(?!\d{16})[\d.,]+(?:e[-+]?\d+)? ?(%|[a-z]+)?")
_REMARK = re.compile(r" *\([^()]*\)$| +[-–—] .*")
_YES = re.compile(r"\W*(?:(?:yes|y|true|t|1)\b|[✅✔☑✓])")
_NO = re.compile(r"\W*(?:(?:no|n(?!/a)|false|f|0)\b|[❌✘✖✗])")
_YES_OR_NO = re.compile(
    r"(?:^|[.?!,:] )(?:is|are|was|were|do|does|did|has|have|had|can|will)\b|\byes or no\b"
    r"|\bwhether\b"
)
_ABOUT = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|just (?:ov|und)er)|[~≈])\W*$"
)
_FALL = re.compile(
    r"\b(?:down|f[ae]ll\w*|drop\w*|decl\w+|decreas\w+|los[st]\w*|negative|shr[au]nk)\b"
)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:usd|eur|gbp|chf)) ?-?$")
_MONEY_AFTER = re.compile(r" ?(?:[$€£¥₹]|(?:usd|eur|gbp|chf|dollars|euros)\b)")
_MONTH = re.compile(
    r"(?i)(?!.*(?:per|this|last)_)(?:\w+_)?(?:month|mon?)(?:_?num(?:ber)?)?|.*'%m'.*"
)
_NEXT_WORD = re.compile(r"[ -]?([a-z]+)")
_PERCENT, _FRACTION, _COUNT = map(stems, ("percent", "fraction ratio share proportion", "count"))


class Number:
    """A figure, with what the words around it say of it."""

    def __init__(self, figure: Figure, text: str, header: str = "") -> None:
        before, after = text[max(figure.start - 40, 0) : figure.start], text[figure.end :][:40]
        word = figure.unit or ((found := _NEXT_WORD.match(after)) and found[1]) or ""
        self.value = figure.value
        self.scale = (
            units.scale_in_header(header) if figure.value.as_tuple()[2] != 3 else Decimal(1)
        )
        self.is_percent = word in ("%", "percent", "percentage", "pp") or "%" in header
        self.is_percent |= after.startswith(" per cent") or stems(header) >= _PERCENT
        self.is_money = bool(_MONEY_BEFORE.search(before) or _MONEY_AFTER.match(after))
        self.unit = units.unit_of("$" if self.is_money else word) or units.unit_in_name(header)
        # In `40 m` the letter may be metres or minutes, and not millions.
        self.may_be_unscaled = text[: figure.end].endswith("m") and not self.is_money
        self.is_rough = bool(_ABOUT.search(before))
        near = re.split(r"[,;:(]|\d", before)[-1] + " " + re.split(r"[,;:(\d]", after[:14])[0]
        self.is_fall = bool(_FALL.search(near))


class Column:
    """A column of text. Names agree in any letter case, and without accents if one alone fits."""

    kind = "text"

    def __init__(self, name: str, values: list[str], question: str) -> None:
        self.name, self.values, self.question = name, values, question.lower()
        self.stems = stems(name)
        self._exact: dict[str, set[int]] = defaultdict(set)
        for row, value in enumerate(values):
            self._exact[normalized(value)].add(row)
        # A label such as `adult` or `Monday` may be given in the plural.
        self._plural = "s" if all(v == v.lower() or v.endswith("day") for v in values) else ""
        self._seen: dict[tuple[str, str], Rows | None] = {}

    def rows_of(self, text: str, header: str = "") -> Rows | None:
        """The rows that a cell agrees with; None if it holds no one value of the column's kind."""
        if (text, header) not in self._seen:
            same = self._exact.get(normalized(text))
            found = frozenset(same) if same and self.kind == "text" else self._read(text, header)
            if not found and (is_blank(text) or _NO_VALUE.fullmatch(text.lower())):
                found = frozenset(self._exact.get("", ()))
            self._seen[text, header] = found
        return self._seen[text, header]

    def _read(self, text: str, header: str) -> Rows | None:
        short = _REMARK.sub("", text)
        turned, single = " ".join(reversed(short.split(","))), short.removesuffix(self._plural)
        for spelling in text, bare_name(text), short, turned, single:
            if len(fitting := self.names.get(name_words(spelling), [])) == 1:
                return frozenset(self._exact[fitting[0]])
        return frozenset()

    @cached_property
    def names(self) -> dict[tuple[str, ...], list[str]]:
        """The values, by their words. Two words may come in either order, as in `Q3 2024`."""
        found = defaultdict(list)
        for value in self._exact:
            if words := name_words(value):
                found[words].append(value)
        turned = {words[::-1]: same for words, same in found.items() if len(words) == 2}
        return turned | found


class Flags(Column):
    kind = "flag"

    def _read(self, text: str, header: str) -> Rows | None:
        if (said := flag_in(text)) is None:
            return None
        return frozenset(row for row, value in enumerate(self.values) if flag_in(value) is said)


class Numbers(Column):
    kind = "number"

    def __init__(self, name: str, values: list[str], question: str, tolerance: float | None):
        super().__init__(name, values, question)
        self.tolerance = tolerance
        typed = {
            row: Number(find_figures(value.lower())[0], value.lower())
            for row, value in enumerate(values)
            if value
        }
        self._sorted = sorted((number.value, row) for row, number in typed.items())
        first = next(iter(typed.values()))
        self.unit = first.unit or units.unit_in_name(name) or units.unit_asked(question)
        self.is_whole = all(value == value.to_integral_value() for value, _ in self._sorted)
        self.is_small = all(abs(value) <= 1 for value, _ in self._sorted)
        self.is_percent = first.is_percent or self.stems >= _PERCENT
        # Only a typed golden has such marks, and it is good to the digits shown.
        self.is_rounded = first.is_percent or first.is_rough or half_step(first.value) > 1
        self._reach = Decimal(
            str(tolerance or max(half_step(n) for n, _ in self._sorted) * self.is_rounded or 0.005)
        )
        self._may_be_in_m = name.lower().endswith("_m") or bool(
            self.unit and self.unit[0] != "money"
        )
        self.is_count = self.is_whole and not self.is_percent and not first.is_money
        self.is_count &= bool(_COUNT & self.stems)

    def _read(self, text: str, header: str) -> Rows | None:
        text = text.lower()
        if len(text) > MAX_CELL_CHARS:
            return None
        if self.stems & stems("quarter qtr"):
            text = re.sub(r"^q([1-4])\b.*", r"\1", text)
        if self.is_whole and self.is_small and (said := flag_in(text)) is not None:
            text = text if text[:1].isdigit() else str(int(said))
        figure = stated_number(text)
        return self.rows_of_number(Number(figure, text, header)) if figure else None

    def rows_of_number(self, number: Number) -> Rows:
        shown = number.value
        if number.is_fall and shown > 0 and (self._sorted[0][0] < 0 or "change" in self.question):
            shown = -shown
        if number.is_rough and abs(shown) >= 1_000 and len(shown.normalize().as_tuple()[1]) > 1:
            shown = shown.normalize()  # in "about 2,300" the zeros are not meant
        found: set[int] = set()
        for factor in self._factors(number):
            reach = max(half_step(shown) * factor, self._reach)
            start = bisect_left(self._sorted, (shown * factor - reach, -1))
            end = bisect_right(self._sorted, (shown * factor + reach, len(self.values)))
            found.update(
                row
                for right, row in self._sorted[start:end]
                if same_number(shown, right, self.tolerance, factor, self.is_rounded)
            )
        return frozenset(found)

    def _factors(self, number: Number) -> list[Decimal]:
        """What the shown number may be multiplied by, to be in the golden's unit."""
        one, hundred = Decimal(1), Decimal(100)
        if self.is_count and (number.is_percent or number.is_money):
            return []
        if not number.is_percent:
            share = [hundred] if self.is_percent and not self.is_small else []
            unscaled = [one.scaleb(-6)] if number.may_be_unscaled and self._may_be_in_m else []
            return [number.scale * units.conversion(number.unit, self.unit), *share, *unscaled]
        if self.is_percent:
            return [one, 1 / hundred] if self.is_small and not self.is_rounded else [one]
        asks_percent = stems(self.question) >= _PERCENT and not _FRACTION & self.stems
        return [1 / hundred] if self.is_small and not asks_percent else [one, 1 / hundred]


class Dates(Column):
    """A date agrees to the parts shown, which must reach down to the day, or a column's months."""

    kind = "date"

    def __init__(self, name: str, values: list[str], question: str) -> None:
        super().__init__(name, values, question)
        self._by_day: dict[tuple[int | None, ...], list[tuple[int, Moment]]] = defaultdict(list)
        spelt = enumerate(map(_month_name, values))
        moments = {row: moment for row, value in spelt if (moment := whole_date(value))}
        for row, moment in moments.items():
            for day in {moment.day, None}:
                self._by_day[moment.month, day].append((row, moment))
        years = {moment.year for moment in moments.values()}
        year_is_plain = len(years) == 1 and (len(moments) > 1 or str(*years) in question)
        firsts = all(moment.day == 1 and not moment.hour for moment in moments.values())
        of_months = firsts and (len(moments) > 1 or "month" in f"{name} {question}".lower())
        self._needed = [not year_is_plain, True, not of_months]

    def _read(self, text: str, header: str) -> Rows | None:
        text = _month_name(text) if _MONTH.fullmatch(self.name) else text
        found = [moment for moment, _, _ in find_dates(_REMARK.sub("", text[:MAX_CELL_CHARS]))]
        return self.rows_of_date(found[0]) if len(found) == 1 and found[0] else None

    def rows_of_date(self, shown: Moment) -> Rows:
        return frozenset(
            row
            for row, right in self._by_day.get(shown[1:3]) or self._by_day[shown.month, None]
            if all(a == b for a, b in zip(shown, right, strict=True) if None not in (a, b))
            and all(
                a is not None or b is None or not needed
                for a, b, needed in zip(shown, right, self._needed, strict=False)
            )
        )


def _month_name(text: str) -> str:
    return calendar.month_name[int(text)] if re.fullmatch(r"0?[1-9]|1[0-2]", text) else text


def flag_in(text: str) -> bool | None:
    text = text.lower()
    return True if _YES.match(text) else False if _NO.match(text) else None


def _is_quantity(text: str) -> bool:
    found = _QUANTITY.fullmatch(text)
    figures = find_figures(text) if found else []
    if not found or len(figures) != 1:
        return False
    return figures[0].end == len(text) or units.unit_of(found[1] or "") is not None


def as_meant(typed: str) -> str:
    """An answer that a person typed, without its extra words: `Yes, it is`, `7 bikes (two new)`."""
    if said := re.match(r"(?i)(yes|no)(?:[.!]?$|[,.;:] | [-–—(])", typed):
        return said[1]
    found = _TYPED_NUMBER.fullmatch(typed)
    if not found or not _is_quantity(found["number"].lower()):
        return typed
    unit = found["word"] if units.unit_of(found["word"] or "") else ""
    return f"{'~' * bool(found['rough'])}{found['number']} {unit}".strip()


def make_column(
    name: str, values: list[str], question: str, kind: str | None, tolerance: float | None
) -> Column:
    """The column that suits the values, unless `kind` calls them text."""
    filled = {value.lower() for value in values if value}
    if not filled or kind == "text":
        return Column(name, values, question)
    is_asked = len(values) == 1 and _YES_OR_NO.search(question.lower()) and "how " not in question
    is_code = len(values) == 1 and values[0] in ("NO", "N", "Y") and not is_asked
    if (filled <= {"yes", "no", "true", "false", "y", "n"} and not is_code) or (
        is_asked and filled <= {*"01tf"}
    ):
        return Flags(name, values, question)
    if _MONTH.fullmatch(name) and all(_month_name(value) != value for value in filled):
        return Dates(name, values, question)
    if all(map(_is_quantity, filled)):
        return Numbers(name, values, question, tolerance)
    if all(whole_date(value) for value in set(values) if value):
        return Dates(name, values, question)
    return Column(name, values, question)
