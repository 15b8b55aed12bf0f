"""Which of an answer's tables are the answer. The golden's values play no part in the choice."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gbench.records import Row
from gbench.score.answers.markdown import Table
from gbench.score.answers.schema import Key

_DRAFT = re.compile(
    r"\b(?:draft|preliminary|provisional|first (?:pass|attempt|try)|initial(?! \d))\b"
)
_FINAL = re.compile(
    r"\b(?:final(?! note| remark)|corrected|revised|updated|redone|disregard|ignore the)\b"
)
_LEFT_OUT = (
    r"(?:exclu(?:ded|sions?)|omitted|left (?:out|off)|ruled out"
    r"|(?<![a-z] )dropped|(?:were|was|i|we|rows) dropped|dropped (?:from the|because)"
    r"|filtered out|cut off(?! at| after)|(?:did not|didn't) (?:make|qualify|fit)"
    r"|not (?:included|shown|listed|counted|part of|in the(?! \w+ (?:band|range|tier)))"
    r"|for (?:reference(?! date)|context|comparison)|near miss\w*|just miss\w*"
    r"|(?:beyond|outside|past|below) the (?:top|cap|cut|limit)|(?:beyond|outside|past) the \d+)\b"
)
_ASIDE = re.compile(rf"\b{_LEFT_OUT}|\bwatch ?list\b")
_ASIDE_AT_ONCE = re.compile(rf"\W*(?:(?:but|and|so|just|all|they|these|are|were) )*{_LEFT_OUT}")
_CLAUSE_END = re.compile(r"[(;:,—]|\. | [-–] ")
_OTHER_ROWS = re.compile(r"\b(?:rest|others?|remain(?:ing|der)|more|further|ties)\b")
_POINTING = re.compile(r"\b(?:these|following|below|here)\b")
_SHOWN = re.compile(r"(?<!not )\bshow(?:n|ing)\b")


class AnswerRow(NamedTuple):
    key: Key
    cells: Row


@dataclass(eq=False)
class Candidate:
    """A table that lists rows of the kind asked for."""

    number: int
    table: Table
    headers: dict[str, str]  # by golden column
    rows: list[AnswerRow]

    def __post_init__(self) -> None:
        self.keys = {row.key for row in self.rows}
        self.intro = f"{self.table.title}\n{self.table.caption}".lower()


def choose(parts: list[Candidate], limit: int | None) -> tuple[list[Candidate], list[Candidate]]:
    """The tables that list the answer's rows, and those that add cells to these rows."""
    main: list[Candidate] = []
    supplements: list[Candidate] = []
    for part in parts:
        overlapped = [earlier for earlier in main if not part.keys.isdisjoint(earlier.keys)]
        again = sum(len(part.keys & earlier.keys) for earlier in overlapped)
        if not main or (_is_preamble(main[-1]) and again < len(part.keys)):
            main = [part]
        elif _is_final(part, main, again):
            main, supplements = [part], []
        elif _is_aside(part):
            supplements += [part] if again == len(part.keys) else []
        elif 2 * again < min(len(part.keys), sum(len(e.keys) for e in overlapped)) or not again:
            main.append(part)
        elif _replaces(part, overlapped, limit):
            main = [earlier for earlier in main if earlier not in overlapped] + [part]
        elif _size([part]) > _size(overlapped):
            main = [earlier for earlier in main if earlier not in overlapped] + [part]
            supplements += overlapped
        else:
            supplements.append(part)
    return main, supplements


def _size(parts: list[Candidate]) -> tuple[int, int]:
    return sum(len(part.keys) for part in parts), max(len(part.headers) for part in parts)


def _is_aside(part: Candidate) -> bool:
    """Whether its title sets the table aside. "Excluded" does; "the rest omitted" does not."""
    title = part.table.title.lower()
    if len(title) >= 160 or _SHOWN.search(title):
        return False
    first, *later = _CLAUSE_END.split(title)
    return any(map(_ASIDE.search, [first, *(c for c in later if not _OTHER_ROWS.search(c))]))


def _is_preamble(part: Candidate) -> bool:
    """Whether a first table is set aside. It seldom is, so its title must say so outright."""
    title = part.table.title.lower().strip("#*_ ")
    if not _is_aside(part) or (title.endswith(".") and not _POINTING.search(title)):
        return False
    first, *later = _CLAUSE_END.split(title)
    return bool(_ASIDE.search(first)) or any(map(_ASIDE_AT_ONCE.match, later))


def _is_final(part: Candidate, earlier: list[Candidate], again: int) -> bool:
    """Whether the text says that this table takes the place of all before it."""
    rows, _ = _size(earlier)
    says_final = _FINAL.search(part.table.lead.lower())
    after_draft = _DRAFT.search(earlier[0].intro)
    lacks_columns = any(other.headers.keys() - part.headers.keys() for other in earlier)
    if lacks_columns and not (says_final and after_draft):
        return False
    if again == len(part.keys) and 4 * again < rows and "final" not in part.intro:
        return False  # a few rows corrected, or picked out
    return bool((says_final and after_draft) or ((says_final or after_draft) and again))


def _replaces(part: Candidate, earlier: list[Candidate], limit: int | None) -> bool:
    """Whether a table that lists the same rows again is a new version, and not an excerpt."""
    if any(not other.headers.keys() <= part.headers.keys() for other in earlier):
        return False
    before = [row.key for other in earlier for row in other.rows]
    if len(part.keys) >= len(set(before)) or not part.keys <= set(before):
        return 2 * len(part.keys) >= min(len(before), limit or len(before))
    if limit and len(before) > limit >= len(part.rows) > limit / 2:
        return True
    leads = before[: len(part.rows)] == [row.key for row in part.rows]
    return not leads and 2 * len(part.keys) > len(before) and _size([part])[1] == _size(earlier)[1]
