"""The lab as a gbench world. Every command loads this, so each method imports what it needs."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import Any

from gbench import paths
from gbench.errors import GbenchError
from gbench.worlds import OpenCondition, OtherStudy, Published, Recorded, World
from gbench_lab.defaults import BEST_PATH_AGENT, REFERENCE_DATE


def _by_cdata(repository: str, runs: int, first_tokens: set[int], **more: Any) -> Published:
    return Published(
        repository,
        "CData",
        runs,
        frozenset(first_tokens),
        credit="Credit: the runs and their scores are CData's, published in the GitHub repository "
        f"{repository}. The intervals, tests, figures and words are gbench's.",
        caution="CData designed, ran and scored these runs, and sells a product that they measure. "
        "gbench re-analyses the published table, and has not repeated or rescored a run.",
        **more,
    )


TOOLKIT_NOTEBOOKS = ("03_analysis", "toolkits")
GATEWAY_RUNS = _by_cdata(
    "CDataSoftware/connect-ai-gateway-benchmark",
    810,
    {67_743, 106_429, 629_690},
    conditions={
        "connect_ai_gateway": "CData's Connect AI, with SQL across three systems",
        "open_source_gateway": "a gateway that passes on each system's own tools",
    },
)
TOOLKIT_RUNS = _by_cdata(
    "CDataSoftware/connect-ai-model-benchmark",
    423,
    {14_857, 15_180, 14_756},
    notebooks=TOOLKIT_NOTEBOOKS,
)
_SURFACES = {
    "federated": "one SQL interface to three systems",
    "passthrough": "three systems' own tools, behind a proxy",
    "raw": "SQL on raw tables",
    "toolkit": "curated tools that apply the business rules",
    "unguarded": "curated tools and a bare insert",
    "guarded": "curated tools and an insert that checks each row",
}


class Lab(World):
    name = "lab"
    condition_kinds = ("lab", "gateway")
    study_kinds = MappingProxyType({"catalog": ("tools", "requests", "sizes")})
    agent_prefix = "reference/"
    best_path_agent = BEST_PATH_AGENT
    swept = ("accounts", "result_chars")
    baselines = ("open_source_gateway", "baseline", "passthrough")
    published = (GATEWAY_RUNS, TOOLKIT_RUNS)
    init_files = (Path(__file__).with_name("toolkit.yaml"),)
    starter = "params/questions.yaml"

    default_study = "gateway"
    default_tasks = ("r1", "r2", "a1")
    default_data = paths.DATA
    reference_date = REFERENCE_DATE

    @contextmanager
    def start(
        self, data: Path | None, reference_date: date, folder: Path
    ) -> Iterator[OpenCondition]:
        from gbench_lab.backend import Backend

        def open_condition(kind: str, value: Any) -> AbstractAsyncContextManager[Any]:
            if kind == "gateway":
                from gbench_lab.gateways import open_gateway

                return open_gateway(str(value), backend)
            from gbench_lab.surfaces import open_surface

            return open_surface(value, backend, folder)

        with Backend(data, reference_date) as backend:
            yield open_condition

    def scripted_agent(self, model_id: str) -> Any:
        from gbench_lab.agents import reference_agent

        return reference_agent(model_id)

    def context(self, reference_date: date) -> str:
        from gbench_lab.context import context_text

        return context_text(reference_date)

    def schema(self) -> Mapping[str, Any]:
        from gbench_lab.dataset_schema import SCHEMA

        return SCHEMA

    def read_tables(self, data: Path | None, names: list[str]) -> dict[str, dict[str, list[Any]]]:
        from gbench_lab.dataset import read_columns

        return read_columns(data, names)

    def open_database(self, url: str, login: tuple[str, str] | None) -> Any:
        from gbench_lab.live.cdata import QueryApi

        return QueryApi(url, login) if url.startswith(("http://", "https://")) else None

    def check_live_data(self, study: Any) -> list[str]:
        from gbench_lab.live.check import check_live_data

        return check_live_data(study)

    def describe(self, condition: Recorded) -> str:
        if "gateway" in condition:
            return f"three systems' own tools, behind the gateway {condition['gateway']}"
        if not (spec := condition.get("lab")):
            return ""
        options = json.loads(spec) if spec.startswith("{") else {"surface": spec}
        if "file" in options:
            return f"the tools in {Path(options['file']).name}"
        surface = options.pop("surface", "federated")
        switches = ", ".join(f"{key}: {str(value).lower()}" for key, value in options.items())
        what = _SURFACES.get(surface, f"the {surface} system's own tools")
        return f"{what} ({switches})" if switches else what

    def verify_goldens(self, study: Any) -> list[str]:
        from gbench_lab.live.check import verify_views

        return verify_views(study)

    def cautions(self, conditions: Mapping[str, Recorded]) -> list[str]:
        from gbench.formats import listing

        said = []
        if served := [name for name, recorded in conditions.items() if "lab" in recorded]:
            said.append(
                f"gbench's local lab served {listing(served)}: a stand-in, and no vendor's product."
            )
        if {"lab": "passthrough"} in conditions.values() and not any(
            "through" in recorded for recorded in conditions.values()
        ):
            said.append(
                "The pass-through cannot compute, and code mode in front of it is a stronger "
                "rival. `gbench run savers` measures that, on a language model's recorded runs."
            )
        return said

    def commands(self) -> Mapping[str, Callable[..., None]]:
        from gbench_lab.commands import export, generate, load, serve

        return {command.__name__: command for command in (serve, generate, load, export)}

    def other_study(self, kind: str, path: Path, flags: dict[str, Any]) -> OtherStudy | None:
        if kind != "catalog":
            return None
        from gbench_lab.studies.catalog.params import load_params

        if unusable := sorted(flags.keys() - {"runs", "conditions"}):
            raise GbenchError(f"the catalog study calls no model, so it takes no {unusable[0]}")
        return OtherStudy(load_params(path, **flags).name, ["catalog"], "catalog.csv")

    def notebooks_for(self, conditions: Collection[Recorded]) -> Sequence[str]:
        if all(corner in conditions for corner in _ABLATION):
            return ("03_analysis", "ablation")
        bundled = len(conditions) > 1 and all(own in _TOOLKITS for own in conditions)
        if bundled or _are_live_toolkits(conditions):
            return TOOLKIT_NOTEBOOKS
        return ()


# The conditions of the bundled studies, as gbench 0.1.0 recorded them.
_ABLATION = [
    {"lab": json.dumps({"context": context, "joins": joins, "results": results})}
    for context in ("up_front", "on_demand")
    for joins in (False, True)
    for results in ("json", "csv")
]
_TOOLKITS = [
    {"lab": "raw"},
    {"lab": json.dumps({"context": "up_front", "surface": "raw"})},
    *({"lab": surface, "turns": "12"} for surface in ("toolkit", "unguarded", "guarded")),
]


def _are_live_toolkits(conditions: Collection[Recorded]) -> bool:
    """Raw tables with a second URL for writes, against several toolkits of 12 turns each."""
    curated = [own for own in conditions if "url" in own and own.get("turns") == "12"]
    others = [own for own in conditions if own not in curated]
    return len(curated) > 1 and len(others) == 1 and "write_url" in others[0]


WORLD = Lab()
