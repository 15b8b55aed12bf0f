"""The business rules and table notes that servers give a model, from context.yaml."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from string import Template

import yaml
from pydantic import BaseModel

from gbench_lab.schema import SYSTEMS, TABLES, System

JOIN_NOTES = {
    True: "One statement may join tables of all three systems. These keys match their rows:",
    False: "One statement reads one system only. Query each, and match rows by these keys:",
}
_SERVER_NOTES: dict[System, str] = {
    "crm": (
        "The CRM holds customers, their contracts and their people. Read it with run_query, in "
        "SOQL, and name the object alone: FROM Account. SOQL has no date arithmetic, so compare a "
        "date field with a date that you have worked out. Every record comes with its type and "
        "URL, so a long list fills a result soon: narrow it with WHERE, and page with ORDER BY, "
        "LIMIT and OFFSET."
    ),
    "warehouse": (
        "The warehouse holds product usage and the review queue. Read it with execute_sql, in "
        "Snowflake's SQL, and add to the queue with execute_insert. It cannot see the CRM or the "
        "ITSM, but a statement may carry values from them in an IN or VALUES list."
    ),
    "itsm": (
        "The ITSM holds support tickets, and nothing on contracts or usage. It takes no queries: "
        "its read-only tools give the data below, without the u_ prefix, and some count tickets "
        "for you. A company's name must be exact; lookup_company finds the spelling. A list comes "
        "in pages: it states its total, and offset gets the next page."
    ),
}
_DAYS = {
    "reference_date": 0,
    "current_from": -90,
    "prior_from": -180,
    "day_30": 30,
    "day_90": 90,
}


class Entry(BaseModel, frozen=True):
    title: str
    kind: str
    server: System
    synonyms: tuple[str, ...]
    text: str


@cache
def _templates() -> list[Entry]:
    source = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return [Entry(**entry) for entry in source]


def entries(
    reference_date: date, paths: Mapping[str, str] | None = None, joins: bool = True
) -> list[Entry]:
    """`paths` gives a table's path where it is not the lab's own, as in a live system."""
    fills = {name: str(reference_date + timedelta(days)) for name, days in _DAYS.items()}
    fills |= {name: table.path for name, table in TABLES.items()} | dict(paths or {})
    fills["reach"] = JOIN_NOTES[joins]
    return [
        entry.model_copy(update={"text": Template(entry.text).substitute(fills).strip()})
        for entry in _templates()
    ]


def show(shown: Iterable[Entry]) -> str:
    return "\n\n".join(f"## {entry.title}\n{entry.text}" for entry in shown)


def server_instructions(
    server: System, reference_date: date, paths: Mapping[str, str] | None = None
) -> str:
    """What one of the three separate servers tells its clients."""
    own = [e for e in entries(reference_date, paths, joins=False) if e.server == server]
    return f"{_SERVER_NOTES[server]}\n\n{show(own)}"


def merge_instructions(by_alias: Mapping[str, str]) -> str:
    return "\n\n".join(f"# {alias}\n{text}" for alias, text in by_alias.items() if text)


def context_text(reference_date: date) -> str:
    """All of the context, as the pass-through gateway gives it."""
    return merge_instructions({name: server_instructions(name, reference_date) for name in SYSTEMS})
