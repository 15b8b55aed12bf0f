"""Checking what people type against a pydantic model, with one-line errors."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from gbench.errors import GbenchError
from gbench.messages import did_you_mean


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[list[str], BeforeValidator(as_list)]


class Strict(BaseModel):
    """A model that names an unknown key, and the key that was probably meant."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = cls.known_keys()
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key '{key}'; {did_you_mean(str(key), known)}")
        return given


ModelT = TypeVar("ModelT", bound=BaseModel)


def validate(model: type[ModelT], content: Any, source: str) -> ModelT:
    """`content` as a `model`. An error names the place, never the value: it may be a key."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"].startswith("date_"):
            problem = "write the date as YYYY-MM-DD"
        raise GbenchError(": ".join(part for part in (source, place, problem) if part)) from None
