"""gbench export: what a live gateway needs, ready to paste."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gbench_lab.commands.goldens import Data


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    params: Annotated[
        str, Argument(help="The study whose table paths, data and reference date to use.")
    ] = "cdata-gateway",
    data: Data = None,
    warehouse_key: Annotated[
        str, Option(help="DIM_ACCOUNT's column for the CRM's id, such as SFDC_ACCOUNT_ID.")
    ] = "CRM_ACCOUNT_ID",
) -> None:
    """Write the context entries, server instructions, views, tool SQL and three workbooks."""
    from gbench.study.params import load_study
    from gbench_lab.live.export import export_live

    written = export_live(load_study(params, data=data), folder, warehouse_key)
    print(f"Written to {folder}: {', '.join(written)}")
