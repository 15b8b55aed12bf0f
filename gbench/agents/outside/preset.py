"""How to run a well-known program headless, on the condition's tools alone. Each is a file."""

import json
import re
from functools import cache, reduce
from pathlib import Path
from typing import Any

from gbench.errors import GbenchError
from gbench.messages import nearest
from gbench.study.yamlfile import read_yaml
from gbench.validation import Strict

PLACES = ("model", "effort", "base_url", "key", "mcp_url")  # those that a study may use
_PLACE = re.compile(r"(?<!\$)\{(\w+)\}")


class Settings(Strict):
    """Any text in these may hold places, such as {model}, that each run fills."""

    args: list[str] = []
    env: dict[str, str] = {}
    files: dict[str, str | dict[str, Any]] = {}  # by path in the run's folder; a mapping is JSON


class Catalog(Strict):
    """JSON that the program prints, and is given back as catalog.json, less one key."""

    args: list[str]
    without: str

    def amended(self, printed: str) -> dict[str, Any]:
        def less(entry: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in entry.items() if key != self.without}

        return dict(json.loads(printed, object_hook=less))


class Preset(Settings):
    program: str = ""
    install: str = ""
    providers: dict[str, dict[str, Any]] = {"*": {}}  # those it speaks to, each with more places
    efforts: list[str] = []
    at_effort: Settings = Settings()  # added at any but the default
    catalog: Catalog | None = None
    machine_settings: list[str] = []  # paths that it obeys, whatever it is told
    answer: str = ""  # where the JSON that it prints has the answer; by default it prints that
    answer_after: str = ""  # the `type` of the event that starts each reply

    def read_answer(self, printed: str) -> str:
        if not self.answer:
            return printed.strip()
        parts: list[str] = []
        for document in re.findall(r"(?ms)^\{.*?(?=^\{|\Z)", printed):
            event, _ = json.JSONDecoder().raw_decode(document)
            if event.get("type") == self.answer_after:
                parts.clear()
            parts.append(reduce(lambda at, key: at.get(key, {}), self.answer.split("."), event))
        return "\n\n".join(filter(None, parts)).strip()


@cache
def load_preset(name: str) -> Preset:
    return Preset(**read_yaml(Path(__file__).with_name("presets") / f"{name}.yaml"))


def merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: merged(first.get(key), value) for key, value in second.items()}


def check_places(text: str, whose: str) -> None:
    """Refuses a place that is misspelt, or unknown and a whole value. Code may have others."""
    for found in re.finditer(r"(?<!\$)\{ *([A-Za-z][\w-]*) *\}", text):
        near = nearest(found[1].lower(), PLACES, cutoff=0.8)
        whole = text == found[0] or (text.startswith("-") and text.partition("=")[2] == found[0])
        if found[0][1:-1] not in PLACES and (near or whole):
            advice = f"did you mean {{{near}}}?" if near else f"use {{{'}, {'.join(PLACES)}}}"
            raise GbenchError(f"{found[0]} stands for nothing in the settings of {whose}; {advice}")


def fill(content: Any, places: dict[str, Any]) -> Any:
    """Other braces stay, and what is filled in is not read again.

    >>> fill({"{a}": ["{b}/{c}", "{n}"]}, {"a": "x", "b": "{a}", "n": 1})
    {'x': ['{a}/{c}', 1]}
    """
    if isinstance(content, dict):
        return {fill(key, places): fill(value, places) for key, value in content.items()}
    if isinstance(content, list):
        return [fill(value, places) for value in content]
    if not isinstance(content, str):
        return content
    if whole := _PLACE.fullmatch(content):
        return places.get(whole[1], content)
    return _PLACE.sub(lambda place: str(places.get(place[1], place[0])), content)
