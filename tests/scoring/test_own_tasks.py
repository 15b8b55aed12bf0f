"""Tasks of a user's own, from their files to `gbench score`."""

import json
import subprocess
import sys
from datetime import date

import pytest
from typer.testing import CliRunner

from gbench.cli import app
from gbench.errors import GbenchError
from gbench.score import derive_golden, score_answer
from gbench.study.tasks import Task, load_task
from tests.scoring.tables import bundled, right_rows, table

SHOPS = "shop,revenue,opened,open_late\nNorth,1204.567,2019-03-04,yes\nSouth,80,2021-11-30,no\n"
HEADER = "| Shop | Revenue | Opened | Open late? |\n|-|-|-|-|\n"


@pytest.fixture
def own(tmp_path):
    def build(golden=SHOPS, more=""):
        (tmp_path / "right.csv").write_text(golden, encoding="utf-8")
        (tmp_path / "mine.yaml").write_text(f"prompt: Which shops?\ngolden: right.csv\n{more}")
        task = load_task(tmp_path / "mine.yaml")
        return task, derive_golden(task, None, date(2026, 1, 1))

    return build


@pytest.mark.parametrize(
    ("north", "exact"),
    [
        ("| north | $1,204.57 | 4 March 2019 | ✅ |", True),
        ("| North | 1204.567 | Mar 4th, 2019 | true |", True),
        ("| North | 1,205 | 2019-03-04 | yes |", True),
        ("| North | 1,204 | 2019-03-04 | yes |", False),
        ("| North | 1204.57 | 03/04/2019 | yes |", False),
        ("| North | 1204.57 | 2019-03-04 | no |", False),
    ],
)
def test_two_lines_make_a_task_whose_columns_are_read_by_their_kind(own, north, exact):
    score = score_answer(*own(), f"{HEADER}| South | 80.00 | 30/11/2021 | No |\n{north}")
    assert (score.exact, score.correctness) == (exact, 100 if exact else 91.7)


def test_tolerance_optional_columns_and_weights(own):
    rubric = """rubric:
      set_weight: 20
      checks: {money: {columns: revenue, weight: 80}}
      columns: {revenue: {tolerance: 1}, opened: {optional: true}, open_late: {optional: true}}"""
    answer = "| Store | Takings |\n|-|-|\n| North | 1.205k |\n| South | {} |"
    assert score_answer(*own(more=rubric), answer.format(81)).exact
    columns = score_answer(*own(more=rubric), answer.format(82)).columns()
    assert (columns["correctness"], columns["money_accuracy"]) == (60, 0.5)


def test_a_key_of_two_columns(own):
    graded = own("shop,year,sales\nA,2024,1\nA,2025,2\n", "rubric: {key: [shop, year]}")
    answer = "| Year | Shop | Sales |\n|-|-|-|\n| 2025 | A | 2 |\n| {} | A | 1 |"
    assert score_answer(*graded, answer.format(2024)).exact
    told = score_answer(*graded, answer.format(2023)).explanation.as_json()
    assert (told["missing"], told["extra"]) == (["A / 2024"], ["A / 2023"])


def test_names_that_look_like_markup_or_like_each_other_stay_apart(own):
    names = ["C", "C++", "C*", "__init__", "init", "Co.", "Co", "m²", "Total", "N/A", "007", "7"]
    graded = own("name\n" + "\n".join(names))
    assert score_answer(*graded, table([{"Name": name} for name in names])).exact


def test_a_descending_cut_finds_its_ties(own):
    rubric = "rubric: {order_by: n, descending: true, limit: 2}"
    task, golden = own("who,n\na,9\nb,10\nc,9\nd,1\n", rubric)
    assert [[row["who"] for row in rows] for rows in (golden.rows, golden.ties)] == [
        ["b", "a"],
        ["c"],
    ]
    assert score_answer(task, golden, "| who | n |\n|-|-|\n| b | 10 |\n| c | 9 |").exact
    assert not score_answer(task, golden, "| who | n |\n|-|-|\n| c | 9 |\n| b | 10 |").exact


