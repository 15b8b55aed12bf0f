"""gbench compare: write a study of some servers, directly and through savers, and run it."""

import math
import os
import shlex
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gbench import paths, via
from gbench.cli import run
from gbench.cli.task_source import Database
from gbench.errors import GbenchError
from gbench.formats import plural
from gbench.messages import say
from gbench.paths import DATABASE_VARIABLE

BASELINE, BUDGET_USD = "direct", 10.0
# More questions tell more than repeats of the same ones do, so only a short list is repeated.
RUNS_A_CONDITION, MOST_RUNS = 50, 5
API_BASE_VARIABLE = "GBENCH_API_BASE"

Params = dict[str, Any]


def command(
    servers: Annotated[str, Argument(help="An MCP client's config, such as .mcp.json.")],
    questions: Annotated[str, Argument(help="A file, a folder or a glob of questions.")],
    model: Annotated[str, Option(help="A litellm id, such as anthropic/claude-haiku-4-5.")],
    agent: Annotated[run.Repeated, Option(help="A preset, such as codex; may be repeated.")] = None,
    database: Database = None,
    through: Annotated[run.Repeated, Option(help="Only this saver; may be repeated.")] = None,
    budget: Annotated[float | None, Option(help="USD in all. By default 10.")] = None,
    out_dir: Annotated[Path | None, Option(help="By default results/compare-<questions>.")] = None,
    api_base: Annotated[str | None, Option(help="The address of your own model server.")] = None,
    api_key_env: Annotated[str | None, Option(help="The variable that holds its key.")] = None,
    price: Annotated[str | None, Option(help="USD a million tokens: IN,OUT[,CACHED].")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Write the study; show its cost.")] = False,
) -> None:
    """Rank your servers, directly and through each token saver, by the cost of a correct answer."""
    from gbench.files import lock
    from gbench.results import store
    from gbench.study import secrets

    secrets.load_env()
    stem = "".join(c for c in Path(questions).stem if c.isalnum() or c in "-_")
    out_dir = paths.typed(out_dir or paths.results_folder(f"compare-{stem}".rstrip("-")))
    spec = _model(model, api_base, api_key_env, price)
    agents = dict.fromkeys(agent or [via.LOOP])
    models = [deepcopy(spec) | ({} if name == via.LOOP else {"agent": name}) for name in agents]
    params = partial(_params, servers, questions, models, database, through)
    wanted = _check(params(paths.working_folder()) | {"budget_usd": budget or 0})
    file = StudyFile(out_dir)
    if file.is_edited(params(out_dir)):
        say(f"Running {paths.shown(file.path)} as you edited it.")
        run.command(str(file.path), out_dir, budget=budget, dry_run=dry_run)
        return
    if budget is None:  # only a study that has begun keeps a larger one
        budget = file.last.get("budget_usd", BUDGET_USD)
        budget = budget if store.run_files(out_dir) else min(budget, BUDGET_USD)
    with lock(out_dir / ".compare.lock"):
        earlier, files = file.last, store.run_files(out_dir)
        try:
            (_plan if dry_run else _run)(file, params(out_dir) | {"budget_usd": budget}, wanted)
            earlier = earlier if dry_run else {}
        finally:
            if earlier and files and files == store.run_files(out_dir):
                file.write(earlier)  # it stays the study of the runs that are there
            say(f"The study is {paths.shown(file.path)}, for you to edit and `gbench run`.")


def _plan(file: "StudyFile", params: Params, wanted: int) -> None:
    runs = _affordable(file.path.parent, wanted, params["budget_usd"]) or wanted
    file.write(params | {"runs": runs})
    run.command(str(file.path), file.path.parent, dry_run=True)
    if runs > 1:
        print("It asks each question once, then repeats them as far as the budget goes.")


def _run(file: "StudyFile", params: Params, wanted: int) -> None:
    """One run of each comes first, since only real runs show what more would cost."""
    from gbench.results import store

    out_dir = file.path.parent

    def unfinished() -> str | None:
        return store.read_manifest(out_dir).unfinished if store.run_files(out_dir) else None

    def attempt(runs: int, no_report: bool) -> None:
        file.write(params | {"runs": runs})
        run.command(str(file.path), out_dir, no_report=no_report)

    # With the same study, the folder's runs already show that.
    if wanted > 1 and not (file.was(params) and _affordable(out_dir, wanted, 0)):
        try:
            attempt(1, no_report=True)
        except GbenchError as error:
            if str(error) != unfinished():  # what was finished still gets its report
                raise
    runs = _affordable(out_dir, wanted, params["budget_usd"]) or 1
    short = f"; a larger --budget would make it {wanted}" * (runs < wanted)
    say(f"Each question gets {plural(runs, 'run')} under each condition{short}.")
    attempt(runs, no_report=False)


def _affordable(out_dir: Path, wanted: int, budget: float) -> int | None:
    """How many runs the budget pays for, once the folder has the first of each."""
    from gbench.collect.forecast import MARGIN
    from gbench.results import store

    if not store.run_files(out_dir):
        return None
    manifest = store.read_manifest(out_dir)
    done = {
        each.key: each.cost(manifest.models[each.key.model].price)
        for _, each in store.read_runs(out_dir)
        if each.ending.scored
    }
    planned = {key[:4] for key in manifest.planned}
    own = {key: cost for key, cost in done.items() if key[:4] in planned}
    if not (first := [cost for key, cost in own.items() if key.run == 1]):
        return None
    a_round = sum(first) / len(first) * len(planned)
    left = budget - (manifest.spent_usd - sum(own.values())) - a_round
    more = max(left, 0) // (MARGIN * a_round) if a_round else wanted
    return max(min(wanted, 1 + int(more)), *(key.run for key in own))


class StudyFile:
    """The study in a results folder. A copy of what was last written shows a user's edits."""

    def __init__(self, folder: Path) -> None:
        from gbench.study.yamlfile import read_yaml

        self.path, self._copy = folder / "study.yaml", folder / paths.COMPARED
        self.last: Params = read_yaml(self._copy) if self._copy.exists() else {}

    def was(self, params: Params) -> bool:
        """Whether the study last written is this one, at any size."""
        size = {"runs": None, "budget_usd": None}
        return params | size == self.last | size

    def is_edited(self, params: Params) -> bool:
        """Refuses if the edits are to a study other than `params`, which would replace them."""
        if not self.path.exists():
            return False
        if self.last and self.path.read_bytes() == self._copy.read_bytes():
            return False
        if self.was(params):
            return True
        shown = shlex.quote(paths.shown(self.path))
        raise GbenchError(
            f"this command would replace your edits to {shown}. Use `gbench run {shown}`, "
            "or delete the file, or pass another --out-dir"
        )

    def write(self, params: Params) -> None:
        import yaml

        from gbench.files import write_atomically

        text = yaml.safe_dump(params, sort_keys=False, default_flow_style=None, allow_unicode=True)
        for path in self._copy, self.path:
            write_atomically(path, f"# From gbench compare. Paths start at this folder.\n{text}")


def _params(
    servers: str,
    questions: str,
    models: list[Params],
    database: str | None,
    through: list[str] | None,
    folder: Path,
) -> Params:
    """The study, for a file in `folder`. The servers' keys stay in their config."""
    from gbench.study.database import from_here
    from gbench.study.server import SAVER_NAMES

    def relative(path: str) -> str:
        # A config that is a link still belongs to the project that it is in.
        return os.path.relpath(paths.typed(Path(path).parent) / Path(path).name, folder)

    params: Params = {"name": "compare", "tasks": [relative(questions)]}
    if database:
        os.environ.pop(DATABASE_VARIABLE, None)  # it would win over the file
        is_file = Path(place := from_here(database)).is_absolute()
        params["database"] = relative(place) if is_file else _keyless(place, DATABASE_VARIABLE)
    config = {"servers": relative(servers)}
    savers = through or SAVER_NAMES
    if unknown := [name for name in savers if name not in SAVER_NAMES]:
        raise GbenchError(f"there is no saver '{unknown[0]}'; use {', '.join(SAVER_NAMES)}")
    conditions = {BASELINE: config} | {name: config | {"through": name} for name in savers}
    return params | {"models": models, "baseline": BASELINE, "conditions": conditions}


def _model(name: str, api_base: str | None, key_variable: str | None, price: str | None) -> Params:
    spec: Params = {"id": name}
    if api_base:
        spec["api_base"] = _keyless(api_base, API_BASE_VARIABLE)
    if key_variable:
        if not os.environ.get(key_variable):  # it is not repeated, since it may be the key itself
            raise GbenchError("--api-key-env takes the name of a variable that is set")
        spec["api_key"] = f"${{{key_variable}}}"
    if price:
        try:
            rates = [float(rate.strip(" $")) for rate in price.split(",")]
        except ValueError:
            rates = []
        if len(rates) not in (2, 3) or not all(0 <= rate < math.inf for rate in rates):
            raise GbenchError("--price takes USD a million tokens: IN,OUT or IN,OUT,CACHED")
        spec["price"] = dict(zip(("input", "output", "cached_input"), rates, strict=False))
    return spec


def _keyless(url: str, variable: str) -> str:
    """A URL that may hold a key is left to the environment."""
    from gbench.study import secrets

    secrets.remember_all([url])
    if secrets.redact(url) == url == secrets.without_credentials(url):
        return url
    os.environ[variable] = url
    return f"${{{variable}}}"


def _check(params: Params) -> int:
    """Reads the config and the questions before anything is written. Gives the runs that suit."""
    from gbench.gateway.endpoints import target
    from gbench.study.params import Study
    from gbench.validation import validate

    study = validate(Study, params, "")
    study._path = paths.working_folder() / "study.yaml"
    target(study.conditions[BASELINE], study.folder)
    tasks = study.load_tasks()
    study.database_of(next(iter(tasks.values())))
    return min(math.ceil(RUNS_A_CONDITION / len(tasks)), MOST_RUNS)
