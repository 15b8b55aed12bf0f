"""The catalog study's parameters, validated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    field_validator,
    model_validator,
)

from gbench import paths
from gbench.errors import GbenchError
from gbench.gateway.layers.find_run.calls import SearchTools
from gbench.records import Price, Usage
from gbench.study.params import Condition, Count, pick
from gbench.study.yamlfile import read_yaml
from gbench.validation import Names, Strict, as_list, validate

FULL_SIZE = 192
MAX_SIZE = 16 * FULL_SIZE

Transport = Literal["memory", "http", "stdio"]
MODES = ["direct", "selected", "find_run", "fastmcp", "fastmcp_markdown"]
Sizes = Annotated[
    list[Annotated[int, Field(ge=1, le=MAX_SIZE, strict=True)]],
    AfterValidator(lambda sizes: sorted({*sizes, FULL_SIZE})),
]


class CatalogCondition(Condition):
    fronts_catalog: bool = False  # only then is any tool called there
    search: SearchTools | None = None

    @model_validator(mode="after")
    def _calls_are_allowed(self) -> Self:
        if self.fronts_catalog and not self.remote:
            raise ValueError("fronts_catalog goes with url or command")
        if self.search and not self.fronts_catalog:
            raise ValueError("search goes with `fronts_catalog: true`, since it calls tools")
        if self.search and self.find_run:
            raise ValueError("give search or find_run, not both")
        return self


class OfStudy(Strict):
    """A condition of another parameter file."""

    study: str
    condition: str


class CatalogParams(Strict):
    kind: Literal["catalog"] = "catalog"
    name: str = Field(default="catalog", pattern=r"^\w[\w .-]*$")
    sizes: Sizes = [12, 48, FULL_SIZE, 768, MAX_SIZE]
    runs: Count = 30
    stdio_starts: Count = 1
    transports: list[Transport] = ["memory", "http", "stdio"]
    tools: list[str] | OfStudy | Condition | None = None  # files, or one of `conditions`
    requests: Path | None = None
    prompt_tokens: NonNegativeInt = 2_000
    result_tokens: NonNegativeInt = 500
    price: Price = Field(
        default_factory=lambda: Price(input=3.0, cached_input=0.3, cache_write=3.75, output=15.0)
    )
    conditions: dict[str, CatalogCondition] = Field(default={}, max_length=50)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("tools", mode="plain")
    @classmethod
    def _one_source(cls, given: Any) -> Any:
        if isinstance(given, str) and given.startswith(("http://", "https://")):
            given = {"url": given}
        if isinstance(given, dict):
            kind = OfStudy if given.keys() & OfStudy.model_fields.keys() else Condition
            return kind.model_validate(given)
        match given := as_list(given):
            case None:
                return None
            case [_, *_] if all(name and isinstance(name, str) for name in given):
                return given
        raise ValueError("give files, the name of a condition, or a server's keys")

    @model_validator(mode="after")
    def _conditions_fit(self) -> Self:
        if self.tools and any(each.fronts_catalog for each in self.conditions.values()):
            raise ValueError("fronts_catalog calls the bundled tools, so it goes without `tools:`")
        if taken := [name for name in self.conditions if name in MODES]:
            raise ValueError(f"the condition '{taken[0]}' has the name of a mode; rename it")
        return self

    @property
    def folder(self) -> Path:
        """The folder of the parameter file, from which its paths start."""
        return self._folder

    def cost(self, **tokens: int) -> float:
        """The dollars of one turn at this study's prices, from its tokens of each kind.

        >>> CatalogParams().cost(cached_input=1_000_000, output=100_000)
        1.8
        """
        return self.price.cost(Usage.model_validate({"uncached_input": 0, "output": 0} | tokens))


class _Chosen(Strict):
    conditions: Names | None


def load_params(
    params: str | Path = "catalog",
    *,
    runs: int | None = None,
    conditions: Sequence[str] | None = None,
    tools: str | Path | None = None,
    requests: str | Path | None = None,
) -> CatalogParams:
    """The parameters in a file, or the bundled ones, narrowed as the command line's flags do."""
    path = paths.find(params, "params", ".yaml")
    content = {"name": path.stem} | read_yaml(path)
    validate(CatalogParams, content, path.name)
    if tools:
        content["tools"] = str(paths.typed(tools, "tools"))
    if requests:
        content["requests"] = paths.typed(requests, "requests")
    study = validate(CatalogParams, content | ({} if runs is None else {"runs": runs}), "")
    study._folder = path.parent
    match study.tools:
        case [str(name)] if name in study.conditions:
            study.tools = study.conditions.pop(name)
        case list(names):
            study.tools = files = [str(path.parent / Path(name).expanduser()) for name in names]
            if gone := [file for file in files if not Path(file).is_file()]:
                raise GbenchError(f"tools: {gone[0]} is neither a file nor one of the conditions")
    if study.requests:
        study.requests = path.parent / study.requests.expanduser()
        if not study.requests.is_file():
            raise GbenchError(f"the requests file {study.requests} does not exist")
    if conditions := validate(_Chosen, {"conditions": conditions}, "").conditions:
        picked = pick(conditions, list(study.conditions), "condition")
        study.conditions = {name: study.conditions[name] for name in picked}
    return study
