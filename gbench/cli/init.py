"""gbench init: a working folder of one's own."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument

from gbench import paths, worlds
from gbench.formats import plural


def command(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks, params, tasks and recordings into DIR. No file is overwritten."""
    sources = {
        path.relative_to(paths.BUNDLED): path
        for part in ("notebooks", "params", "recordings", "tasks")
        for path in sorted((paths.BUNDLED / part).glob("[!.]*.*"))
    } | {Path(path.name): path for world in worlds.installed() for path in world.init_files}
    new = {name: source for name, source in sources.items() if not (folder / name).exists()}
    for name, source in new.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(".env\nresults/\n.ipynb_checkpoints/\n")
    kept = f", and kept {len(sources) - len(new)} that were there" if new != sources else ""
    print(f"Wrote {plural(len(new), 'file')} to {folder.resolve()}{kept}.")
    print("In that folder, `gbench run` uses them, and `jupyter lab` opens them.")
    if starter := worlds.default().starter:
        print(f"For questions and servers of your own, start from {starter}.")
