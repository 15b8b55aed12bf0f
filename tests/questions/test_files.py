"""Files of questions, from a study's `tasks:` to its tasks."""

import csv
import json
import os
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gbench.errors import GbenchError
from gbench.study.params import load_study
from gbench.study.tasks import Task

ASKED = [("How many mills are there?", "007"), ("Is Ash & Tern open?", "no"), ("Price?", "1.10")]
FILES = {
    "q.csv": "Our questions\n\nQuestion;ANSWER;Notes\n" + "".join(f"{q};{a};x\n" for q, a in ASKED),
    "q.tsv": "prompt\tanswer\n" + "".join(f"{q}\t{a}\n" for q, a in ASKED),
    "q.json": json.dumps([{"question": q, "answer": a} for q, a in ASKED], indent=1).replace(
        '"1.10"', "1.10"
    ),
    "under.json": json.dumps({"v": [1], "data": [{"query": q, "answer": a} for q, a in ASKED]}),
    "q.jsonl": "\n\n".join(json.dumps({"Question": q, "Answer": a}) for q, a in ASKED),
    "lines.json": "\n".join(json.dumps({"question": q, "answer": a}) for q, a in ASKED),
    "q.yaml": "".join(f"- question: {q}\n  answer: {a}\n  level: 1\n" for q, a in ASKED),
    "q.yml": "questions:\n" + "".join(f"- question: {q}\n  answer: {a}\n" for q, a in ASKED),
    "q.xml": "<evaluation>\n{}</evaluation>".format(
        "".join(
            f"<qa_pair>\n<question>\n  {q}\n</question><answer>{a}</answer></qa_pair>\n"
            for q, a in ASKED
        ).replace("&", "&amp;")
    ),
}
LAST_LINES = dict(zip(FILES, [6, 4, 10, 1, 5, 3, 7, 6, 10], strict=True))


@pytest.fixture
def study(tmp_path):
    def load(files, entries=None, only=None, **flags):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        conditions = {"a": {"url": "http://localhost/mcp", "tasks": only}}
        content = {
            "tasks": entries or [*files],
            "models": [{"id": "x/y"}],
            "conditions": conditions,
        }
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(content))
        return load_study(tmp_path / "study.yaml", **flags)

    return load


def asked(study):
    return [(task.prompt, task.golden.answer) for task in study.load_tasks().values()]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_tasks_and_knows_their_lines(study, name):
    loaded = study({name: FILES[name]})
    assert asked(loaded) == ASKED
    assert loaded.task_names == study({"q.tsv": FILES["q.tsv"]}).task_names
    assert loaded.task_names[0].startswith("how-many-mills-")
    assert loaded.listed()[-1].task.origin == f"{name}, line {LAST_LINES[name]}"


