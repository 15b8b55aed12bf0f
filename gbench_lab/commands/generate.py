"""gbench generate: another dataset of the same kind."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gbench.errors import GbenchError
from gbench_lab.commands.goldens import Day


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the six CSV files go.")],
    seed: Annotated[int | None, Option(help="By default that of the bundled data.")] = None,
    accounts: Annotated[int | None, Option(help="From 40 to 50,000; by default 1,200.")] = None,
    reference_date: Day = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace tables in DIR.")] = False,
) -> None:
    """Generate the six tables, with every edge of the rules planted, for use with --data."""
    from gbench_lab.dataset_schema import SCHEMA
    from gbench_lab.generate import generate as generate_tables
    from gbench_lab.generate import write_dataset

    present = [name for name in SCHEMA if (folder / f"{name}.csv").exists()]
    if present and not overwrite:
        raise GbenchError(f"{folder} already holds {present[0]}.csv; --overwrite replaces it")
    day = reference_date and reference_date.date()
    given: dict[str, Any] = {"seed": seed, "accounts": accounts, "reference_date": day}
    tables = generate_tables(**{key: v for key, v in given.items() if v is not None})
    write_dataset(tables, folder)
    print(f"Written to {folder}: {sum(map(len, tables.values())):,} rows in six files.")
    if day:
        print(f"A study on them needs the line `reference_date: {day}`.")
