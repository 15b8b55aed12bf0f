"""The files that hold questions. Each reader gives every question's place and fields, as typed."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from gbench.errors import GbenchError
from gbench.files import check_size, read_text
from gbench.formats import some
from gbench.study.question_fields import ANSWERING, ASKING, FIELDS, asks
from gbench.study.tables import files, fold, read_sheet, sources
from gbench.study.tables.numbers import read_number
from gbench.study.tables.sheet import SPREADSHEET_ERROR
from gbench.study.yamlfile import Located, json_as_typed, yaml_as_typed

MAX_BYTES, MAX_YAML_BYTES = 50_000_000, 5_000_000
_BETWEEN = re.compile(r"[\s,]*")
_NUMBER_SIGN = re.compile(r"""(?im)^[ -]*(question|prompt|answer): +[^\s"'|>\[{#].* #\d""")
# A file's name, with a workbook's tab; the line, or None for a task file; the fields, or the fault.
Entry = tuple[str, int | None, Any]


def read_entries(path: Path) -> list[Entry]:
    if not (read := READERS.get(path.suffix.lower())):
        raise GbenchError(f"{path.name}: save the questions as one of {', '.join(READERS)}")
    check_size(path, MAX_BYTES)
    return list(read(path))


def _is_header(cells: Any) -> bool:
    names = {fold(str(cell)) for cell in cells}
    return bool(names & {*ASKING, "query"}) and len(names & {*ASKING, *ANSWERING}) > 1


def _sheets(path: Path) -> Iterator[Entry]:
    tabs = [
        tab for tab in sources(path) if not tab.tab or any(map(_is_header, files.top_of_tab(tab)))
    ]
    sheets = [read_sheet(tab, FIELDS) for tab in tabs]
    if not (sheets and _is_header(sheets[0].columns)):
        found = f"; it has {some(f'`{name}`' for name in sheets[0].columns)}" if sheets else ""
        raise GbenchError(
            f"{path.name} needs a column `question`, and a column `answer`, `sql` or `query`{found}"
        )
    for sheet in sheets:
        answers = [a for name, own in sheet.columns.items() if name == "answer" for a in own]
        comma = next((a for a in answers if _numbers(a).keys() == {","}), None)
        for line, *cells in zip(sheet.lines, *sheet.columns.values(), strict=True):
            fields: Any = dict(zip(sheet.columns, cells, strict=True))
            if SPREADSHEET_ERROR.fullmatch(cell := fields.get("answer", "")):
                fields = GbenchError(f"the answer {cell} is a spreadsheet's error")
            elif comma and len({*_numbers(cell).values()}) > 1:
                fields = GbenchError(
                    f"the answer {cell} has two readings, since {comma} has a decimal comma: write "
                    f"it with no thousands separator, or with a fourth decimal"
                )
            yield sheet.source, line, fields


def _numbers(cell: str) -> dict[str, float]:
    """A cell's value by each decimal mark that fits it."""
    marks = "." if isinstance(cell, files.StoredNumber) else ".,"
    return {mark: value for mark in marks if (value := read_number(cell, mark)) is not None}


def _list_in(content: Any) -> tuple[str | None, list[Any]]:
    """The questions in a file's content, and the key that they are under, if any."""
    is_one = {*ASKING, "conditions"}  # a task or a study
    if isinstance(content, dict) and is_one.isdisjoint(fold(str(key)) for key in content):
        for key, value in content.items():
            if isinstance(value, list) and any(isinstance(v, dict) and asks(v) for v in value):
                return key, value
    return None, content if isinstance(content, list) else [] if content is None else [content]


def _yaml(path: Path) -> Iterator[Entry]:
    content = yaml_as_typed(text := read_text(path, MAX_YAML_BYTES), path.name)
    for item in _list_in(content)[1]:
        line = item.line if isinstance(item, Located) else 1
        # YAML cuts these two texts short, and says nothing.
        if isinstance(item, Located) and item.in_braces and _has_bare_key(item):
            item = GbenchError("between { }, put quotes around a text that holds a comma")
        yield path.name, None if item is content else line, item
    for cut in _NUMBER_SIGN.finditer(text):
        fault = GbenchError("put quotes around a text that holds #, or the rest is a comment")
        yield path.name, text.count("\n", 0, cut.start()) + 1, fault


def _has_bare_key(item: Located) -> bool:
    return any(value is None and str(key).lower() not in FIELDS for key, value in item.items())


def _json(path: Path) -> Iterator[Entry]:
    text, decoder = read_text(path, MAX_BYTES), json_as_typed()
    try:
        key, items = _list_in(decoder.decode(text))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or error.lineno != 2:
            raise GbenchError(f"{path.name}, line {error.lineno}: {_not_json(error)}") from None
        yield from _json_lines(path)  # they are often saved as .json
        return
    opening = re.search(rf'"{re.escape(key)}"\s*:\s*\[' if key else r"\A\s*\[", text)
    at, counted, line = opening.end() if opening else 0, 0, 1
    for item in items:
        if opening:
            start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, start), start
            at = decoder.raw_decode(text, start)[1]
        yield path.name, line, item


def _json_lines(path: Path) -> Iterator[Entry]:
    if re.match(r"\s*\[\s*\{", whole := read_text(path, MAX_BYTES)) and whole.rstrip().endswith(
        "]"
    ):
        raise GbenchError(f"{path.name} holds one JSON list: end its name in .json")
    for line, text in enumerate(whole.split("\n"), 1):
        try:
            if text.strip():
                yield path.name, line, json_as_typed().decode(text.strip())
        except json.JSONDecodeError as error:
            yield path.name, line, GbenchError(_not_json(error))


def _not_json(error: json.JSONDecodeError) -> str:
    return f"this is not valid JSON ({error.msg.removesuffix(' at')})"


def _xml(path: Path) -> Iterator[Entry]:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    pairs: list[tuple[int, Element]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = builder.start(tag, attributes)
        if fold(tag) == "qapair":
            pairs.append((parser.CurrentLineNumber, element))

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        problem = f"{str(error).partition(': line')[0]}; in a text, write & as &amp; and < as &lt;"
        raise GbenchError(f"{path.name}, line {parser.CurrentLineNumber}: {problem}") from None
    for line, pair in pairs:
        fields = pair.attrib | {child.tag: _content(child) for child in pair}
        tags = [child.tag for child in pair]
        twice = next((tag for tag in tags if tag in FIELDS and tags.count(tag) > 1), None)
        yield path.name, line, GbenchError(f"`{twice}` stands twice") if twice else fields


def _content(element: Element) -> Any:
    if len(element) and not "".join([element.text or "", *(c.tail or "" for c in element)]).strip():
        return [_content(child) for child in element]
    return inspect.cleandoc("".join(element.itertext()))


READERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
    **dict.fromkeys(files.TEXT_SUFFIXES + files.WORKBOOK_SUFFIXES, _sheets),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    ".xml": _xml,
}