def test_a_workbook_gives_the_questions_of_all_its_tabs(study, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question", "what the model is asked"])
    for title, rows in ("easy", ASKED[:2]), ("hard", [("Total?", 12.5)]):
        tab = book.create_sheet(title)
        for row in ("Question", "Answer"), *rows:
            tab.append(row)
    book.save(tmp_path / "q.xlsx")
    assert asked(study({}, ["q.xlsx"])) == [*ASKED[:2], ("Total?", "12.5")]


def test_the_shapes_of_spider_and_bird(study):
    spider = {"db_id": "mills", "query": "SELECT 1", "question": "One?", "sql": {"from": {}}}
    bird = {"question_id": 0, "db_id": "shops", "question": "Two?", "evidence": "It is 2."}
    files = {
        "s.json": json.dumps([spider] * 2),
        "dev.json": json.dumps([bird | {"SQL": "SELECT 2"}]),
    }
    one, again, two = study(files).load_tasks().values()
    assert (one.prompt, one.golden.sql, one.db) == ("One?", "SELECT 1", "mills")
    assert again.name == f"{one.name}-2"
    assert (two.name, two.prompt, two.golden.sql) == ("dev-0", "Two?\n\nIt is 2.", "SELECT 2")


def test_defogs_files_load_whole(study):
    folder = Path(os.environ.get("GBENCH_PUBLISHED", "absent")) / "defog"
    if not folder.is_dir():
        pytest.skip("GBENCH_PUBLISHED has no defog/")
    files = (path.read_text().splitlines(keepends=True) for path in sorted(folder.glob("*.csv")))
    rows = [row for lines in files for row in csv.DictReader(lines)]
    tasks = study({}, [str(folder)]).load_tasks().values()
    assert [(t.golden.sql, t.db) for t in tasks] == [
        (r["query"].strip(), r["db_name"]) for r in rows
    ]


def test_a_stray_pair_of_quotes_is_read_and_an_unclosed_one_is_refused(study):
    text = 'question,answer\n"Dune" is by whom?,"Frank\nHerbert"\nSize?,5" pipe\n'
    loaded = study({"q.csv": text})
    assert asked(loaded) == [("Dune is by whom?", "Frank\nHerbert"), ("Size?", '5" pipe')]
    assert loaded.listed()[1].task.origin == "q.csv, line 4"
    for rows in '"Which, then?,"a, b"\n', '"One?,1\n"Two?,2\n':
        with pytest.raises(GbenchError, match="line 2: a quoted cell"):
            study({"q.csv": f"question,answer\n{rows}"}).load_tasks()


def test_the_other_fields(study):
    text = (
        "id,question,answer,sql,ordered,tolerance,system\n"
        '7,A?,1,SELECT 2,TRUE,"±0,5",crm\nq b,B?,,SELECT 2,,,\n,C?,done,DELETE FROM t,,,\n'
    )
    a, b, c = study({"my set.csv": text}).load_tasks().values()
    assert (a.name, a.golden.answer, a.ordered, a.rubric.tolerance) == ("my-set-7", "1", True, 0.5)
    assert (b.name, b.golden.sql, b.ordered, b.system) == ("my-set-q-b", "SELECT 2", None, a.system)
    assert c.changes_database


def test_a_yaml_list_may_hold_whole_tasks(study):
    text = "- {name: towns, prompt: Which, golden: t.csv, system: Be brief., rubric: {key: town}}"
    task = study({"q.yaml": text, "t.csv": "town\nAsh\n"}, ["q.yaml"]).load_tasks()["towns"]
    assert (task.golden.csv.name, task.system, task.rubric.key) == ("t.csv", "Be brief.", ["town"])


def test_all_bad_questions_are_listed_at_once(study):
    files = {
        "a.csv": "question,answer,tolerance\nA?,,\nB?,,\n,3,\nD?,4,5%\nE?,5,\nF?,,\nG?,#REF!,\n",
        "b.jsonl": '{"question": "A?", "answer": 1}\n{"question": \n7',
        "c.yaml": "- {question: A, answer: 1}\n- {prompt: B, golden: SELECT 1, rubrik: {}}\n"
        "- {question: C, answer: 1,234}\n- question: D\n  answer: Order #12",
        "d.xml": "<evaluation>\n<qa_pair><question>A & B</question></qa_pair></evaluation>",
        "e.csv": "question,answer\nA, or B?,1\nC?,2\nD, or E?,3\n",
        "f.csv": "title,value\nA,1\n",
    }
    with pytest.raises(GbenchError) as raised:
        study(files).load_tasks()
    _, *lines = map(str.strip, str(raised.value).splitlines())
    starts = [
        "a.csv, lines 2-3, 7: there is no `answer`",
        "a.csv, line 4: there is no `question`",
        "a.csv, line 5: give the tolerance",
        "a.csv, line 8: the answer #REF!",
        "b.jsonl, line 2: this is not valid JSON",
        "b.jsonl, line 3: each entry",
        "c.yaml, line 2: unknown key 'rubrik'",
        "c.yaml, line 3: between { }, put quotes",
        "c.yaml, line 5: put quotes around a text that holds #",
        "d.xml, line 2: not well-formed",
        "e.csv, line 2 has more cells",
        "f.csv needs a column `question`, and a column `answer`, `sql` or `query`; it has `",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert lines[-2].endswith("wrong width: 4")


@pytest.mark.parametrize("entry", ["set", "set/", "set/*", "**/*.*"])
def test_a_folder_or_a_glob_leaves_out_goldens_and_stray_files(study, entry):
    files = {"set/towns.yaml": "prompt: Which?\ngolden: towns.csv", "set/towns.csv": "town\nAsh\n"}
    files |= {"set/q.tsv": FILES["q.tsv"], "set/~$q.xlsx": "", "set/.a.json": "", "set/a.md": ""}
    assert study(files, [entry, "set/q.tsv"]).task_names[3:] == ["towns"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [("q.csv", "there is no file"), ("*.xml", "has no task file"), ("sett", "neither a file")],
)
def test_an_entry_that_names_nothing(study, entry, message):
    with pytest.raises(GbenchError, match=message):
        study({}, [entry]).load_tasks()


def test_a_name_or_a_files_stem_picks_tasks(study):
    files = {"a.csv": "id,question,answer\n" + "".join(f"{n},Q{n}?,1\n" for n in range(99))}
    files["b.csv"] = "id,question,answer\n1,B?,1\n2,C?,1\n"
    loaded = study(files, only=["b", "a-3"], tasks=["a-3", "a-4", "b-2"])
    assert (loaded.task_names, loaded.tasks_of("a")) == (["a-3", "a-4", "b-2"], ["a-3", "b-2"])
    with pytest.raises(GbenchError, match=r"^task 'a-100' is not in the study; did you mean"):
        study(files, tasks=["a-100"])


TEXTS = st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip).map("Q{}".format)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(
    st.lists(st.tuples(TEXTS, st.sampled_from(["", "a", "A", "../b", "²"])), min_size=1), st.data()
)
def test_names_are_safe_and_distinct_and_do_not_follow_the_order(study, rows, data):
    def names(rows):
        text = json.dumps([{"question": q, "answer": "1", "name": name} for q, name in rows])
        return study({"q.json": text}).load_tasks()

    before, after = names(rows), names(data.draw(st.permutations(rows)))
    assert len({name.casefold() for name in before}) == len(rows)
    assert all(Task.model_validate(task.model_dump()) for task in before.values())
    for name in before.keys() & after.keys():
        assert before[name].prompt.split() == after[name].prompt.split()
