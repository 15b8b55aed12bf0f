"""A study's parameters, validated."""

import os
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PrivateAttr,
    field_validator,
    model_validator,
)

from gbench import paths, worlds
from gbench.errors import GbenchError
from gbench.messages import MOST_LISTED, did_you_mean
from gbench.records import Limits
from gbench.study.database import Command, Database, from_here, locate
from gbench.study.model_list import Effort as Effort
from gbench.study.model_list import ModelSpec as ModelSpec
from gbench.study.model_list import check_distinct, named
from gbench.study.server import BasicAuth, Server, Through
from gbench.study.task_list import Listed, list_tasks
from gbench.study.tasks import Task
from gbench.study.yamlfile import read_yaml
from gbench.validation import Names, Strict, as_list, validate

PIPELINE = ["01_goldens", "02_collect", "02_score", "03_analysis", "04_figures"]

Count = Annotated[int, Field(ge=1, le=1_000)]


class VerifierSpec(Strict):
    """gbench's own access to the written table: a SQLAlchemy URL, or a world's service."""

    url: str = Field(repr=False)
    basic: BasicAuth | None = None
    table: str | None = None  # the written table's path there; by default the task's name for it
    tables: dict[str, str] = {}  # the paths there of a world's tables and views
    watch: Names = []  # other tables, whose contents must not change
    exclusive: bool = False  # nobody else writes to the table while a study runs


class Condition(Server):
    """A tool surface: one server, several `servers`, or a key that a world offers."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str | dict[str, Any] | None]

    description: str = ""  # what the report says that it is
    # A client's config file, or its servers written in place.
    servers: str | dict[str, dict[str, Any]] | None = Field(default=None, repr=False)
    only_servers: Names = []
    write_url: str | None = None

    tasks: Names | None = None
    require_instructions: Names = []
    context: str | None = None  # a world's name, or a text file: added to the server's instructions
    hide_tools: Names = []
    allow_writes: Names = []  # tools that a read task may call, whatever they seem to do
    read_tools: Names = []  # tools that a replay may send, though nothing shows that they read
    through: Through | None = None
    find_run: bool = False
    turns: Count | None = None
    verifier: VerifierSpec | None = None

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*worlds.condition_kinds(), *super().known_keys()]

    @property
    def world_keys(self) -> dict[str, Any]:
        """The key of a world that it has, with its value. A remote condition has none."""
        return {key: value for key, value in self.__pydantic_extra__.items() if value}

    @property
    def remote(self) -> bool:
        return bool(self.url or self.command or self.servers)

    @model_validator(mode="after")
    def _one_endpoint(self) -> Self:
        kinds = [*self.world_keys, *(k for k in ("servers", "url", "command") if getattr(self, k))]
        if len(kinds) != 1:
            choices = ", ".join([*worlds.condition_kinds(), "servers", "url"])
            raise ValueError(f"give exactly one of {choices} and command")
        owners = dict.fromkeys(("write_url", "headers", "basic", "oauth"), "url")
        owners |= {"args": "command", "env": "command", "only_servers": "servers"}
        for key, owner in owners.items():
            if getattr(self, key) not in (None, [], {}) and kinds != [owner]:
                raise ValueError(f"{key} goes with {owner}, not with {kinds[0]}")
        return self


class Study(Strict):
    """Which models run which tasks under which conditions: the content of a parameter file."""

    name: str = Field(default="study", pattern=r"^\w[\w .-]*$")
    data: Path | None = None
    database: str | None = Field(default=None, repr=False)  # a file or a SQLAlchemy URL
    reset: Command = Field(default=[], repr=False)
    reference_date: date = Field(default_factory=lambda: worlds.default().reference_date)
    tasks: Names = Field(default_factory=lambda: [*worlds.default().default_tasks], min_length=1)
    runs: Count = 5
    baseline: str | None = None
    concurrency: Count = 32
    budget_usd: NonNegativeFloat = 10.0
    limits: Limits = Field(default_factory=Limits)
    models: list[ModelSpec] = Field(min_length=1, max_length=200)
    conditions: dict[str, Condition] = Field(min_length=1, max_length=50)
    judge: ModelSpec | None = None  # rules on the answers that the scorer cannot read
    verifier: VerifierSpec | None = None
    workers: Count | None = None
    scheduler: str | None = None
    notebooks: Names = PIPELINE
    recording: Path | None = None  # reported on and replayed, unless a model is asked for
    # The values at which a notebook repeats the study. A world says what can be swept.
    sweep: dict[str, Annotated[list[int], Field(min_length=1)]] | None = None

    _path: Path = PrivateAttr(default_factory=lambda: Path.cwd() / "study.yaml")
    _read: tuple[list[str], list[Listed]] = [], []  # `tasks`, and what they were read as
    _only: set[str] | None = None
    _has_all_conditions: bool = True
    _left_out: set[str] = set()  # the tasks whose goldens failed

    @field_validator("judge", mode="before")
    @classmethod
    def _by_id(cls, given: Any) -> Any:
        return {"id": given} if isinstance(given, str) else given

    @field_validator("judge")
    @classmethod
    def _one_judge(cls, given: ModelSpec | None) -> ModelSpec | None:
        if given and (given.scripted or given.agent or len(given.effort) > 1):
            raise ValueError("give a language model, at one effort, with no agent")
        return given

    @field_validator("sweep")
    @classmethod
    def _a_worlds_sweep(cls, given: dict[str, list[int]] | None) -> dict[str, list[int]] | None:
        sweeps = [world.swept for world in worlds.installed() if world.swept]
        if given is not None and not any(set(given) == set(keys) for keys in sweeps):
            raise ValueError(f"give the keys {', or '.join(' and '.join(s) for s in sweeps)}")
        return given

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if self.baseline is not None and self.baseline not in self.conditions:
            raise ValueError(f"baseline '{self.baseline}' is not one of the conditions")
        check_distinct(self.models)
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
        return [each.task.name for each in self.listed()]

    @property
    def narrowed_to(self) -> dict[str, list[str]]:
        """What --task and --condition kept, under "task" and "condition", if they were given."""
        kept = {"task": self.task_names} if self._only else {}
        return kept if self._has_all_conditions else kept | {"condition": list(self.conditions)}

    def database_of(self, task: Task) -> Database | None:
        return locate(self.database, self.folder, task.db) if self.database else None

    @property
    def reads_data(self) -> bool:
        """Whether a condition or a golden reads the data folder, which by default is a world's."""
        goldens = (each.task.golden for each in self.listed())
        over_it = any(g.sql and (g.over != "files" or not self.database) for g in goldens)
        return over_it or bool(self.data) or any(c.world_keys for c in self.conditions.values())

    def tasks_of(self, condition: str) -> list[str]:
        chosen = self.conditions[condition].tasks
        names = (each.task.name for each in self.listed() if each.is_among(chosen))
        return [name for name in names if name not in self._left_out]

    def listed(self, narrowed: bool = True) -> list[Listed]:
        """The tasks as they were last read, each with its file."""
        if self._read[0] != self.tasks:
            self._read = [*self.tasks], list_tasks(self.tasks, self._path)
        only = self._only if narrowed else None
        return [each for each in self._read[1] if each.is_among(only)]

    def load_tasks(self) -> dict[str, Task]:
        """The tasks as their files are now."""
        self._read = [], []
        return {each.task.name: each.task for each in self.listed()}

    def keep_tasks(self, names: Sequence[str]) -> None:
        """Narrow it to these: names of tasks, or of their files."""
        self._only = set(pick(names, self._task_choices(), "task"))

    def _task_choices(self) -> list[str]:
        files = dict.fromkeys(each.file for each in self.listed())
        stems = [file.stem for file in files]
        return [*dict.fromkeys([*stems, *self.task_names])]


