"""The lab's commands. Each imports what it needs when it runs, so that help is instant."""

from collections.abc import Callable

from gbench_lab.commands import export, generate, goldens, load, serve

COMMANDS: dict[str, Callable[..., None]] = {
    "goldens": goldens.command,
    "serve": serve.command,
    "generate": generate.command,
    "load": load.command,
    "export": export.command,
}
