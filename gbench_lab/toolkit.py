"""Curated tools as data: views, and SQL with typed parameters, from a YAML file."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from gbench.errors import GbenchError
from gbench.records import Row
from gbench.study.yamlfile import read_yaml
from gbench.validation import Names, Strict, validate
from gbench_lab.backend import Backend, Store
from gbench_lab.schema import find_table
from gbench_lab.servers.sql_tools import as_csv
from gbench_lab.servers.tools import LabTool, Parameter
from gbench_lab.sql.messages import Access, ToolError

TOOLKIT_FILE = Path(__file__).with_suffix(".yaml")

SqlName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")]
ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
# `account_id:` alone, or with only a description after it, is a required string.
_Shorthand = BeforeValidator(lambda p: {"description": p or ""} if isinstance(p, str | None) else p)
_TRIAL_VALUES = {"string": "1", "integer": 1, "number": 1.0, "boolean": True}


class CuratedTool(Strict):
    name: ToolName | None = None  # what the model calls it, if not its key in the file
    description: str
    parameters: dict[SqlName, Annotated[Parameter, _Shorthand]] = {}
    sql: str
    writes: bool = False
    tasks: Names | None = None  # offered on these tasks only

    @model_validator(mode="after")
    def _plain_parameters(self) -> Self:
        for name, parameter in self.parameters.items():
            if parameter.type == "object":
                raise ValueError(f"{name}: use string, integer, number, boolean or date")
        return self


class Toolkit(Strict):
    instructions: str = ""
    views: dict[SqlName, str] = Field(default={}, max_length=50)
    tools: dict[ToolName, CuratedTool] = Field(min_length=1, max_length=200)
    surfaces: dict[str, Names] = {}  # left out, `toolkit` offers every tool
    goldens: dict[str, str] = {}  # by task: SQL over the views that must give its golden

    _source: str = PrivateAttr(default="")

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        self.surfaces = self.surfaces or {"toolkit": list(self.tools)}
        lowered = [name.lower() for name in self.views]
        if taken := [n for n in self.views if find_table([n]) or lowered.count(n.lower()) > 1]:
            raise ValueError(f"views.{taken[0]}: a table or another view has that name")
        for surface, keys in self.surfaces.items():
            if unknown := [key for key in keys if key not in self.tools]:
                raise ValueError(f"surfaces.{surface}: '{unknown[0]}' is not one of the tools")
            names = [self.tools[key].name or key for key in keys]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"surfaces.{surface}: two tools are named {twice[0]}")
        return self

    def access(self, writes: bool = False) -> Access:
        return Access(("INSERT",) if writes else ("SELECT",), views=tuple(self.views.items()))


def load_toolkit(path: Path | None = None) -> Toolkit:
    path = path or TOOLKIT_FILE
    if not path.is_file():
        raise GbenchError(f"there is no toolkit file {path}")
    kit = validate(Toolkit, read_yaml(path), path.name)
    kit._source = path.name
    return kit


async def checked_tools(
    kit: Toolkit, surface: str, backend: Backend
) -> list[tuple[LabTool, list[str] | None]]:
    """A surface's tools, each with its tasks. All SQL is tried first, so no model meets a typo."""
    if surface not in kit.surfaces:
        known = ", ".join(kit.surfaces)
        raise GbenchError(f"{kit._source} has no surface '{surface}'; it has {known}")
    await _check_views(kit, backend)
    tools = []
    for key in kit.surfaces[surface]:
        tool = kit.tools[key]
        values = {name: _trial_value(p, backend) for name, p in tool.parameters.items()}
        await _try(kit, f"tools.{key}", backend, tool.sql, kit.access(tool.writes), values)
        tools.append((_lab_tool(key, tool, kit.access(tool.writes)), tool.tasks))
    return tools


async def golden_rows(backend: Backend, kit: Toolkit) -> dict[str, list[Row]]:
    """What the views give for each task, to compare with its golden."""
    await _check_views(kit, backend)
    return {
        task: await _try(kit, f"goldens.{task}", backend, sql, kit.access())
        for task, sql in kit.goldens.items()
    }


def _lab_tool(key: str, tool: CuratedTool, access: Access) -> LabTool:
    async def run(store: Store, /, **arguments: Any) -> str:
        return as_csv(await store.run(tool.sql, access, arguments))

    return LabTool(tool.name or key, tool.description.strip(), run, tool.parameters, tool.writes)


def _trial_value(parameter: Parameter, backend: Backend) -> Any:
    if parameter.values or parameter.default is not None:
        return parameter.values[0] if parameter.values else parameter.default
    return _TRIAL_VALUES.get(parameter.type, backend.reference_date)


async def _check_views(kit: Toolkit, backend: Backend) -> None:
    for name in kit.views:
        await _try(kit, f"views.{name}", backend, f'SELECT * FROM "{name}" LIMIT 0', kit.access())


async def _try(
    kit: Toolkit,
    place: str,
    backend: Backend,
    sql: str,
    access: Access,
    values: dict[str, Any] | None = None,
) -> list[Row]:
    try:
        result = await Store(backend).run(sql, access, values)
    except ToolError as error:
        problem = str(error).splitlines()[0]
        if problem.startswith("This tool runs"):
            problem = "the SQL must be a SELECT, or in a tool with `writes: true` an INSERT"
        raise GbenchError(f"{kit._source}: {place}: {problem}") from None
    return [{k: "" if v is None else str(v) for k, v in row.items()} for row in result.records]
