"""The study's results, as catalog.json and the CSV tables."""

from importlib.metadata import version
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel, Field

from gbench.files import write_atomically
from gbench.gateway.layers.find_run import embedding
from gbench.records import Price
from gbench.results.csvfile import write_csv
from gbench_lab.studies.catalog.latency import Timing
from gbench_lab.studies.catalog.measure import Row
from gbench_lab.studies.catalog.params import FULL_SIZE, CatalogParams
from gbench_lab.studies.catalog.survey import Survey, ToolSize

# Workflow bytes at 192 tools, from github.com/portel-dev/ncp, whose search was told the answer.
PUBLISHED = {"direct": 78_816, "selected": 805, "find_run": 4_884}


def _versions() -> dict[str, str]:
    found = {name: version(name) for name in ("gbench", "mcp", "fastmcp", "bm25s", "onnxruntime")}
    return found | {"embedding": f"{embedding.MODEL}@{embedding.REVISION[:7]}"}


class BreakEven(BaseModel):
    caching: str
    finds: str
    calls: int
    tools: int | None  # find/run is cheaper from this size on; None if not at the largest
    cheaper_at: list[int]  # the measured sizes at which it is


class Payoff(BaseModel):
    prompt_tokens: int
    result_tokens: int
    price: Price
    sizes: list[int]
    points: list[BreakEven]


class Findings(BaseModel):
    """All that the notebook measured and calculated.

    >>> Findings.of(study, rows, timings, payoff, surveys).write(folder)  # doctest: +SKIP
    """

    format: Literal[1] = 1
    name: str
    requests: str  # where they came from
    rows: list[Row]
    timings: list[Timing]
    payoff: Payoff
    conditions: list[Survey]
    versions: dict[str, str] = Field(default_factory=_versions)

    @classmethod
    def of(
        cls,
        study: CatalogParams,
        rows: list[Row],
        timings: list[Timing],
        payoff: pd.DataFrame,
        surveys: list[Survey],
    ) -> Self:
        """`payoff` has a row for each `BreakEven`."""
        assumed = study.model_dump(include={"prompt_tokens", "result_tokens", "price"})
        sizes = sorted({row.tools for row in rows})
        bundled = "model-written, and kept aside from tuning"
        return cls(
            name=study.name,
            requests=study.requests.name if study.requests else bundled,
            rows=rows,
            timings=timings,
            payoff=Payoff(**assumed, sizes=sizes, points=payoff.to_dict("records")),
            conditions=surveys,
        )

    @property
    def at_full_size(self) -> dict[str, Row]:
        rows = [*self.rows, *(found.row for found in self.conditions if found.row)]
        return {row.mode: row for row in rows if row.tools == FULL_SIZE}

    @property
    def all_timings(self) -> list[Timing]:
        return self.timings + [timing for found in self.conditions for timing in found.timings]

    def write(self, out_dir: Path) -> list[Path]:
        rows = [row.model_dump() for row in self.rows] + [_row(each) for each in self.conditions]
        tools = [
            {"condition": found.condition} | size.model_dump()
            for found in self.conditions
            for size in found.tools
        ]
        tables = {
            "catalog": pd.DataFrame(rows).astype({"requests": "Int64"}),
            "latency": pd.DataFrame(map(dict, self.all_timings), columns=[*Timing.model_fields]),
            "catalog_tools": pd.DataFrame(tools, columns=["condition", *ToolSize.model_fields]),
        }
        for name, table in tables.items():
            write_csv(table.round(4), out_dir / f"{name}.csv")
        write_atomically(out_dir / "catalog.json", self.model_dump_json(indent=1))
        return [*(out_dir / f"{name}.csv" for name in tables), out_dir / "catalog.json"]


def _row(found: Survey) -> dict[str, object]:
    listed = found.model_dump(include={"catalog_bytes", "catalog_tokens"})
    only_listed = {"mode": found.condition, "tools": len(found.tools)} | listed
    return found.row.model_dump() if found.row else only_listed
