"""Whether the figures that come with a label are true, as the 12 of `Renews in 12 days` must be."""

import re
from collections.abc import Iterator
from decimal import Decimal

from gbench.records import Row
from gbench.score.answers.fields import MAX_CELL_CHARS, Field
from gbench.score.answers.figures import Figure, find_figures, in_digits, stated_date
from gbench.score.answers.periods import find_days
from gbench.study.rubric import Fact, Label

ROUGHLY = Decimal("0.15")  # how far off a figure may be after "about"

_AT_MOST = re.compile(
    r"(?:[<≤]|\b(?:within|inside|under|below|next|up to|(?:less|fewer) than)|\d(?: ?[-–]| to))"
    r"(?: the| a)? ?\W?#|# ?\w* or (?:less|fewer|sooner)"
)
_AT_LEAST = re.compile(
    r"(?:[>≥]|\b(?:over|above|beyond|outside|exceed\w*|at least|(?:more|greater) than))"
    r"(?: the| a)? ?\W?#|#\+|# ?\w* or (?:more|above|higher)"
)
_OF_THE_RULE = re.compile(
    r"[<>≤≥+]|\b(?:threshold|limit|minimum|cut ?off|bar|mark|line|rule|trigger|criteri\w+|requir\w+"
    r"|needs?|short|under|below|over|above|least|than|or|exceed\w*|meets?|reach\w*|not)\b"
)
_DENIAL = re.compile(r"\b(?:no|not|never)\b|n't\b")
_ABOUT = re.compile(r"(?:[~≈]|\b(?:about|around|roughly|nearly|almost|approx\w*\.?)) ?\W?#")
_ALONE = re.compile(
    r"(?:[\W\d]|\b(?:only|just|about|in|within|open|away|out|left|remaining|overdue|ago)\b)*"
)
_OF_SOMETHING_ELSE = re.compile(r"\b(?:priority|sev\w*|score|last|past) #|# ?(?:points?|pts)\b")
_ANOTHER_DAY = re.compile(r"\b(?:as of|from|since|by|before|after|today|reference date)\W*$")


def misstated(text: str, field: Field, facts: dict[str, Fact], truth: Row) -> str | None:
    """The first of a row's facts that the cell gets wrong."""
    if not field.labels or field.labels.literal(text) or len(text) > MAX_CELL_CHARS:
        return None
    clauses = field.labels.clauses(text)
    for name, fact in facts.items():
        if not truth.get(name) or not any(fact.of in labels for _, labels in clauses):
            continue
        if day := stated_date(truth[name]):
            lower = text.lower()
            days = [d for d in find_days(lower) if not _ANOTHER_DAY.search(lower, 0, d.start)]
            if days and not any(shown.may_be(day) for shown in days):
                return name
        elif right := find_figures(truth[name]):
            claims = _claims(clauses, fact, field.column.labels[fact.of])
            if not _are_true(list(claims), abs(right[0].value)):
                return name
    return None


def _claims(
    clauses: list[tuple[str, set[str]]], fact: Fact, label: Label
) -> Iterator[tuple[Figure, str]]:
    """Each figure given for the fact, with its clause, in which it stands as #."""
    subject = ""
    for clause, labels in clauses:
        clause = in_digits(clause).replace("#", " ")
        if labels and fact.of not in labels:
            subject = ""
            continue
        subject = subject if not labels or (subject and not clause[:1].isalpha()) else clause
        figures = find_figures(clause)
        for figure in figures if subject else ():
            around = f"{clause[: figure.start]}#{clause[figure.end :]}"
            unit = _unit(figure, around)
            is_alone = len(figures) == 1 and _ALONE.fullmatch(around) and unit in ("", fact.unit)
            if not (is_alone or (labels and unit == fact.unit)):
                continue
            # "In 90 days" restates a rule that says "within", but "5 tickets" is a count.
            is_rule = figure.in_days == label.max or (
                figure.in_days == label.min and _OF_THE_RULE.search(f"{subject} {clause}")
            )
            if not (is_rule or _OF_SOMETHING_ELSE.search(around)):
                yield figure, around


def _unit(figure: Figure, around: str) -> str:
    if figure.unit:
        return "days" if figure.unit.isalpha() and figure.unit != "x" else figure.unit
    return "money" if re.search("[$€£¥] ?#", around) or figure.value >= 1_000 else ""


def _are_true(claims: list[tuple[Figure, str]], right: Decimal) -> bool:
    """Every bound holds, and one of the other figures, or their sum, is the fact as rounded."""
    gaps = []
    for figure, around in claims:
        gap = abs(figure.in_days) - right
        at_most, at_least = _AT_MOST.search(around), _AT_LEAST.search(around)
        if at_most or at_least:
            if gap and (gap > 0) != (bool(at_most) != bool(_DENIAL.search(around))):
                return False
        else:
            gaps.append(
                abs(gap) <= max(_slack(figure), ROUGHLY * right * bool(_ABOUT.search(around)))
            )
    return not gaps or any(gaps) or sum(figure.value for figure, _ in claims) == right


def _slack(figure: Figure) -> Decimal:
    """Half of the last digit's worth. The zeros of `480,000` are no digits, down from thousands."""
    step = Decimal(1).scaleb(int(figure.value.as_tuple().exponent))
    if figure.value >= 10_000 and not figure.value % 1_000:
        step = max(step, Decimal(1_000))
    return figure._replace(value=step).in_days / 2
