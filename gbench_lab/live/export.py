"""Our context, views, tools and data, as files to paste or upload into a live gateway."""

import re
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from gbench.errors import GbenchError
from gbench.study import secrets
from gbench.study.params import Study
from gbench_lab import context
from gbench_lab.dataset import read_dataset
from gbench_lab.dataset_files import OTHER_NAMES
from gbench_lab.live.locations import table_paths, verifier_of
from gbench_lab.live.statements import for_system, portable_sql
from gbench_lab.schema import FILES, QUEUE, SYSTEMS, TABLES, loaded_tables
from gbench_lab.toolkit import CuratedTool, Toolkit, load_toolkit

KEY = "CRM_ACCOUNT_ID"
# Connect AI's `type` and `semanticType` for each kind of entry.
_FRONT_MATTER = {
    "rule": ("glossary", "business_rule"),
    "metric": ("metric", "kpi"),
    "note": ("glossary", "query_guidance"),
    "table": ("dataset", "table"),
}
# Without this, a model spends turns on an error that the lab does not have.
_CDATA_LIMIT = "\nA statement that reads two systems cannot use WITH: nest subqueries instead."
_CELL_FORMATS = {"VARCHAR": "@", "DATE": "yyyy-mm-dd", "TIMESTAMP": "yyyy-mm-dd hh:mm:ss"}


def export_live(study: Study, folder: Path, warehouse_key: str = KEY) -> list[str]:
    """Fills `folder`, and returns what is in it. No system is contacted."""
    if folder.exists() and any(folder.iterdir()):
        raise GbenchError(f"{folder} is not empty; export into a new folder")
    if not warehouse_key.isidentifier():
        raise GbenchError(f"--warehouse-key takes a column's name, not {warehouse_key!r}")
    kit, day = load_toolkit(), study.reference_date
    paths, dialect = {name: table.path for name, table in TABLES.items()}, "cdata"
    if spec := verifier_of(study):
        paths = table_paths(spec, list(kit.views))
        scheme = re.split("[+:]", secrets.expand(spec.url))[0]
        dialect = "cdata" if scheme in ("http", "https") else scheme

    entries = context.entries(day, paths)
    texts = {f"context/{_slug(entry.title)}.md": _entry(entry, dialect) for entry in entries}
    texts |= {f"instructions/{s}.md": context.server_instructions(s, day, paths) for s in SYSTEMS}
    for name, text in kit.views.items():
        create = "" if dialect == "cdata" else f"CREATE VIEW {paths[name]} AS\n"
        texts[f"views/{name}.sql"] = create + for_system(text, day, paths, dialect)
    texts |= {f"toolkits/{name}.md": _toolkit(kit, name, day, paths) for name in kit.surfaces}
    frames = loaded_tables(read_dataset(study.data))

    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(KEY, warehouse_key) + "\n", encoding="utf-8")
    _write_workbooks(frames, folder / "workbooks", warehouse_key)
    return sorted(f"{path.name}/" for path in folder.iterdir())


def _slug(title: str) -> str:
    return re.sub(r"\W+", "_", title.lower())


def _entry(entry: context.Entry, dialect: str) -> str:
    kind, semantic = _FRONT_MATTER[entry.kind]
    front = {"type": kind, "title": entry.title, "semanticType": semantic}
    matter = yaml.safe_dump(front | {"synonyms": list(entry.synonyms)}, sort_keys=False)
    limit = _CDATA_LIMIT if entry.kind == "note" and dialect == "cdata" else ""
    return f"---\n{matter}---\n\n# {entry.title}\n\n{entry.text}{limit}"


def _toolkit(kit: Toolkit, surface: str, day: date, paths: dict[str, str]) -> str:
    tools = [_tool(key, kit.tools[key], day, paths) for key in kit.surfaces[surface]]
    return "\n\n".join([f"# The tools of `{surface}`", *tools])


def _tool(key: str, tool: CuratedTool, day: date, paths: dict[str, str]) -> str:
    lines = [f"## {tool.name or key}", ""]
    if tool.tasks:
        lines += [f"*Only in the toolkit for {', '.join(tool.tasks)}.*", ""]
    lines += [tool.description.strip(), ""]
    if tool.parameters:
        lines += ["| Parameter | Type | Required | Description |", "|---|---|---|---|"]
    for name, given in tool.parameters.items():
        values = f" One of {', '.join(map(str, given.values))}." if given.values else ""
        default = "" if given.default is None else f" By default {given.default}."
        required = "yes" if given.required else "no"
        lines += [f"| {name} | {given.type} | {required} | {given.description}{values}{default} |"]
    return "\n".join([*lines, "", "```sql", portable_sql(tool.sql, day, paths), "```"])


def _write_workbooks(frames: dict[str, pd.DataFrame], folder: Path, warehouse_key: str) -> None:
    """One a system, with a tab for each table, in the shape that the context describes."""
    folder.mkdir()
    workbooks = {system: Workbook(write_only=True) for system in SYSTEMS}
    for name, table in TABLES.items():
        if name == QUEUE:
            workbooks[table.system].create_sheet(name.lower()).append(
                [c.lower() for c in table.columns]
            )
            continue
        tab = workbooks[table.system].create_sheet(OTHER_NAMES[FILES[name]][0])
        tab.append([warehouse_key if column == KEY else column for column in table.columns])
        kinds = list(table.columns.values())
        for row in frames[name].astype(object).itertuples(index=False):
            tab.append([_cell(tab, value, kind) for value, kind in zip(row, kinds, strict=True)])
    for system, workbook in workbooks.items():
        workbook.save(folder / f"{system}.xlsx")


def _cell(tab: Any, value: Any, kind: str) -> Any:
    if pd.isna(value):
        return None
    if kind not in _CELL_FORMATS:
        return value
    is_text = kind == "VARCHAR"
    cell = WriteOnlyCell(tab, ILLEGAL_CHARACTERS_RE.sub(" ", value) if is_text else value)
    cell.number_format = _CELL_FORMATS[kind]
    if is_text:
        cell.data_type = "s"  # ids keep their zeros, and `=...` is no formula
    return cell
