"""Gold SQL on real SQLite, DuckDB and PostgreSQL databases, and over files."""

import csv
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import pytest

from gbench.errors import GbenchError
from gbench.score import derive_goldens, score_answer
from gbench.study import data_folder, read_only
from gbench.study.database import locate
from gbench.study.goldens import readers, reads_clock
from gbench.study.params import Study, load_study
from gbench.study.sql_variants import is_refusal, variants
from gbench.study.tasks import Task

SHOPS = [
    (1, "Ash", "Leeds", 50),
    (2, "Elm", "York", 40),
    (3, "Fir", "Leeds", 40),
    (4, "Oak", "Hull", 40),
    (5, "Yew", None, 10),
]
DATABASES = ["sqlite", "duckdb", "postgresql"]


class Source:
    """The table `shops`, in one of the places where gold SQL runs."""

    def __init__(self, kind, request, rows=SHOPS):
        values = ", ".join(map(str, rows)).replace("None", "NULL")
        script = "CREATE TABLE shops (id int, name text, city text, units int);"
        script += f"INSERT INTO shops VALUES {values}"
        self.given = None if kind == "files" else "shop.db"
        if kind == "sqlite":
            with closing(sqlite3.connect(self.given)) as connection:
                connection.executescript(script)
        elif kind == "duckdb":
            with duckdb.connect(self.given) as connection:
                connection.execute(script)
        elif kind == "postgresql":
            self.run = request.getfixturevalue("postgres")
            self.run(script)
            self.given = self.run.url.replace("postgresql:", "postgres:")
        else:
            with Path("shops.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("id", "name", "city", "units"), *rows])

    def all(self, *queries, prompt="Which?", **more):
        tasks = [Task(name="q", prompt=prompt, golden={"sql": sql}, **more) for sql in queries]
        database = self.given and locate(self.given, Path.cwd())
        found = readers(tasks, Path.cwd(), date(2026, 2, 1), lambda _: database)
        return [read() for _, read in found]

    def __call__(self, sql, **more):
        return self.all(sql, **more)[0]


@pytest.fixture(params=[*DATABASES, "files"])
def source(request):
    return Source(request.param, request)


def cells(rows):
    return [" ".join(row.values()) for row in rows]


def study_of(database=None):
    conditions = {"a": {"command": "none"}}
    return Study(models=[{"id": "m"}], conditions=conditions, database=database, data=Path.cwd())


def test_sql_runs_as_it_is_written(source):
    sql = """SELECT name, ':name %s ? {a,b}; x' AS note, units % 7 AS rest, $reference_date AS day
             FROM shops WHERE name LIKE 'A%'; -- done; really"""
    assert cells(source(sql).rows) == ["Ash :name %s ? {a,b}; x 1 2026-02-01"]


def test_repeated_rows_blanks_and_column_names(source):
    golden = source("SELECT units, units, count(*) OVER (), NULL FROM shops WHERE units = 40")
    assert cells(golden.rows) == ["40 40 3 "] * 3
    assert len({name.lower() for name in golden.columns if name}) == 4


RANKED = {  # the query: its places, the rows that may take the last, and whether order counts
    "SELECT name FROM shops ORDER BY units DESC LIMIT 2": ([0, 1], "Elm Fir Oak", True),
    "SELECT name, units AS n FROM shops ORDER BY n DESC LIMIT 3": ([0, 1, 1], "Elm Fir Oak", True),
    "SELECT name, units FROM shops ORDER BY 2 DESC LIMIT 1": ([0], "Ash", False),
    "SELECT name FROM shops WHERE id > 1 ORDER BY units DESC LIMIT 1": ([0], "Elm Fir Oak", False),
    "SELECT name FROM shops ORDER BY units DESC LIMIT 1 OFFSET 2": ([0], "Elm Fir Oak", False),
    "SELECT name FROM shops ORDER BY units DESC, name LIMIT 2": ([0, 1], "Elm Fir Oak", True),
    "SELECT name FROM shops ORDER BY units DESC, id DESC LIMIT 2": ([0, 1], "Oak", True),
    "SELECT name FROM shops ORDER BY units -- up\n DESC LIMIT 5": ([0, 1, 1, 1, 2], "Yew", True),
    "SELECT name FROM shops ORDER BY id LIMIT 2": ([0, 1], "Elm", False),
    "SELECT name FROM shops WHERE units = 40 LIMIT 2": ([0, 0], "Elm Fir Oak", False),
    "SELECT DISTINCT units FROM shops ORDER BY shops.units DESC LIMIT 2": ([0, 1], "40", True),
    "SELECT city FROM shops GROUP BY city ORDER BY max(units) DESC LIMIT 2": (
        [0, 1], "Hull York", True),
    "SELECT name, units FROM shops WHERE id < 3 UNION SELECT name, units FROM shops "
    "WHERE id > 3 ORDER BY units DESC LIMIT 2": ([0, 1], "Elm Oak", True),
    "WITH s AS (SELECT * FROM shops ORDER BY id LIMIT 3) "
    "SELECT name, rank() OVER (ORDER BY units DESC) AS r FROM s ORDER BY r LIMIT 2": (
        [0, 1], "Elm Fir", True),
}  # fmt: skip


def test_ties_and_order(source):
    for (sql, wanted), golden in zip(RANKED.items(), source.all(*RANKED), strict=True):
        last = [r for r, p in zip(golden.rows, golden.places, strict=True) if p == wanted[0][-1]]
        names = sorted(row[golden.columns[0]] for row in last + golden.ties)
        assert (golden.places, " ".join(names), golden.ordered) == wanted, sql


def test_one_or_all_of_those_who_tie_are_right(source):
    golden = source(sql := "SELECT name FROM shops WHERE id > 1 ORDER BY units DESC LIMIT 1")
    task = Task(name="q", prompt="Which shop sold most?", golden={"sql": sql})
    answers = "Elm", "Oak", "Elm, Fir and Oak", "Yew", "Elm and Yew"
    exact = [score_answer(task, golden, f"Answer: {names}").exact for names in answers]
    assert exact == [True, True, True, False, False]


def test_the_question_or_the_task_says_whether_order_counts(source):
    sql = "SELECT name FROM shops ORDER BY units DESC, name"
    assert not source(sql).ordered
    assert source(sql, prompt="List them, sorted by units.").places == [0, 1, 1, 1, 2]
    assert source(sql, prompt="List them, sorted by units, then name.").places == [0, 1, 2, 3, 4]
    assert source(sql, ordered=True).ordered
    assert not source(f"{sql} LIMIT 3", ordered=False).ordered
    assert not source("SELECT name FROM shops", prompt="List them, sorted.").ordered
    assert not source("SELECT * FROM (SELECT name FROM shops ORDER BY id) s LIMIT 2").ties


@pytest.mark.parametrize("kind", [*DATABASES, "files"])
def test_ties_are_the_rows_with_the_last_key(kind, request):
    draw = random.Random(1)
    rows = [(n, f"s{n}", "York", draw.choice([1, 2, 2, 2, 3, n])) for n in range(300)]
    cuts = [(draw.randint(1, 200), draw.choice([0, 0, 7, 90])) for _ in range(15)]
    queries = [f"SELECT id FROM shops ORDER BY -units LIMIT {n} OFFSET {o}" for n, o in cuts]
    units = sorted((row[3] for row in rows), reverse=True)
    for (n, o), golden in zip(cuts, Source(kind, request, rows).all(*queries), strict=True):
        own, ties = ({int(row["id"]) for row in part} for part in (golden.rows, golden.ties))
        assert ties == {row[0] for row in rows if row[3] == units[o + n - 1]} - own
        assert golden.places[-1] == len(set(units[o : o + n])) - 1


def test_what_only_sqlite_allows(request):
    source = Source("sqlite", request)
    assert cells(source('SELECT `name` FROM [shops] WHERE city = "York"').rows) == ["Elm"]
    assert cells(source("SELECT CAST(x'4a6ff3' AS text)").rows) == ["Jo\ufffd"]
    assert source("SELECT name FROM pragma_table_info('shops')").rows
    for sql in (
        "SELECT name FROM shops ORDER BY units DESC LIMIT 1, 1",
        "SELECT name, offset FROM (SELECT name, units % 40 offset FROM shops) ORDER BY 2 LIMIT 1",
        "SELECT name, units AS n FROM shops ORDER BY abs(n - 39) LIMIT 1",
        "SELECT DISTINCT name FROM shops, json_each('[0, 1]') ORDER BY abs(units-40)+value LIMIT 1",
        "SELECT name FROM shops ORDER BY abs(units - 40) + id * 0.1 - id / 10.0 + 1 LIMIT 1",
    ):
        golden = source(sql)
        assert sorted(row["name"] for row in golden.rows + golden.ties) == ["Elm", "Fir", "Oak"]


def test_what_only_postgresql_allows(request):
    source = Source("postgresql", request)
    sql = "SELECT units::text, $$a;b$$, '{1,2}'::int[], interval '2 mons' FROM shops WHERE id = 1"
    assert cells(source(sql).rows) == ["50 a;b 1, 2 2 mons"]
    assert len(source("SELECT name FROM shops ORDER BY units FETCH FIRST 2 ROWS ONLY").ties) == 2
    source.run("CREATE SCHEMA owner; CREATE TABLE owner.mine AS SELECT 7 AS n")
    assert cells(source("SELECT n FROM mine").rows) == ["7"]


def test_choices_and_variants_are_alternatives(source):
    golden = source("SELECT {name, id}, sum(units) FROM shops WHERE id = 1 GROUP BY {};SELECT 5;")
    found = [cells(each.rows) for each in (golden, *golden.alternatives)]
    assert found == [["Ash 50"], ["1 50"], ["Ash 1 50"], ["5"]]


def test_braces_that_are_no_choices():
    for sql in "SELECT {'a': 1, 'b': {c: 2}}", "SELECT MAP {}", "CREATE VIEW v AS FROM t; FROM v":
        assert variants(sql, "duckdb") == [sql]
    assert variants("SELECT {f(a, b), c::int}", "duckdb")[:2] == ["SELECT f(a, b)", "SELECT c::int"]
    with pytest.raises(GbenchError, match="over 256 variants"):
        variants("SELECT {" + ",".join(f"c{n}" for n in range(40)) + "}", "duckdb")


def test_an_apology_from_no_table_is_unanswerable(source):
    assert source("SELECT 'We don''t keep that information.' AS reply;").unanswerable
    assert is_refusal("select 'I can't answer this one'")
    for sql in "SELECT 'No'", "SELECT 'no data' FROM shops WHERE name = 'Ash'", "SELECT 'Data Inc'":
        assert not source(sql).unanswerable


@pytest.mark.parametrize("kind", DATABASES)
def test_the_database_refuses_writes_and_other_files(kind, request, tmp_path):
    source, made = Source(kind, request), tmp_path / "made"
    (tmp_path / "other.csv").write_text("a\n1\n")
    own = {
        "sqlite": [f"ATTACH '{made}' AS m", f"VACUUM INTO '{made}'", "PRAGMA query_only = 0"],
        "duckdb": [f"ATTACH '{made}'", f"COPY shops TO '{made}'", "FROM 'other.csv'"],
        "postgresql": [
            "SELECT pg_read_file('PG_VERSION')",
            "COMMIT; DELETE FROM shops",
            "WITH gone AS (DELETE FROM shops RETURNING id) SELECT * FROM gone",
            "SELECT * INTO more FROM shops",
        ],
    }
    with read_only.connect(locate(source.given, tmp_path)) as query:
        for sql in "DELETE FROM shops", "DROP TABLE shops", *own[kind]:
            with pytest.raises(read_only.QueryError):
                query(sql)
        assert query("SELECT count(*) FROM shops").rows == [(5,)]
    assert not made.exists()


def test_an_endless_query_is_stopped(source, monkeypatch):
    monkeypatch.setattr(read_only, "TIME_LIMIT_S", 0.2)
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    with pytest.raises(GbenchError, match=r"stopped at the limit of 0\.2 s"):
        source(endless)


def test_duckdb_is_shared_with_a_server_that_writes(request):
    source = Source("duckdb", request)
    source("SELECT 1")
    code = "import duckdb; c = duckdb.connect('shop.db'); c.sql('DELETE FROM shops WHERE id > 2')"
    command, pipe = [sys.executable, "-c", f"{code}; print(flush=True); input()"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as server:
        assert server.stdout.readline()
        assert cells(source("SELECT count(*) FROM shops").rows) == ["2"]
        server.communicate(b"\n")


def test_where_the_database_is(request, tmp_path, monkeypatch):
    Source("duckdb", request)
    (tmp_path / "params").mkdir()
    (path := tmp_path / "params/s.yaml").write_text(
        "database: ${DBS}/{db}.db\nmodels: [{id: m}]\nconditions: {a: {command: x}}"
    )
    monkeypatch.setenv("DBS", "..")
    task = Task(name="q", prompt="?", golden={"sql": "SELECT 1"}, db="shop")
    for given in None, "shop.db", "sqlite:///{db}.db":
        found = load_study(path, database=given).database_of(task)
        assert (found.kind, found.path) == ("duckdb", tmp_path / "shop.db")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("none.db", "cannot read none.db"),
        ("notes.db", "neither a SQLite nor a DuckDB file"),
        ("{db}.db", "has no db_id"),
        ("mysql://ann:Hunter22@host/shop", "takes a SQLite or DuckDB file"),
        ("host=h password=Hunter22", "takes a SQLite or DuckDB file"),
        ("postgresql://ann:a@Hunter22@/shop?host=HERE", "write @"),
        ("postgresql://ann:Hunter22%zz@/shop?host=HERE", "is no URL"),
        ("postgresql+psycopg2://ann:Hunter22@/shop?host=HERE", "cannot connect to postgresql:"),
        ("postgres:///shop?host=HERE&password=Hunter22", "cannot connect"),
    ],
)
def test_a_database_that_cannot_be_used_gets_one_line(tmp_path, given, message):
    (tmp_path / "notes.db").write_text("hello")
    tasks = {name: Task(name=name, prompt="?", golden={"sql": "SELECT 1"}) for name in "ab"}
    with pytest.raises(GbenchError, match=message) as raised:
        derive_goldens(study_of(given.replace("HERE", str(tmp_path))), tasks)
    assert not any(text in str(raised.value) for text in ("Hunter22", "\n"))
    assert not (tmp_path / "none.db").exists()


