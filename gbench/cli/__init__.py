"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import gc
import io
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from gbench import worlds
from gbench.cli import compare, goldens, init, pipeline, prices, report, run, score
from gbench.errors import GbenchError
from gbench.overhead import start_lean

app = typer.Typer(
    help="What a correct answer costs through an MCP gateway, and whether a difference is real.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"gbench {metadata.version('gbench')}")
        raise typer.Exit


app.command("compare")(compare.command)
app.command("run")(run.command)
app.command("report")(report.command)
app.command("score")(score.command)
app.command("goldens")(goldens.command)
app.command("prices")(prices.command)
app.command("init")(init.command)
for world in worlds.installed():
    for name, command in world.commands().items():
        app.command(name)(command)


def main() -> None:
    start_lean()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with pipeline.naming_full_disk(Path.cwd()):
            app()
    except (GbenchError, OSError) as error:
        print(f"gbench: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # or leaving walks every object once more