@pytest.mark.parametrize(
    ("golden", "more", "message"),
    [
        (SHOPS, "rubric: {key: shops}", "rubric.key names 'shops'.*did you mean 'shop'"),
        (
            SHOPS + "NORTH,1,2020-01-01,no\n",
            "rubric: {key: shop}",
            "more than once; set rubric.key",
        ),
        (SHOPS + ",1,2020-01-01,no\n", "rubric: {key: shop}", "row 3 of the golden has no shop"),
        (SHOPS, "rubric: {limit: 1}", "limit needs order_by"),
        (SHOPS, "rubric: {columns: {shop: {labels: [North]}}}", "'South' is not one of its labels"),
        (SHOPS, "rubric: {columns: {shop: {tolerance: 1}}}", "does not hold numbers"),
        (
            SHOPS,
            "rubric: {columns: {shop: {labels: {North: n1, South: N1}}}}",
            "both North and South",
        ),
        (SHOPS, "rubric: {columns: {shop: {like: r1}}}", "r1.yaml has no rule for the column shop"),
        (SHOPS, "rubric: {colums: {}}", "did you mean 'columns'"),
        (SHOPS, "writes: {table: t, columns: [shop]}", "does not say where 'revenue' is written"),
        (SHOPS, "name: other", "named after its file"),
        ("n\n" + "\n".join(map(str, range(5001))), "", "over the limit of 5,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(own, golden, more, message):
    with pytest.raises(GbenchError, match=message):
        own(golden, more)


def test_a_missing_golden_file_is_named(tmp_path):
    (tmp_path / "t.yaml").write_text("prompt: p\ngolden: absent.sql\n")
    with pytest.raises(GbenchError, match=r"t\.yaml: golden: there is no file .*absent\.sql"):
        load_task(tmp_path / "t.yaml")


@pytest.mark.parametrize("name", ["r1", "r2", "a1"])
def test_a_task_survives_a_results_folder(name):
    task, _ = bundled(name)
    assert Task.model_validate_json(task.model_dump_json()) == task


def test_the_command_explains_itself_without_the_slow_libraries(tmp_path):
    rows = right_rows("r1")
    (tmp_path / "answer.md").write_text(table([rows[0] | {"SLA_Level": "Tin"}, *rows[2:]]))
    command = [sys.executable, "-X", "importtime", "-c", "from gbench.cli import main; main()"]
    done = subprocess.run(
        [*command, "score", "r1", tmp_path / "answer.md"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"pandas", "scipy", "litellm", "mcp"}
    printed = json.loads(done.stdout)
    assert (printed["task"], printed["outcome"], printed["exact"]) == ("r1", "solved", False)
    assert printed["explanation"]["missing"] == [rows[1]["AccountName"]]
    assert printed["explanation"]["unread"][0]["text"] == "Tin"


QUEUES = {
    "rows.csv": "id;Shop Name;LEVEL\r\n1;North;high\r\n",
    "rows.json": '[{"id": 1, "SHOP_NAME": "North", "level": "high"}]',
    "rows.md": "| SHOP_NAME | LEVEL |\n|-|-|\n| North | high |",
}


@pytest.mark.parametrize("name", [*QUEUES, "reply.txt"])
def test_the_command_takes_a_written_table(own, tmp_path, name):
    own("shop,grade\nNorth,high\n", "writes: {table: t, columns: {shop: SHOP_NAME, grade: LEVEL}}")
    (tmp_path / name).write_text(QUEUES.get(name, "I added North.\nAll done.\n"))
    result = CliRunner().invoke(app, ["score", str(tmp_path / "mine.yaml"), str(tmp_path / name)])
    if name in QUEUES:
        printed = json.loads(result.stdout)
        assert (printed["outcome"], printed["write_target_ok"]) == ("clean", None)
    else:
        assert "not on the model's reply" in str(result.exception)
