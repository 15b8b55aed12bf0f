"""What a world tells the reader of a runs_raw.csv."""

import pytest

from gbench import worlds
from gbench.errors import GbenchError
from gbench.results.runs_csv import read_runs_csv


class Shop(worlds.World):
    agent_prefix = "clerk/"
    swept = ("shelves",)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(worlds, "installed", lambda: [Shop()])

    def read(column, *rows):
        lines = [f"task,condition,outcome,correctness,total_tokens,model,{column}"]
        lines += [f"t,c,solved,100,5,{row}" for row in rows]
        (tmp_path / "runs.csv").write_text("\n".join(lines) + "\n")
        return read_runs_csv(tmp_path / "runs.csv")

    return read


def test_a_worlds_scripted_agents_are_marked(read):
    assert list(read("note", "clerk/a,", "reference/b,")["scripted"]) == [True, False]
    assert list(read("scripted", "clerk/a,", "b,yes", "c,")["scripted"]) == [True, True, False]
    assert "scripted" not in read("note", "b,")


def test_the_points_of_a_worlds_sweep_are_not_pooled(read):
    assert list(read("shelves", "a,4", "b,4")["shelves"]) == [4, 4]
    with pytest.raises(GbenchError, match="must not be pooled"):
        read("shelves", "a,4", "b,8")
