"""gbench generate: another dataset of the same kind."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gbench_lab as lab
from gbench.cli.goldens import Day
from gbench.errors import GbenchError


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the six CSV files go.")],
    seed: Annotated[int | None, Option(help="By default that of the bundled data.")] = None,
    accounts: Annotated[int | None, Option(help="From 40 to 50,000; by default 1,200.")] = None,
    reference_date: Day = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace tables in DIR.")] = False,
) -> None:
    """Generate the six tables, with every edge of the rules planted, for use with --data."""
    present = [name for name in lab.SCHEMA if (folder / f"{name}.csv").exists()]
    if present and not overwrite:
        raise GbenchError(f"{folder} already holds {present[0]}.csv; --overwrite replaces it")
    day = reference_date and reference_date.date()
    given: dict[str, Any] = {"seed": seed, "accounts": accounts, "reference_date": day}
    tables = lab.generate_dataset(**{key: v for key, v in given.items() if v is not None})
    lab.write_dataset(tables, folder)
    print(f"Written to {folder}: {sum(map(len, tables.values())):,} rows in six files.")
    if day:
        print(f"A study on them needs the line `reference_date: {day}`.")
