"""gbench prices: which table of prices is in use, and a newer one."""

from typing import Annotated

from typer import Argument, Option

from gbench.errors import GbenchError


def command(
    source: Annotated[
        str | None,
        Argument(help="For --refresh: a URL or a file. By default litellm's published table."),
    ] = None,
    refresh: Annotated[bool, Option("--refresh", help="Fetch a table, and use it.")] = False,
    reset: Annotated[bool, Option("--reset", help="Go back to the installed table.")] = False,
) -> None:
    """Say which table of model prices new runs use, or fetch a newer one."""
    if source and not refresh:
        raise GbenchError(f"to use the prices in {source}, add --refresh")
    if refresh and reset:
        raise GbenchError("give --refresh or --reset, not both")
    from gbench.models import price_table

    if reset:
        price_table.cache_file().unlink(missing_ok=True)
    if refresh:
        price_table.refresh(source)
    if table := price_table.refreshed():
        print(f"New runs use {table}. Models with a price: {len(table.entries):,}.")
    else:
        print("New runs use litellm's table, as installed. --refresh fetches a newer one.")
