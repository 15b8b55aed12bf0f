"""A results folder that was stored with format 1 opens, whole, in every release."""

import json
from pathlib import Path

from gbench.results import runs

FOLDER = Path(__file__).parent / "format_1"


def holds(loaded, stored):
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


def test_nothing_stored_is_lost_and_the_runs_still_score():
    records = {path: runs.read_run(path) for path in runs.run_files(FOLDER)}
    records[FOLDER / "study.json"] = runs.read_manifest(FOLDER)
    for path, record in records.items():
        # The one migration: 0.1.0 wrote 0 where a column stated no tolerance.
        stored = path.read_text().replace('"tolerance":0.0', '"tolerance":null')
        assert holds(json.loads(record.model_dump_json()), json.loads(stored))
    table = runs.runs_table(FOLDER)
    assert table[["outcome", "exact"]].to_numpy().tolist() == [["clean", True], ["solved", True]]
