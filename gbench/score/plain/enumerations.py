"""Several rows, from the items of a list or from an enumeration in a sentence."""

import re
from dataclasses import replace

from gbench.score.plain.columns import Column
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.mentions import Said, is_in_golden, said_in
from gbench.score.plain.prose import read_cell
from gbench.score.plain.roles import Role
from gbench.score.plain.sentences import MASKS, Sentence, split
from gbench.score.plain.words import FILLERS, stems

_SEPARATOR = re.compile(
    r"(?:[,;、] ?(?:and |then |while )?| (?:and|&|then|[<>→|]) |\.? followed (?:\w+ )?by "
    r"|: (?=[^:]*$))(?![^()]*\))"
)
_CONCLUDING = re.compile(r"(?:, |— ?)(?:so|leaving|which leaves)\b")
_LEFT_OUT = re.compile(
    r"\b(?:exclud\w+|left out|just missed|narrowly|for reference|closest)\b"
    r"|(?:\bnot|n't) (?:qualify|count|make|on the list)"
)
_OUT_OF_ORDER = re.compile(r"\b(?:behind|after(?! that)|trail\w+|no particular)\b")
_LABELLED = re.compile(r"(?<![\w ])([\w ]{1,60}): ([^;()]+?)(?=, |[;()]|$)")
_SERIES = re.compile(r"^§+(?:,| and) §|(?:\bare|\bwere|:) (?:[^ ]+ ){1,6}and (?:[^ ]++ ?){1,3}$")
_CONTRAST = re.compile(r", (?:while|whereas|although) ")
_PLACES = ["second", "third", "fourth", "fifth"]
_ALSO = re.compile(
    r"\b(?:also|too|as well|finally|lastly|so (?:is|did|does|has)"
    r"|the other\w* (?:\w+ )?(?:is|are))\b"
)


def read_item(sentences: list[Sentence], expected: Expected) -> Shown:
    said = said_in(sentences, expected, in_list=True)
    row = {}
    for column in expected.columns:
        if column.kind == "text" or (len(expected.columns) == 1 and column.kind != "flag"):
            cell = _name(said, column, expected)
        elif column.kind == "flag":
            words = re.findall(r"\b(?:yes|no|true|false)\b|[✅✓❌✗]", sentences[0].masked)
            cell = Cell(words[0], column.rows_of(words[0])) if len(words) == 1 else None
        else:
            cell = read_cell(said, column, expected)
        if cell:
            row[column.name] = cell
    text = " ".join(sentence.text for sentence in sentences).strip(" ,.;")
    for label, value in _LABELLED.findall(text):  # it holds no value of its column's kind
        for column in expected.columns:
            if column.name not in row and column.stems and column.stems <= stems(label):
                row[column.name] = Cell(value, column.rows_of(value))
    key = expected.key
    if len(expected.columns) == 1 and (whole := key.rows_of(text)):
        return {key.name: Cell(text, whole)}
    opening = re.split(r": | [-–—(]", text)[0]  # it may say that the key is blank
    return {key.name: Cell(text, key.rows_of(opening) or frozenset())} | row


def _name(said: list[Said], column: Column, expected: Expected) -> Cell | None:
    """An item is about what it names first. Only a further column may stand in its brackets."""
    names = [each for each in said if each.mention.kind == column.kind and each.role < Role.CONTEXT]
    if len(expected.columns) == 1:
        names = [each for each in names if not each.sentence.in_brackets(each.mention)][:1]
    found = [
        each.mention
        for each in names
        if each.mention.rows_in(column) and not expected.is_for_another(column, each.label)
    ]
    # Columns that share their names, as "from" and "to" do, take them in order.
    earlier = [c for c in expected.columns[: expected.columns.index(column)] if c.kind == "text"]
    turn = sum(any(mention.rows_in(other) for mention in found[:1]) for other in earlier)
    mention = found[min(turn, len(found) - 1)] if found else None
    return Cell(mention.text, mention.rows_in(column)) if mention else None


