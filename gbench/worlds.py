"""Worlds: the packages that bring a scenario's data, servers, scripted agents and commands.

A package registers an instance of `World` under the entry point group `gbench.worlds`. This
module is the only place where gbench looks for one. It imports none of gbench's packages, so
their types are `Any` here, and the docstrings name them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gbench.messages import say

GROUP = "gbench.worlds"

# From a condition's kind and value to a context in which its `Endpoint` is open.
OpenCondition = Callable[[str, Any], AbstractAsyncContextManager[Any]]
# What study.json records as a condition's definition.
Recorded = Mapping[str, str]


@dataclass(frozen=True)
class Published:
    """A runs_raw.csv that someone has published. It is known by its runs, however it was saved."""

    repository: str
    publisher: str
    runs: int
    first_tokens: frozenset[int]  # the total_tokens of its first few runs
    credit: str
    caution: str
    notebooks: Sequence[str] = ()  # those that report on it, if not the standard ones
    conditions: Mapping[str, str] = field(default_factory=dict)  # what each is, by name


@dataclass(frozen=True)
class OtherStudy:
    """What `gbench run` needs to know of a parameter file that has a `kind:`."""

    name: str
    notebooks: Sequence[str]
    table: str  # the file that it ends with under --no-report


class World:
    """What a world may offer. A subclass sets what it has, and the rest does nothing.

    >>> class Shop(World):
    ...     name = "shop"
    ...     def context(self, reference_date):
    ...         return f"Today is {reference_date}."
    """

    name = ""  # what a task's `over:` and a condition's `context:` call it
    condition_kinds: Collection[str] = ()  # keys that a condition may have in place of `url`
    # Each `kind:` of its other studies, with keys that only such a file has. One writes KIND.json.
    study_kinds: Mapping[str, Collection[str]] = {}
    agent_prefix: str | None = None  # how the model ids of its scripted agents begin
    best_path_agent: str | None = None  # the scripted agent that a report shows beside the models
    best_path_folder = "best_path"  # where that agent's runs are, inside a results folder
    swept: Sequence[str] = ()  # the keys of a `sweep:`; as columns of a CSV, they must not vary
    baselines: Sequence[str] = ()  # the conditions to compare with when no baseline is given
    published: Sequence[Published] = ()
    init_files: Sequence[Path] = ()  # what `gbench init` also copies
    starter = ""  # the file, among all that it copies, to begin a study of one's own from

    # The first world's are the defaults of every study.
    default_study = ""
    default_tasks: Sequence[str] = ()
    default_data = Path("data")
    reference_date = date(1970, 1, 1)

    def start(
        self, data: Path | None, reference_date: date, folder: Path
    ) -> AbstractContextManager[OpenCondition]:
        """Load what a study's conditions of `condition_kinds` share. Paths start from `folder`."""
        raise NotImplementedError

    def scripted_agent(self, model_id: str) -> Any:
        """A fresh `Model` for an id that has `agent_prefix`. An unknown id is a GbenchError."""
        raise NotImplementedError

    def context(self, reference_date: date) -> str:
        """The text that `context: <name>` adds to a server's instructions."""
        return ""

    def schema(self) -> Mapping[str, Any]:
        """The tables of a golden that is `over: <name>`, each with its columns' SQL types."""
        return {}

    def read_tables(self, data: Path | None, names: list[str]) -> dict[str, dict[str, list[Any]]]:
        """Those of the schema's tables that are named, each as its columns' values."""
        return {}

    def open_database(self, url: str, login: tuple[str, str] | None) -> Any:
        """A verifier's `Database`, for a URL that is this world's and not SQLAlchemy's."""
        return None

    def check_live_data(self, study: Any) -> list[str]:
        """Refuse a `Study` whose verifier's `tables` differ from its data. Returns notes."""
        return []

    def describe(self, condition: Recorded) -> str:
        """What a condition of this world's is, in a few words for the report. Else nothing."""
        return ""

    def verify_goldens(self, study: Any) -> list[str]:
        """For `gbench goldens --verify`: refuse a `Study` whose views differ. Returns notes."""
        return []

    def cautions(self, conditions: Mapping[str, Recorded]) -> list[str]:
        """What a report must say about these conditions, given by name."""
        return []

    def commands(self) -> Mapping[str, Callable[..., None]]:
        """Typer commands, by name. They import heavy libraries only when they run."""
        return {}

    def other_study(self, kind: str, path: Path, flags: dict[str, Any]) -> OtherStudy | None:
        """Check a parameter file and the flags given with it, if `kind` is this world's."""
        return None

    def notebooks_for(self, conditions: Collection[Recorded]) -> Sequence[str]:
        """The notebooks of a study with these conditions, for a folder that records none."""
        return ()


@cache
def installed() -> list[World]:
    """Every world. gbench's own comes first, so that installing another changes no default."""
    found = []
    points = entry_points(group=GROUP)
    for point in sorted(points, key=lambda p: (not p.dist or p.dist.name != "gbench", p.name)):
        try:
            if not isinstance(world := point.load(), World):
                raise TypeError("its entry point must name an instance of World")
            found.append(world)
        except Exception as error:
            say(f"The world {point.name} is left out, since it cannot be loaded: {error}")
    return found


def default() -> World:
    return next(iter(installed()), World())


def named(name: str | None) -> World | None:
    return next((world for world in installed() if world.name == name), None)


def condition_kinds() -> dict[str, World]:
    """Each key that can define a condition, besides `url` and `command`, with its world."""
    return {kind: world for world in installed() for kind in world.condition_kinds}


def of_agent(model_id: str) -> World | None:
    """The world that has this scripted agent, or None for a language model."""
    scripting = (w for w in installed() if w.agent_prefix and model_id.startswith(w.agent_prefix))
    return next(scripting, None)


def published(tokens: Collection[float]) -> Published | None:
    """The published file whose runs have these token counts."""
    files = (file for world in installed() for file in world.published)
    return next((f for f in files if len(tokens) == f.runs and f.first_tokens <= set(tokens)), None)


def published_in(repository: str | None) -> Published | None:
    """The published file of the repository that headline.json names as `published_by`."""
    files = (file for world in installed() for file in world.published)
    return next((file for file in files if file.repository == repository), None)


def study_kinds() -> dict[str, Collection[str]]:
    return {kind: keys for world in installed() for kind, keys in world.study_kinds.items()}
