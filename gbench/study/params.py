"""A study's parameters, validated."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PrivateAttr, model_validator

from gbench import paths
from gbench.errors import GbenchError
from gbench.records import Limits, Price
from gbench.study.yamlfile import read_yaml
from gbench.validation import Strict, validate

REFERENCE_DATE = date(2026, 7, 16)
PIPELINE = ["01_goldens", "02_collect", "03_analysis", "04_figures"]


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[list[str], BeforeValidator(as_list)]
Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
Count = Annotated[int, Field(ge=1, le=1_000)]


class ModelSpec(Strict):
    id: str = Field(min_length=1)
    label: str | None = None
    tier: str | None = None
    effort: Annotated[list[Effort], BeforeValidator(as_list), Field(min_length=1)] = ["default"]
    api_base: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    price: Price | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)
    thinking_budget: int | None = Field(default=None, ge=1)  # tokens, at effort `default`
    stream: bool | None = None
    cache: bool = True

    @property
    def scripted(self) -> bool:
        return self.id.startswith("reference/")


class BasicAuth(Strict):
    user: str
    password: str = Field(repr=False)


class OAuth(Strict):
    """With a secret, the client-credentials grant; without, a sign-in in the browser."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    scopes: Names = []

    @model_validator(mode="after")
    def _all_or_none(self) -> Self:
        given = [self.issuer, self.client_id, self.client_secret]
        if any([*given, self.scopes]) and not all(given):
            raise ValueError("give issuer, client_id and client_secret, or {} for the browser")
        return self


class VerifierSpec(Strict):
    """gbench's own access to the written table: a SQLAlchemy URL, or CData's query API."""

    url: str = Field(repr=False)
    basic: BasicAuth | None = None
    table: str | None = None  # the written table's path there; by default the task's name for it
    tables: dict[str, str] = {}  # where the lab's tables and views are there
    watch: Names = []  # other tables, whose contents must not change


class Condition(Strict):
    lab: str | dict[str, Any] | None = None
    gateway: str | None = None
    url: str | None = None
    command: str | None = None

    write_url: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    basic: BasicAuth | None = None
    oauth: OAuth | None = None
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)

    tasks: Names | None = None
    require_instructions: Names = []
    context: str | None = None  # `lab`, or a text file: added to the server's instructions
    hide_tools: Names = []
    find_run: bool = False
    turns: Count | None = None
    verifier: VerifierSpec | None = None

    @property
    def remote(self) -> bool:
        return bool(self.url or self.command)

    @model_validator(mode="after")
    def _one_endpoint(self) -> Self:
        kinds = [kind for kind in ("lab", "gateway", "url", "command") if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("give exactly one of lab, gateway, url and command")
        owners = dict.fromkeys(("write_url", "headers", "basic", "oauth"), "url")
        for key, owner in (owners | {"args": "command", "env": "command"}).items():
            if getattr(self, key) not in (None, [], {}) and kinds != [owner]:
                raise ValueError(f"{key} goes with {owner}, not with {kinds[0]}")
        return self


class Sweep(Strict):
    """The sizes and result limits at which the scaling notebook repeats a study."""

    accounts: list[int] = Field(min_length=1)
    result_chars: list[int] = Field(min_length=1)


class Study(Strict):
    name: str = Field(default="study", pattern=r"^\w[\w .-]*$")
    data: Path | None = None
    reference_date: date = REFERENCE_DATE
    tasks: Names = Field(default=["r1", "r2", "a1"], min_length=1)
    runs: Count = 5
    baseline: str | None = None
    concurrency: Count = 32
    budget_usd: NonNegativeFloat = 10.0
    limits: Limits = Field(default_factory=Limits)
    models: list[ModelSpec] = Field(min_length=1, max_length=200)
    conditions: dict[str, Condition] = Field(min_length=1, max_length=50)
    verifier: VerifierSpec | None = None
    workers: Count | None = None
    scheduler: str | None = None
    notebooks: Names = PIPELINE
    sweep: Sweep | None = None

    _path: Path = PrivateAttr(default_factory=lambda: Path.cwd() / "study.yaml")

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if self.baseline is not None and self.baseline not in self.conditions:
            raise ValueError(f"baseline '{self.baseline}' is not one of the conditions")
        for kind, names in ("model", [m.id for m in self.models]), ("task", self.task_names):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {kind} {twice[0]} is listed twice")
        return self

    @property
    def folder(self) -> Path:
        """The folder of the parameter file, from which its paths start."""
        return self._path.parent

    @property
    def project(self) -> Path:
        return paths.project_of(self._path)

    @property
    def task_names(self) -> list[str]:
        return [Path(task).stem for task in self.tasks]

    def tasks_of(self, condition: str) -> list[str]:
        chosen = self.conditions[condition].tasks
        return [name for name in self.task_names if chosen is None or name in chosen]

    def task_files(self) -> list[Path]:
        named = [self.folder / task if Path(task).suffix else task for task in self.tasks]
        return [paths.find(task, "tasks", ".yaml", self.project) for task in named]


class _Chosen(Strict):
    tasks: Names | None
    models: Names | None
    conditions: Names | None


def load_study(
    params: str | Path = "gateway",
    *,
    tasks: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    runs: int | None = None,
    effort: str | None = None,
    data: str | Path | None = None,
    budget_usd: float | None = None,
) -> Study:
    """The study in a file, or a bundled one by name, narrowed as the command line's flags do."""
    path = paths.find(params, "params", ".yaml")
    given = {"tasks": tasks, "models": models, "conditions": conditions}
    chosen = validate(_Chosen, given, "")
    tasks, models, conditions = chosen.tasks, chosen.models, chosen.conditions
    name = re.sub(r"[^\w .-]+", "-", path.stem).strip(" .-") or "study"
    study = validate(Study, {"name": name} | read_yaml(path), path.name)
    for name, condition in study.conditions.items():
        pick(condition.tasks or [], study.task_names, f"{path.name}: conditions.{name}: task")

    content = study.model_dump()
    if study.data:
        content["data"] = (path.parent / study.data.expanduser()).resolve()
    if data:
        content["data"] = paths.typed(data, "data")
    if budget_usd is not None:
        content["budget_usd"] = budget_usd
    if runs is not None:
        content["runs"] = runs
    if tasks:
        listed = dict(zip(study.task_names, study.tasks, strict=True))
        content["tasks"] = [listed[name] for name in pick(tasks, list(listed), "task")]
    if conditions:
        picked = pick(conditions, list(study.conditions), "condition")
        content["conditions"] = {name: content["conditions"][name] for name in picked}
        content["baseline"] = None
    if models:
        known = {model["id"]: model for model in content["models"]}
        content["models"] = [known.get(i, {"id": i}) for i in dict.fromkeys(as_list(models))]
    if effort:
        content["models"] = [model | {"effort": effort} for model in content["models"]]

    narrowed = validate(Study, content, "")
    narrowed.baseline = study.baseline  # its runs may be in the folder from an earlier command
    narrowed._path = path
    return narrowed


def pick(wanted: Sequence[str], known: list[str], what: str) -> list[str]:
    names = list(dict.fromkeys(as_list(wanted)))
    if unknown := [name for name in names if name not in known]:
        raise GbenchError(
            f"{what} '{unknown[0]}' is not in the study, which has {', '.join(known)}"
        )
    return names
