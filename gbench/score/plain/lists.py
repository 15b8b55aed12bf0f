"""Several rows, from the items of a list or from an enumeration in a sentence."""

import re

from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.prose import Said, choose, said_in
from gbench.score.plain.roles import Role
from gbench.score.plain.sentences import MASKS, Mention, Sentence, split
from gbench.score.plain.words import FILLERS

_SEPARATOR = re.compile(
    r"(?:[,;、] ?(?:and |then |while )?| and | & | then | > | → |\.? followed (?:\w+ )?by "
    r"|: (?=[^:]*$))"
    r"(?![^()]*\))"
)
_LEFT_OUT = re.compile(r"\b(?:exclud\w+|left out|just missed|narrowly|for reference|closest)\b")
_OUT_OF_ORDER = re.compile(r"\b(?:behind|after|trail\w+|respectively|no particular)\b")


def read_item(sentences: list[Sentence], expected: Expected) -> Shown:
    said = said_in(sentences, expected, in_list=True)
    row = {}
    for column in expected.columns:
        if column.kind == "text":
            cell = _name(said, column.name, expected)
        elif column.kind == "flag":
            words = re.findall(r"\b(?:yes|no|true|false)\b|[✅✓❌✗]", sentences[0].masked)
            cell = Cell(words[0], column.rows_of(words[0])) if len(words) == 1 else None
        else:
            cell = choose(said, column, expected)
        if cell:
            row[column.name] = cell
    text = " ".join(sentence.text for sentence in sentences).strip(" ,.;")
    key = expected.key
    if len(expected.columns) == 1 and (whole := key.rows_of(text)):
        return {key.name: Cell(text, whole)}
    return {key.name: Cell(text, frozenset())} | row


def _name(said: list[Said], name: str, expected: Expected) -> Cell | None:
    """An item is about what it names first. Only a further column may stand in its brackets."""
    column = next(column for column in expected.columns if column.name == name)
    names = [each for each in said if each.mention.kind == "text" and each.role < Role.CONTEXT]
    if len(expected.columns) == 1:
        names = [each for each in names if each.role is Role.CLAIM][:1]
    found = [(each.mention.text, rows) for each in names if (rows := each.mention.rows_in(column))]
    if not found:
        return None
    is_key = sum(other.kind == "text" for other in expected.columns) == 1
    return Cell(found[0][0], found[0][1].union(*(rows for _, rows in found[1:] if not is_key)))


def read_enumeration(sentences: list[Sentence], expected: Expected) -> list[Shown] | None:
    """The rows that running text lists. None if its words give another order than its own."""
    key, rows = expected.key, list[Shown]()
    for sentence in sentences:
        if _LEFT_OUT.search(sentence.masked):
            continue
        pieces = split(sentence, _SEPARATOR)
        named = [any(_names_row(m, piece, expected) for m in piece.mentions) for piece in pieces]
        if not any(named) and not (rows and _goes_on(sentence, expected)):
            continue
        if expected.golden.ordered and _OUT_OF_ORDER.search(sentence.masked):
            return None
        items: list[list[Sentence]] = []
        for piece, is_named in zip(pieces, named, strict=True):
            if is_named or _is_another(piece, bool(items), expected):
                items.append([piece])
            elif items:
                items[-1].append(piece)
        earlier = {row[key.name].rows for row in rows}
        denied = {
            each.mention.text
            for each in said_in([sentence], expected, in_list=True)
            if each.role >= Role.CONTEXT
        }
        read = [read_item(item, expected) for item in items]
        # A later sentence may fill in a row, or only remark on it.
        for row in read:
            cell = row[key.name]
            if cell.text in denied:
                continue
            same = [old for old in rows if cell.rows and old[key.name].rows == cell.rows]
            if cell.rows not in earlier or len(same) < len(cell.rows or ()) or not same:
                rows.append(row)
            else:
                same[0].update(row | same[0])
    return rows


def _names_row(mention: Mention, piece: Sentence, expected: Expected) -> bool:
    before = piece.masked[: mention.start]
    is_outside = before.count("(") <= before.count(")")
    return is_outside and mention.kind == expected.key.kind and bool(mention.rows_in(expected.key))


def _goes_on(sentence: Sentence, expected: Expected) -> bool:
    """Whether a sentence adds a row that the golden lacks, as "Paris also qualifies" does."""
    return bool(re.search(r"\b(?:also|too|as well|finally|lastly)\b", sentence.masked))


def _is_another(piece: Sentence, follows_one: bool, expected: Expected) -> bool:
    """Whether a piece of an enumeration is an item, though it names no row of the golden."""
    outside = re.sub(r"\([^()]*\)", "", piece.masked)
    words = re.findall(
        r"[§¤¶]+|[^\W\d]+", re.sub(r"(?:,? (?:and|then|while)|[,;.:]) *$", "", outside)
    )
    kinds = [
        mention.kind
        for mention in piece.mentions
        if piece.masked.count("(", 0, mention.start) <= piece.masked.count(")", 0, mention.start)
        and not any(
            mention.rows_in(c) for c in expected.columns if c.kind == mention.kind == "text"
        )
    ]
    if not words or piece.masked.rstrip().endswith(":"):
        return False
    if expected.key.kind in kinds:
        if words[0][0] == MASKS[expected.key.kind]:
            return True
        said = said_in([piece], expected, in_list=True)
        is_claimed = any(s.role is Role.CLAIM and s.mention.kind == expected.key.kind for s in said)
        return is_claimed and (
            follows_one or not re.match(r"\W*(?:in|for|from|based|of|\w+ing)\b", outside)
        )
    in_lower_case = expected.key.kind == "text" and not expected.key.values[0][:1].isupper()
    is_bare = (
        words[0] not in FILLERS and words[0].isalpha() and not words[0].endswith(("ing", "ly"))
    )
    return in_lower_case and follows_one and is_bare and len(words) <= 3
