"""Digests of what a server tells a model, less what varies with the day or the connection."""

import calendar
import json
import re
from collections import Counter
from datetime import date, timedelta

from gbench.files import digest
from gbench.records import Tool

_CALENDAR = {*calendar.day_name, *calendar.day_abbr, *calendar.month_name, *calendar.month_abbr}
_NAME = rf"(?:{'|'.join(sorted(_CALENDAR - {''}))})\b\.?"
_DAY = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|20\d{6}"
    rf"|(?:\d\d?\w{{0,2}} (?:of )?{_NAME}|{_NAME} +\d\d?\w{{0,2}}),? \d{{4}}|{_NAME} \d{{4}})"
)
_TIME = r"\d\d?:\d\d[\d:.]*(?: ?[AP]M)?(?:Z|[-+]\d\d:?\d\d)?"
_MOMENT = re.compile(
    rf"\b(?:{_TIME},? )?(?P<day>{_DAY})(?:(?:T|,? |,? at ){_TIME})?|\b1\d{{9,12}}\b"
)
# What the text itself calls the present, or an id of the connection.
_PASSING = re.compile(
    rf"(?i:\b(?:today|now|current|as of|time|timestamp|generated|started)\b)[^\d.\n]{{0,24}}?"
    rf"(?:{_DAY}(?:(?:T|,? |,? at ){_TIME})?|{_TIME})"
    r"|(?i:\b(?:session|trace|instance)(?:[ _-]?id)?(?: is)?)[:=# ]+(?=[\w-]*\d)[\w-]{8,}"
)
_WORD = re.compile(r"""[^\s"'`,;()\[\]{}]+""")


def text_of(instructions: str, tools: list[Tool]) -> str:
    definitions = (
        f"{tool.name} {tool.description} {json.dumps(tool.parameters, sort_keys=True)}"
        for tool in sorted(tools, key=lambda tool: tool.name)
    )
    return "\n".join([instructions, *definitions]).replace("\\n", " ")


def digests(one: str, other: str) -> list[str]:
    """Of what two connections agree on: without today's date, and with it, since it may be fixed.

    The wording is unchanged if either is.
    """
    texts = [_PASSING.sub(" ", text) for text in (one, other)]
    undated = [_MOMENT.sub(_unless_today, text) for text in texts]
    shared = (_words(first) & _words(second) for first, second in (undated, texts))
    return [digest(json.dumps(sorted(words.items())).encode(), 16) for words in shared]


def _unless_today(moment: re.Match[str]) -> str:
    """The server's time zone may be a day ahead or behind."""
    days = [date.today() + timedelta(shift) for shift in (-1, 0, 1)]
    if not moment["day"]:  # seconds or milliseconds since 1970
        return " " if date.fromtimestamp(int(moment[0][:10])) in days else moment[0]
    numbers = set(map(int, re.findall(r"\d+", moment["day"])))
    month = re.search(r"[A-Z][a-z]{2}", moment["day"])
    for day in days:
        parts = {day.year, day.year % 100, day.day, day.month, int(f"{day:%Y%m%d}")}
        if numbers <= parts and (not month or month[0] == calendar.month_abbr[day.month]):
            return " "
    return moment[0]


def _words(text: str) -> Counter[str]:
    """In no order, but each number goes with the word before it, so that two cannot swap."""
    words, before = Counter[str](), ""
    for word in (found.rstrip(".:") for found in _WORD.findall(text)):
        if re.search(r"\d", word):
            words[f"{before} {word}"] += 1
        elif word and word not in _CALENDAR:
            words[word], before = 1, word
    return words


def without_numbers(instructions: str, tools: list[Tool]) -> str:
    """The digest that gbench 0.1.0 recorded."""
    definitions = [f"{tool.description} {tool.parameters}" for tool in tools]
    words = set(re.findall(r"[\w-]+", " ".join([instructions, *definitions])))
    steady = sorted(word for word in words - _CALENDAR if not re.search(r"\d", word))
    return digest(" ".join(steady).encode(), 16)
