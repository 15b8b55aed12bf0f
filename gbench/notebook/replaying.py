"""Replaying a recording from a notebook."""

from pathlib import Path

from gbench.errors import GbenchError
from gbench.messages import say
from gbench.results.recording import replay_folder
from gbench.study.params import Study
from gbench.validation import as_list


async def replay(
    study: Study,
    recording: str | Path,
    out_dir: str | Path | None = None,
    models: str | list[str] | None = None,
    runs: int | None = None,
) -> Path:
    """Send a recording's calls to the study's conditions as they are now, and return the folder.

    It calls no model. By default the folder is results/<the study's name>-replay.

    >>> folder = await replay(study, "results/pilot")  # doctest: +SKIP
    """
    from gbench.collect import replay as replaying  # it imports the MCP client

    folder = replay_folder(study.name, recording, out_dir)
    summary = await replaying.replay(study, recording, folder, models and as_list(models), runs)
    if not summary.scored:
        raise GbenchError(summary.unfinished)
    say(f"Replayed {summary.scored:,} of {summary.planned:,}. No model was called.")
    return folder
