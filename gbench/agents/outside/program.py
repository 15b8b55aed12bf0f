"""Starting an outside program for one run, apart from the machine's keys and settings."""

import asyncio
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gbench.agents.outside.environment import WIRED, as_if_in, environment, search_path
from gbench.agents.outside.preset import (
    PLACES,
    Preset,
    Settings,
    check_places,
    fill,
    load_preset,
    merged,
)
from gbench.agents.outside.process import output_of
from gbench.errors import BrokenRunError, GbenchError
from gbench.files import digest
from gbench.records import Limits
from gbench.study import secrets
from gbench.study.agent import SCRIPT, AgentSpec
from gbench.study.masking import withhold

MOST_PROMPT_BYTES = 131_000  # Linux takes no longer variable
ASKING_SECONDS = 120
_ENV_FILE = re.compile(r"[=/']\.env('|$)")


@dataclass(frozen=True)
class Wiring:
    """All that a program is told about its run."""

    prompt: str
    system: str  # the task's. The server's instructions are for the program to fetch
    model: str  # as the provider names it
    provider: str
    effort: str
    limits: Limits
    base_url: str  # the provider meter's, with no path
    key: str = field(repr=False)  # works only at that meter, for this run
    mcp_url: str  # streamable HTTP, with no header needed


class Program:
    """`folder` is the study's, from which the paths in `spec` start."""

    def __init__(self, spec: AgentSpec, folder: Path) -> None:
        self._spec, self._folder, self._name = spec, folder.absolute(), spec.name
        self._preset = load_preset(spec.preset) if spec.preset else Preset(env=WIRED)

    def check(self, provider: str, effort: str = "default") -> str:
        """Its version, which for a script holds a digest, so that an edit changes it.

        Raises GbenchError if it is not installed, or cannot use this provider or effort.
        """
        preset, name = self._preset, self._name
        if os.name != "posix":
            raise GbenchError("an agent needs Linux or macOS; on Windows, use WSL")
        if not preset.providers.keys() & {provider, "*"}:
            raise GbenchError(f"{name} needs a model of {' or '.join(preset.providers)}")
        if effort not in ("default", *preset.efforts) and "{effort}" not in str(self._own()):
            how = ", ".join(preset.efforts) or 'any, if its args or env has "{effort}"'
            raise GbenchError(f"{name} cannot be given the effort {effort}; it takes {how}")
        if found := next((p for p in preset.machine_settings if Path(p).exists()), None):
            raise GbenchError(f"{name} would obey this machine's {found}; run it in a container")
        return self._version

    async def run(self, wiring: Wiring) -> str:
        """Its answer. A crash raises BrokenRunError. Cancelled, it ends with all its children."""
        preset = self._preset
        # Every program keeps its own system prompt. No text of a task goes in an argument or a
        # settings file, where it could be expanded, and none starts as a slash command does.
        text = re.sub(r"\A\s*(?=/)", "Task:\n", f"{wiring.system}\n\n{wiring.prompt}").strip()
        with _run_folder(text) as folder:
            args: list[str] = []
            env, files = self._environment(folder), self._catalog
            places = self._places(wiring, folder, text)
            at_effort = preset.at_effort if wiring.effort != "default" else Settings()
            for settings in preset, at_effort, self._own():
                args += map(str, fill(settings.args, places))
                env |= {name: str(value) for name, value in fill(settings.env, places).items()}
                files = merged(files, fill(settings.files, places))
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                written = content if isinstance(content, str) else json.dumps(content)
                (folder / name).write_text(written, encoding="utf-8")
            if not self._spec.preset:
                env = as_if_in(self._folder, args) | env | {"GBENCH_PROMPT": _as_variable(text)}
                (folder / "node_modules").symlink_to(self._folder / "node_modules")  # for npx
            printed = await output_of(self._name, [self._executable, *args], env, folder)
        return preset.read_answer(printed)

    def _places(self, wiring: Wiring, folder: Path, text: str) -> dict[str, Any]:
        seconds = wiring.limits.tool_seconds + 60  # so that gbench's own limit comes first
        places = {name: getattr(wiring, name) for name in PLACES} | {
            "EFFORT": wiring.effort.upper(),
            "folder": str(folder),
            "mentions": int(bool(re.search(r"(?<![A-Za-z\d])@\S", text))),
            "tool_seconds": seconds,
            "tool_ms": round(1000 * seconds),
        }
        providers = self._preset.providers
        return places | dict(fill(providers.get(wiring.provider, providers.get("*")), places))

    def _environment(self, folder: Path) -> dict[str, str]:
        return environment(folder / "home", self._path) | {"PWD": str(folder / "work")}

    def _own(self) -> Settings:
        """What the study adds, with its variables filled in and its paths made whole."""
        for text in (*self._spec.args, *self._spec.env.values()):
            check_places(text, self._name)
        args, env = secrets.expand_all([self._spec.args, self._spec.env])
        given = fill({"args": args} | env, {"key": ""})
        secrets.remember_all(given)
        for name, value in given.items():
            if withhold(setting := f"{name}={value}") != setting or _ENV_FILE.search(setting):
                raise GbenchError(
                    f'{self._name} may not be given the secret in {name}; "{{key}}" stands for a '
                    "key that works at gbench's meter"
                )
        if taken := sorted(env.keys() & {*WIRED, "GBENCH_PROMPT", "HOME"}):
            raise GbenchError(f"take {taken[0]} out of the env of {self._name}: gbench sets it")
        paths = {name: self._whole(value) for name, value in env.items()}
        return Settings(args=[self._whole(arg) for arg in args], env=paths)

    def _whole(self, word: str) -> str:
        """A file in the study's folder, or a folder that is written as a path, from anywhere."""
        flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        with suppress(OSError, RuntimeError, ValueError):  # it is no path at all
            path = self._folder / Path(value).expanduser()
            if path.is_file() or (re.search(r"[./]", value) and path.is_dir()):
                return f"{flag}{equals}{path}"
        return word

    @cached_property
    def _path(self) -> str:
        return search_path(self._folder)

    @cached_property
    def _executable(self) -> str:
        command = secrets.expand(self._spec.command or self._preset.program)
        if found := shutil.which(
            self._whole(command) if "/" in command else command, path=self._path
        ):
            return found
        if "/" in command and Path(path := self._whole(command)).is_file():
            advice = f"it is not executable; run `chmod +x {shlex.quote(path)}`"
        elif self._preset.install:
            advice = f"install it with `{self._preset.install}`, or give its path as `command`"
        elif " " in command:
            advice = "`command` is the program alone, and the rest goes in `args`"
        else:
            advice = "give a program on the PATH, such as python, or the path of an executable file"
        raise GbenchError(f"cannot run {command}: {advice}")

    @cached_property
    def _version(self) -> str:
        args, executable = self._own().args, Path(self._executable)
        if self._spec.preset:
            said = self._ask(["--version"]).strip()
            return number[0] if (number := re.search(r"\d+\.\d\S*", said)) else said[:40]
        paths = [Path(arg.partition("=")[2] if arg.startswith("--") else arg) for arg in args]
        files = [path for path in paths if path.is_absolute() and path.is_file()]
        if not files and (script := next(filter(SCRIPT.fullmatch, args), None)):
            raise GbenchError(f"there is no {script} in {self._folder}")
        for module in (arg.replace(".", "/") for flag, arg in pairwise(args) if flag == "-m"):
            files += [*self._folder.glob(f"{module}.py"), *self._folder.glob(f"{module}/**/*.py")]
        return digest(b"".join(file.read_bytes() for file in sorted(files) or [executable]))

    @cached_property
    def _catalog(self) -> dict[str, Any]:
        catalog = self._preset.catalog
        return {"catalog.json": catalog.amended(self._ask(catalog.args))} if catalog else {}

    def _ask(self, args: list[str]) -> str:
        async def ask(folder: Path) -> str:
            command, env = [self._executable, *args], self._environment(folder)
            async with asyncio.timeout(ASKING_SECONDS):
                return await output_of(self._name, command, env, folder)

        # In a thread, since a notebook's own already has an event loop.
        with _run_folder("") as folder, ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(asyncio.run, ask(folder)).result()
            except (BrokenRunError, TimeoutError) as error:
                why = str(error) or f"it gave no answer in {ASKING_SECONDS} s"
                raise GbenchError(f"`{self._executable} {' '.join(args)}` failed: {why}") from None


@contextmanager
def _run_folder(text: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="gbench-agent-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        (folder / "home").mkdir()
        (folder / "work").mkdir()
        (folder / ".env").touch()  # a search upwards ends here
        (folder / "input").write_text(text, encoding="utf-8", errors="replace")
        yield folder


def _as_variable(text: str) -> str:
    if len(text.encode(errors="replace")) > MOST_PROMPT_BYTES or "\0" in text:
        raise BrokenRunError(f"GBENCH_PROMPT holds {MOST_PROMPT_BYTES:,} bytes at most, and no NUL")
    return text
