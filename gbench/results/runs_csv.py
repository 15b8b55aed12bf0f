"""Reading a file of runs: a CSV or a workbook, however it was saved, or JSON Lines."""

import json
import re
from pathlib import Path

import pandas as pd

from gbench.errors import GbenchError
from gbench.results.runs import COLUMNS
from gbench.stats import given, spellings
from gbench.study.tables import Sheet, read_sheet
from gbench.study.tables.files import read_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_NEXT = re.compile(r"[^\s,\[\]]")  # an array of runs is read as its members


def read_runs_csv(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in JSON_SUFFIXES:
        return given.from_sheet(_json_sheet(path))
    return given.from_sheet(read_sheet(path, expect=[*spellings.KNOWN, *COLUMNS]))


def _json_sheet(path: Path) -> Sheet:
    text, decoder = read_text(path), json.JSONDecoder()
    records, lines, start, end, line = [], [], 0, 0, 1
    while found := _NEXT.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise GbenchError(
                f"{path.name}, line {line} is not a whole JSON object, as a run must be"
            )
        records.append(record)
        lines.append(line)
    return given.as_sheet(records, path.name, lines)
