"""gbench load: the dataset into live systems."""

from typing import Annotated

from typer import Argument

from gbench_lab.commands.goldens import Data


def command(
    target: Annotated[
        str,
        Argument(help="A SQLAlchemy URL, or a study with a verifier, such as cdata-gateway."),
    ],
    data: Data = None,
) -> None:
    """Add the dataset's rows to live tables. It deletes nothing, and is safe to repeat."""
    from gbench_lab.live.load import load_live

    for line in load_live(target, data):
        print(line, flush=True)