def read_enumeration(sentences: list[Sentence], expected: Expected) -> list[Shown]:
    """The rows that running text lists. There are none if its words give another order."""
    key, rows = expected.key.name, list[Shown]()
    # With no values or places to confirm it, a later sentence may name a row for any reason.
    goes_on = len(expected.columns) > 1 or expected.golden.ordered
    for whole in sentences:
        parts = split(whole, _CONCLUDING)
        sentence = next((part for part in reversed(parts) if _named(part, expected) > 1), whole)
        if not rows and not _named(sentence, expected) and _lists_others(sentence, expected):
            return []
        sentence = sentence if goes_on else split(sentence, _CONTRAST)[0]
        is_more = rows and _ALSO.search(sentence.masked) and " but " not in sentence.masked
        is_listing = _named(sentence, expected) and (goes_on or not rows)
        if _LEFT_OUT.search(sentence.masked) or not (is_listing or is_more):
            continue
        if expected.golden.ordered and _OUT_OF_ORDER.search(sentence.masked):
            return []
        said = said_in([sentence], expected, in_list=True)
        denied = {each.mention.text for each in said if each.role >= Role.CONTEXT}
        earlier = list(rows)
        for item in _items(sentence, expected):
            row = read_item(item, expected)
            # A later sentence may fill in a row, or only remark on it.
            same = [old for old in earlier if old[key].rows == row[key].rows]
            if same and len(same) == len(row[key].rows or ()):
                same[0].update(row | same[0])
            elif not any(row[key].text.startswith(text) for text in denied):
                rows.append(row)
                places = [
                    _PLACES.index(w) + 2
                    for w in re.findall("[a-z]+", item[0].masked)
                    if w in _PLACES
                ]
                if expected.golden.ordered and places not in ([], [len(rows)]):
                    return []
    return rows


def _lists_others(sentence: Sentence, expected: Expected) -> bool:
    return bool(_SERIES.search(sentence.masked)) and expected.echo(sentence.text) >= 0.6


def _items(sentence: Sentence, expected: Expected) -> list[list[Sentence]]:
    if "respectively" in sentence.masked:
        return _paired(sentence, expected)
    items: list[list[Sentence]] = []
    for piece in split(sentence, _SEPARATOR):
        is_alike = bool(items) and piece.shape == items[-1][0].shape != "§"
        if is_alike or _named(piece, expected) or _is_another(piece, bool(items), expected):
            items.append([piece])
        elif items and not re.search(r"\ba total\b", piece.masked):
            items[-1].append(piece)
    return items


def _paired(sentence: Sentence, expected: Expected) -> list[list[Sentence]]:
    """In "A and B had 1 and 2 respectively", each name with its value."""
    listed = [m for m in sentence.mentions if m.start < sentence.masked.index("respectively")]
    keys = [m for m in listed if m.kind == expected.key.kind]
    values = [m for m in listed if m.kind != expected.key.kind][-len(keys) :]
    pairs = zip(keys, values, strict=False)
    return [[replace(sentence, mentions=list(pair))] for pair in pairs]


def _named(piece: Sentence, expected: Expected) -> int:
    """How many of the golden's rows the words name. An id may come before a name in brackets."""
    naming = [expected.key, *(expected.columns[:1] if "(" in piece.masked else ())]
    return sum(
        any(m.kind == column.kind and m.rows_in(column) for column in naming)
        for m in piece.mentions
        if not piece.in_brackets(m)
    )


def _is_another(piece: Sentence, follows_one: bool, expected: Expected) -> bool:
    """Whether a piece of an enumeration is an item, though it names no row of the golden."""
    key, outside = expected.key, re.sub(r"\([^()]*\)", "", piece.masked)
    words = re.findall(r"[§¤¶]+|[^\W\d]+", re.sub(r",? (?:and|then|while) *$", "", outside))
    if not words or outside.rstrip().endswith(":"):
        return False
    others = [
        each
        for each in said_in([piece], expected, in_list=True)
        if each.mention.kind == key.kind
        and not piece.in_brackets(each.mention)
        and not (key.kind == "text" and is_in_golden(each.mention, expected))
    ]
    if others:
        introduces = not follows_one and re.match(r"\W*(?:in|for|from|based|of|\w+ing)\b", outside)
        is_claimed = any(each.role is Role.CLAIM for each in others) and not introduces
        return is_claimed or words[0][0] == MASKS[key.kind]
    # Where the golden's names have no capitals, any bare word may be one more.
    in_lower_case = key.kind == "text" and not key.values[0][:1].isupper()
    is_bare = (
        words[0].isalpha() and words[0] not in FILLERS and not words[0].endswith(("ing", "ly"))
    )
    return in_lower_case and follows_one and is_bare and len(words) <= 3
