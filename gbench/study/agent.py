"""How a parameter file names an outside program that runs a model in place of gbench's loop."""

import re
from pathlib import PurePath
from typing import Any, Self

from pydantic import Field, model_validator

from gbench.validation import Strict

PRESET_NAMES = ("codex", "gemini-cli", "opencode", "claude-code")
SCRIPT = re.compile(r"[^-@:][^:\n]*\.(py|[cm]?[jt]s|sh|rb|jar)")
_PLAIN_WORDS = {"agent", "main", "run", "app", "index", "client"}  # no names, in a sentence
_LAUNCHER = re.compile(r"-.*|python[\d.]*|node|deno|bunx?|npx|uvx?|pipx|poetry|(ba|z)?sh|go|run")


class AgentSpec(Strict):
    """A preset, or any `command`. Beside a preset, `command` is where its program is."""

    preset: str | None = None
    command: str | None = Field(default=None, min_length=1)
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)
    name: str = Field(default="", pattern=r"^[\w.-]{0,40}$")  # by default the preset's or script's
    # Not among the limits: it ends only broken runs, so a resume may change it. The default is
    # more than any wait between a client's own retries.
    idle_seconds: float = Field(default=900, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.preset not in PRESET_NAMES and (self.preset is not None or not self.command):
            raise ValueError(
                f"use one of {', '.join(PRESET_NAMES)}, or a program's command and args"
            )
        words = [PurePath(word).name for word in (self.command or "", *self.args)]
        stems = {word: PurePath(word).stem for word in words if SCRIPT.fullmatch(word)}
        scripts = (word if stem in _PLAIN_WORDS else stem for word, stem in stems.items())
        others = (word for word in words if word and not _LAUNCHER.fullmatch(word))
        own = re.sub(r"[^\w.-]+", "-", next(scripts, None) or next(others, words[0]))[:40]
        self.name = self.name or self.preset or own or "agent"
        return self
