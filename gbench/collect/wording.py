"""Digests of what a server tells a model, less what varies with the day or the connection."""

import calendar
import json
import re
from datetime import date, timedelta
from itertools import chain
from typing import Any

from gbench.files import digest
from gbench.records import Tool
from gbench.study.copies import NAME as COPY_NAME

_CALENDAR = {*calendar.day_name, *calendar.day_abbr, *calendar.month_name, *calendar.month_abbr}
_NAME = rf"(?:{'|'.join(sorted(_CALENDAR - {''}))})\b\.?"
_DAY = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|20\d{6}"
    rf"|(?:\d\d?\w{{0,2}} (?:of )?{_NAME}|{_NAME} +\d\d?\w{{0,2}}),? \d{{4}}|{_NAME} \d{{4}})"
)
_TIME = r"\d\d?:\d\d[\d:.]*(?: ?[AP]M)?(?:Z|[-+]\d\d:?\d\d)?"
_WEEKDAY = rf"(?:{'|'.join([*calendar.day_name, *calendar.day_abbr])})\b\.?"
_MOMENT = re.compile(
    rf"\b(?:{_TIME},? )?(?:{_WEEKDAY},? )?(?P<day>{_DAY})(?:(?:T|,? |,? at ){_TIME})?"
    r"|\b1\d{9,12}\b"
)
# With no date and no time zone, only its label can show that a time is the present.
_NOW = re.compile(
    r"(?i:\b(?:today|it is now|(?:current|server|local) (?:time|day)|time(?: is)? now)(?: is)?)"
    rf"[:=, ]+(?:{_TIME}|{_WEEKDAY})"
)
_WORD = re.compile(r"""[^\s"'`,;()\[\]{}]+""")
# A heading, or a line that ends in a colon, belongs to the paragraph after it.
_PARAGRAPH = re.compile(r"(?m)(?:^(?:#.*|.*:) *\n\s*|^.*\S.*\n?)+")


def text_of(instructions: str, tools: list[Tool]) -> str:
    """A paragraph for each tool, after the instructions."""
    definitions = (
        f"{tool.name} {tool.description} {json.dumps(_in_order(tool.parameters))}"
        for tool in sorted(tools, key=lambda tool: tool.name)
    )
    lines = (text.replace("\\n", " ").replace("\n", " ") for text in definitions)
    return COPY_NAME.sub("", "\n\n".join([instructions, *lines]))


def _in_order(schema: Any, key: str = "") -> Any:
    if isinstance(schema, dict):
        return {name: _in_order(schema[name], name) for name in sorted(schema)}
    if isinstance(schema, list):
        items = list(map(_in_order, schema))
        return sorted(items, key=str) if key in ("required", "enum") else items
    return schema


def digests(one: str, other: str) -> list[str]:
    """Of what two connections agree on: without today's date, and with it, since it may be fixed.

    The wording is unchanged if either is.
    """
    undated = [_MOMENT.sub(_unless_today, text) for text in (one, other)]
    return [digest(json.dumps(_agreed(*texts)).encode(), 16) for texts in (undated, [one, other])]


def _unless_today(moment: re.Match[str]) -> str:
    """The server's time zone may be a day ahead or behind."""
    days = [date.today() + timedelta(shift) for shift in (-1, 0, 1)]
    if not moment["day"]:  # seconds or milliseconds since 1970
        return " " if date.fromtimestamp(int(moment[0][:10])) in days else moment[0]
    numbers = sorted(map(int, re.findall(r"\d+", moment["day"])))
    month = re.search(r"[A-Z][a-z]{2}", moment["day"])
    for day in days:
        forms = [[day.day, day.month, year] for year in (day.year, day.year % 100)]
        if month:
            forms = [[day.day, day.year], [day.year]] if month[0] == f"{day:%b}" else []
        if numbers in [*map(sorted, forms), [int(f"{day:%Y%m%d}")]]:
            return " "
    return moment[0]


def _agreed(*texts: str) -> list[list[str]]:
    """The words of both, in order. Paragraphs are in none, as a gateway may merge in any."""
    both = [list(map(_words, _PARAGRAPH.findall(_NOW.sub(" ", text)))) for text in texts]
    shared = set(chain(*both[0])) & set(chain(*both[1]))
    one, other = (sorted([w for w in words if w in shared] for words in text) for text in both)
    return one if one == other else [sorted(shared)]  # the order itself differs each time


def _words(text: str) -> list[str]:
    """Each number goes with the word before it, so that a passing one hides no equal elsewhere."""
    words, before = [], ""
    for word in (found.rstrip(".:") for found in _WORD.findall(text)):
        if re.search(r"\d", word):
            words.append(f"{before} {word}")
        elif word:
            words.append(before := word)
    return words


def without_numbers(instructions: str, tools: list[Tool]) -> str:
    """The digest that gbench 0.1.0 recorded."""
    definitions = [f"{tool.description} {tool.parameters}" for tool in tools]
    words = set(re.findall(r"[\w-]+", " ".join([instructions, *definitions])))
    steady = sorted(word for word in words - _CALENDAR if not re.search(r"\d", word))
    return digest(" ".join(steady).encode(), 16)