def test_a_few_faults_are_left_out_and_many_are_refused(request, monkeypatch, capsys):
    Source("files", request)
    reads, read = [], data_folder.read_sheet
    monkeypatch.setattr(data_folder, "read_sheet", lambda s: reads.append(s) or read(s))
    queries = ["SELECT nmae FROM shops", "SELECT 1 +", *["SELECT max(units) FROM shops"] * 38]
    tasks = {
        f"q{n}": Task(name=f"q{n}", prompt="?", golden={"sql": sql})
        for n, sql in enumerate(queries)
    }
    assert list(derive_goldens(study_of(), tasks)) == list(tasks)[2:]
    assert len(reads) == 1
    assert "Left out for want of a golden: 2 of 40 tasks" in capsys.readouterr().err
    with pytest.raises(GbenchError, match=r"2 of 9 tasks have no golden:\n.*q0.*nmae.*\n.*q1"):
        derive_goldens(study_of(), dict(list(tasks.items())[:9]))


def test_which_sql_reads_the_clock():
    def reads(sql):
        return reads_clock(Task(name="q", prompt="?", golden={"sql": f"SELECT {sql}"}))

    assert all(map(reads, ["CURRENT_DATE - 1", "now ()", "date('now')", "age(born)", "date()"]))
    assert not any(map(reads, ["known", "age(died, born)", "date(born)", "$reference_date"]))


@pytest.mark.parametrize("password", ["Tr1al/pw9@x%", "Tr1al%2Fpw9%40x%25"])
def test_a_password_in_a_variable_needs_no_escaping(password, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_LOGIN", password)
    found = locate("postgresql://ann:${SHOP_LOGIN}@localhost/shop", tmp_path)
    assert found.address == "postgresql://ann:Tr1al%2Fpw9%40x%25@localhost/shop"
    assert "Tr1al" not in str(found)