class _Chosen(Strict):
    tasks: Names | None = Field(min_length=1)
    models: Names | None = Field(min_length=1)
    conditions: Names | None = Field(min_length=1)
    effort: Effort | list[Effort] | None


def load_study(
    params: str | Path | None = None,
    *,
    tasks: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    runs: int | None = None,
    effort: str | None = None,
    data: str | Path | None = None,
    database: str | None = None,
    budget_usd: float | None = None,
) -> Study:
    """The study in a file, or a bundled one by name, narrowed as the command line's flags do.

    >>> load_study(runs=2).runs
    2
    """
    path = paths.find(params or worlds.default().default_study, "params", ".yaml")
    given = {"tasks": tasks, "models": models, "conditions": conditions, "effort": effort}
    chosen = validate(_Chosen, given, "")
    tasks, models, conditions = chosen.tasks, chosen.models, chosen.conditions
    name = re.sub(r"[^\w .-]+", "-", path.stem).strip(" .-") or "study"
    study = validate(Study, {"name": name} | read_yaml(path), path.name)

    # A results folder keeps the limits that the study leaves unset.
    content: dict[str, Any] = study.model_dump() | {"limits": study.limits}
    for key in filter(content.get, ("data", "recording")):
        content[key] = (path.parent / content[key].expanduser()).resolve()
    if data:
        content["data"] = paths.typed(data, "data")
    if database := database or os.environ.get(paths.DATABASE_VARIABLE):
        content["database"] = from_here(database)
    if budget_usd is not None:
        content["budget_usd"] = budget_usd
    if runs is not None:
        content["runs"] = runs
    if conditions:
        picked = pick(conditions, list(study.conditions), "condition")
        content["conditions"] = {name: content["conditions"][name] for name in picked}
        content["baseline"] = None
    if models:
        content["models"] = named(study.models, as_list(models))
    if effort:
        content["models"] = [model | {"effort": effort} for model in content["models"]]

    narrowed = validate(Study, content, "")
    narrowed.baseline = study.baseline  # its runs may be in the folder from an earlier command
    narrowed._path, narrowed._has_all_conditions = path, not conditions
    for name, condition in study.conditions.items():
        if condition.tasks:
            pick(condition.tasks, narrowed._task_choices(), f"{path.name}: conditions.{name}: task")
    if tasks:
        narrowed.keep_tasks(tasks)
    return narrowed


def pick(wanted: Sequence[str], known: list[str], what: str) -> list[str]:
    names = list(dict.fromkeys(as_list(wanted)))
    if unknown := sorted(set(names) - set(known), key=names.index):
        few = len(known) <= MOST_LISTED
        hint = f", which has {', '.join(known)}" if few else f"; {did_you_mean(unknown[0], known)}"
        raise GbenchError(f"{what} '{unknown[0]}' is not in the study{hint}")
    return names
