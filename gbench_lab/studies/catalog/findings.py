"""The study's results, as catalog.json and the CSV tables."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from gbench.files import write_atomically
from gbench.gateway.layers.find_run import embedding
from gbench.results.csvfile import write_csv
from gbench_lab.studies.catalog.measure import Survey
from gbench_lab.studies.catalog.params import CatalogParams

# Workflow bytes at 192 tools, from github.com/portel-dev/ncp, whose search was told the answer.
PUBLISHED = {"direct": 78_816, "selected": 805, "find_run": 4_884}
SIZES = ["tool", "bytes", "tokens", "model_tokens", "server", "listed_as", "described"]


def versions() -> dict[str, str]:
    found = {name: version(name) for name in ("gbench", "mcp", "fastmcp", "bm25s", "onnxruntime")}
    return found | {"embedding": f"{embedding.MODEL}@{embedding.REVISION[:7]}"}


@dataclass
class Findings:
    """The tables that the notebook made.

    >>> Findings(study, sized, measured, ranks, misses, payoff, timings, [])  # doctest: +SKIP
    """

    study: CatalogParams
    tools: pd.DataFrame
    measured: pd.DataFrame
    ranks: pd.DataFrame
    misses: pd.DataFrame
    payoff: pd.DataFrame
    timings: pd.DataFrame
    surveys: list[Survey]

    @property
    def requests(self) -> str:
        """Where they came from."""
        bundled = "none" if self.study.tools else "model-written, and kept aside from tuning"
        return self.study.requests.name if self.study.requests else bundled

    @property
    def sizes(self) -> list[int]:
        return sorted(self.measured.tools[self.measured["mode"] == "direct"].tolist())

    @property
    def catalogs(self) -> dict[str, pd.DataFrame]:
        """The sizes of the user's tools, the largest first, by mode or condition."""
        own = {"direct": self.tools} if self.study.tools else {}
        own |= {each.condition: each.tools for each in self.surveys}
        return {name: it[SIZES].sort_values("tokens", ascending=False) for name, it in own.items()}

    def write(self, out_dir: Path) -> list[Path]:
        tools = [
            {"condition": name} | row for name, it in self.catalogs.items() for row in _records(it)
        ]
        tables = {
            "catalog": self.measured,
            "catalog_ranks": self.ranks,
            "catalog_misses": self.misses,
            "catalog_tools": pd.DataFrame(tools, columns=["condition", *SIZES]),
            "latency": self.timings,
        }
        for name, table in tables.items():
            write_csv(table.round(4), out_dir / f"{name}.csv")
        write_atomically(out_dir / "catalog.json", json.dumps(self._as_json(), indent=1))
        return [*(out_dir / f"{name}.csv" for name in tables), out_dir / "catalog.json"]

    def _as_json(self) -> dict[str, Any]:
        rows, timings = _records(self.measured), _records(self.timings)
        assumed = self.study.model_dump(include={"prompt_tokens", "result_tokens", "price"})
        conditions = [
            {key: row[key] for key in ("catalog_bytes", "catalog_tokens")}
            | {
                "condition": name,
                "instructions_tokens": instructions_tokens,
                "tools": _records(self.catalogs[name]),
                "row": row if row["requests"] else None,
                "timings": [each for each in timings if each["mode"] == name],
            }
            for name, instructions_tokens, *_ in self.surveys
            for row in rows
            if row["mode"] == name
        ]
        return {
            "format": 1,
            "name": self.study.name,
            "requests": self.requests,
            "rows": [row for row in rows if row["mode"] not in self.study.conditions],
            "timings": [each for each in timings if each["mode"] not in self.study.conditions],
            "payoff": assumed | {"sizes": self.sizes, "points": _records(self.payoff)},
            "conditions": conditions,
            "versions": versions(),
        }


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records"))
