"""Goldens that are written in place."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench.errors import GbenchError
from gbench.records import Golden
from gbench.results.goldens import goldens_table
from gbench.score import derive_golden, score_answer
from gbench.study.answers import answer_golden
from gbench.study.params import Study
from gbench.study.question_files import read_entries
from gbench.study.tables.files import plain
from gbench.study.tasks import Task, load_task


def readings(golden):
    return [[list(row.values()) for row in each.rows] for each in (golden, *golden.alternatives)]


@pytest.fixture
def golden_of(tmp_path):
    def derive(text):
        (tmp_path / "t.yaml").write_text(text)
        task = load_task(tmp_path / "t.yaml")
        assert Task.model_validate_json(task.model_dump_json()) == task
        return derive_golden(task, None, None)

    return derive


@pytest.mark.parametrize("typed", ["no", "007", "1.10", "12:30", "2025-03-03", "1_000", "0", "On"])
def test_yaml_keeps_what_was_typed(golden_of, typed):
    assert readings(golden_of(f"question: What?\nanswer: {typed}")) == [[[typed]]]
    assert readings(golden_of(f"prompt: What?\ngolden: {{answer: [{typed}]}}")) == [[[typed]]]


@pytest.mark.parametrize(
    "text",
    [
        *("1,234", "$2,328.60", "12,34,567", "12,5", "1,234 units", "Ash Mills, Inc.", "0.125"),
        *("2 (bikes 3 and 5)", "5 or more"),
        *("March 3, 2025", "Monday, 3 March 2025", "Mon, Mar 3rd, 2025", "May 3, 2025, 10:30"),
        *("[draft] Plan", "[2024] Plan", "Leeds (north, new)"),
    ],
)
def test_these_are_one_value(text):
    assert readings(answer_golden(text, "How much?")) == [[[text]]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Leeds, Lyon, Ghent", [["Leeds"], ["Lyon"], ["Ghent"]]),
        ("Leeds, Lyon and Ghent", [["Leeds"], ["Lyon"], ["Ghent"]]),
        ("Chad, Trinidad and Tobago", [["Chad"], ["Trinidad and Tobago"]]),
        ("Marsh, Ada; Tern, Bo", [["Marsh, Ada"], ["Tern, Bo"]]),
        ("1. Leeds\n2. Lyon", [["Leeds"], ["Lyon"]]),
        ("1,2,3", [["1"], ["2"], ["3"]]),
        ("1,200, 3,400", [["1,200"], ["3,400"]]),
        ("May 3, 2025, June 4, 2025", [["May 3, 2025"], ["June 4, 2025"]]),
        ("Ada Marsh, 12", [["Ada Marsh", "12"]]),
        ("Leeds: 1,200, Lyon: 9", [["Leeds", "1,200"], ["Lyon", "9"]]),
    ],
)
def test_these_may_be_a_list_too(text, rows):
    found = readings(answer_golden(text))
    assert [[text]] in found
    assert rows in found


@pytest.mark.parametrize(
    ("question", "answer", "right", "wrong"),
    [
        ("Which towns?", "Leeds, Lyon, Ghent", "Ghent, Leeds and Lyon", "Leeds, Lyon"),
        ("Top three towns?", "Leeds, Lyon, Ghent", "Leeds, Lyon and Ghent", "Ghent, Lyon, Leeds"),
        ("Who?", "Ada Marsh, Bo Tern", "Bo Tern and Ada Marsh", "Ada Tern, Bo Marsh"),
        ("Shops by town?", {"Leeds": 12, "Lyon": 9}, "Lyon: 9, Leeds: 12", "Bonn: 12, Rome: 9"),
        ("Orders, and spend?", {"orders": 12, "rev": 34.5}, "12 orders, $34.50", "12 orders, $43"),
        ("Broken?", "3,5", "3, 5", "3"),
        ("Late?", "101,205", "101, 205", "101"),
        ("Late?", "101,205", "101205", "101"),
        ("Revenue?", "1.200", "1200", "120"),
        ("Revenue?", "1.200", "1.2", "12"),
        ("Prices?", ["1.200", "2.5"], "1.2, 2.5", "1200, 2.5"),
        ("Who is best?", "Ann Lee or Bo Tern", "Ann Lee", "Cy Marsh"),
        ("Who is the CEO?", "n/a", "cannot be answered", "Ann Lee"),
        ("Who is the CEO?", "n/a", "none", "Ann Lee"),
        ("When? Use MM/DD/YYYY.", "01/02/2024", "01/02/2024", "02/01/2024"),
    ],
)
def test_no_reading_lets_a_wrong_answer_pass(question, answer, right, wrong):
    task = Task(name="t", prompt=question, golden={"answer": answer})
    golden = derive_golden(task, None, None)
    exact = [score_answer(task, golden, f"Answer: {text}").exact for text in (right, wrong)]
    assert exact == [True, False]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("None", []),
        ("[]", []),
        ("[1.10, true]", [["1.10"], ["true"]]),
        ("['Leeds', 'Lyon']", [["Leeds"], ["Lyon"]]),
        ('[["Leeds", 12], ["Leeds", null]]', [["Leeds", "12"], ["Leeds", ""]]),
        ('[{"a": 1, "b": 2}, {"b": 4, "a": 3}]', [["1", "2"], ["3", "4"]]),
        ('{"name": "Ada", "total": 12}', [["Ada", "12"]]),
        ('{"Leeds": 12, "Lyon": 9}', [["Leeds", "12"], ["Lyon", "9"]]),
    ],
)
def test_json_in_a_cell(text, rows):
    golden = answer_golden(text)
    assert (readings(golden)[0], golden.unanswerable) == (rows, False)


@pytest.mark.parametrize("text", ["Cannot be answered.", "unanswerable"])
def test_a_question_may_have_no_answer(text):
    assert answer_golden(text).unanswerable


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (" ", "blank"),
        ([None], "only blank cells"),
        ({}, "blank"),
        ("01/02/2024", "leaves day and month unclear"),
        ('["Leeds", "Lyon"', "not valid JSON"),
        ("[('Leeds', 12)]", "write them in"),
        ([["a", "b"], ["c"]], "row 2 of the answer has other columns"),
        ('{"towns": ["a", "b"]}', "nested too deep"),
        ("{towns: [a, b]}", "nested too deep"),
    ],
)
def test_a_faulty_answer_is_refused(answer, message):
    with pytest.raises(GbenchError, match=message):
        answer_golden(answer)


@pytest.mark.parametrize("source", ["answer: [b, a]", "golden: towns.csv"])
@pytest.mark.parametrize(
    ("lines", "ordered"),
    [
        ("question: Which towns?", False),
        ("question: Which towns?\nordered: yes", True),
        ("question: Name the top two towns.", True),
        ("question: Name the top two towns.\nordered: false", False),
    ],
)
def test_order_is_required_where_it_is_asked_for(golden_of, tmp_path, source, lines, ordered):
    (tmp_path / "towns.csv").write_text("town\nb\na\n")
    assert golden_of(f"{lines}\n{source}").ordered is ordered


@given(st.lists(st.lists(st.text().map(plain).map(str.strip).filter(bool), min_size=2, max_size=2)))
def test_any_table_survives_a_cell(rows):
    assert readings(answer_golden(json.dumps(rows))) == [rows]


def test_a_number_with_two_likely_readings_is_refused(tmp_path):
    with pytest.raises(GbenchError, match="one number or a list: write a list as 3, 5"):
        answer_golden("3,5", "Which bikes are broken?")
    (file := tmp_path / "q.csv").write_text(
        "Question;Answer\nA?;1.358,74\nB?;1.200\nC?;1,200\nD?;7"
    )
    faults = ["has two readings" in str(fields) for *_, fields in read_entries(file)]
    assert faults == [False, True, True, False]


def test_the_overview_shows_readings_ties_and_blanks(tmp_path):
    (file := tmp_path / "q.csv").write_text("id,question,answer\na,A?,1.200\nb,B?,x")
    tied = Golden(columns=["a", "b"], rows=[{"a": "Bo", "b": ""}], ties=[{"a": "Cy", "b": "1"}])
    study = Study.model_construct(tasks=[str(file)])
    table = goldens_table(study, {"q-a": answer_golden("1.200"), "q-b": tied})
    assert list(table["golden"]) == ["1.200 OR 1200", "Bo | (blank); tied with the last: Cy | 1"]
