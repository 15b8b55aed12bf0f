"""gbench goldens: the right answers of r1, r2 and a1, and a check of the toolkit's views."""

import shutil
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

from typer import Argument, Option

from gbench import paths
from gbench.errors import GbenchError

Data = Annotated[Path | None, Option(help="A folder with your own six tables.")]
Day = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], help="The day that the rules count from.")
]


def command(
    params: Annotated[
        str | None, Argument(help="A study whose data, reference date and verifier to use.")
    ] = None,
    data: Data = None,
    out_dir: Annotated[Path | None, Option(help="By default results/goldens.")] = None,
    reference_date: Day = None,
    verify: Annotated[
        bool, Option("--verify", help="Write nothing: compare the toolkit's views with them.")
    ] = False,
) -> None:
    """Derive the goldens twice, in pandas and in SQL, and write r1.csv, r2.csv and a1.csv."""
    from gbench.cli import pipeline
    from gbench.study.params import load_study

    study = load_study(params or paths.BUNDLED / "params" / "gateway.yaml", data=data)
    if reference_date:
        study.reference_date = reference_date.date()
    if verify:
        from gbench_lab.live.check import verify_views

        print("\n".join(verify_views(study)))
        return

    out_dir = out_dir or paths.results_folder("goldens")
    out_dir.mkdir(parents=True, exist_ok=True)
    notebook = paths.find("01_goldens", "notebooks", ".ipynb", study.project if params else None)
    pipeline.refuse_outdated([notebook])
    scratch = Path(mkdtemp(prefix="gbench-goldens-"))
    given = {"data": study.data, "reference_date": study.reference_date.isoformat()}
    try:
        pipeline.execute(notebook, scratch, given)
    except GbenchError as error:
        if str(scratch) not in str(error):  # the message may point to a traceback there
            shutil.rmtree(scratch)
        raise
    written = [shutil.copy(path, out_dir) for path in sorted((scratch / "goldens").iterdir())]
    shutil.rmtree(scratch)
    print("Written:", ", ".join(map(str, written)))
