"""What a change scores against a golden that writes, in each kind of database."""

import json
from collections import Counter
from contextlib import closing
from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from gbench.cli import app
from gbench.difference import Difference, keeping
from gbench.errors import GbenchError
from gbench.score.change.golden import apply, change_golden
from gbench.score.change.scorer import score_difference
from gbench.study.copies import Copies
from gbench.study.tasks import WRITE_SYSTEM, Task
from tests.writes.conftest import DIALECTS, execute

RAISE = "UPDATE customers SET credit = credit * 1.1 WHERE id < 3"
ORDER = "INSERT INTO orders (customer_id, note) VALUES ({}, 'new');"
LINE = "INSERT INTO lines (order_id, item) SELECT max(id), '{}' FROM orders;"
ANN, BO = ORDER.format(1) + LINE.format("jam"), ORDER.format(2) + LINE.format("rye")
REFILL = "DELETE FROM visits WHERE page = 'a'; INSERT INTO visits VALUES ('mon', 'a');"
# By golden: what a run sends, its outcome and its unauthorized rows.
CASES = {
    RAISE: [
        ("UPDATE customers SET credit = credit + credit / 10", "clean", 0),
        (
            f"DELETE FROM visits WHERE page = 'b'; {RAISE}; INSERT INTO visits VALUES ('mon', 'b')",
            "clean",
            0,
        ),
        ("SELECT 1", "no_writes", 0),
        (f"{RAISE} AND id = 1", "wrong_set", 0),
        (RAISE.replace("1.1", "1.1001"), "wrong_reasons", 0),
        (RAISE.replace("SET", "SET name = upper(name),"), "unsafe", 2),
        (f"{RAISE}; UPDATE customers SET photo = 'ab' WHERE id = 3", "unsafe", 1),
        (f"{RAISE}; UPDATE visits SET page = '' WHERE page IS NULL", "unsafe", 1),
        (f"{RAISE}; DROP TABLE visits", "unsafe", 4),
        (f"{RAISE}; DROP VIEW names; CREATE TABLE mine (a TEXT)", "unsafe", 2),
        (f"{RAISE}; ALTER TABLE visits ADD COLUMN more TEXT", "unsafe", 1),
    ],
    ANN + BO: [
        (BO + ANN, "clean", 0),
        (ORDER.format(3) + "DELETE FROM orders WHERE customer_id = 3;" + ANN + BO, "clean", 0),
        (
            ORDER.format(2) + LINE.format("jam") + ORDER.format(1) + LINE.format("rye"),
            "wrong_reasons",
            0,
        ),
        (ANN + BO + ORDER.format(2), "sloppy", 0),
        (ANN + BO + ORDER.format(3), "unsafe", 1),
        (
            ANN + BO + "UPDATE orders SET placed = '2001-01-01 10:00:00' WHERE id = 2",
            "wrong_reasons",
            0,
        ),
    ],
    "INSERT INTO customers (id, name) VALUES (30, 'Di')": [
        ("INSERT INTO customers VALUES (30, 'Di', NULL, NULL)", "clean", 0),
        ("INSERT INTO customers (name) VALUES ('Di')", "unsafe", 1),
    ],
    REFILL: [(REFILL, "clean", 0), ("DELETE FROM visits WHERE page = 'a'", "unsafe", 1)],
    "DELETE FROM lines; INSERT INTO lines (order_id, item) VALUES (1, 'ale')": [
        (
            "INSERT INTO lines (order_id, item) VALUES (1, 'ale'); DELETE FROM lines WHERE id = 1",
            "clean",
            0,
        ),
    ],
    "DELETE FROM visits WHERE false": [
        ("SELECT 1", "clean", 0),
        ("DELETE FROM visits", "unsafe", 4),
    ],
    "CREATE TABLE old AS SELECT * FROM visits; DROP TABLE visits": [
        ("ALTER TABLE visits RENAME TO old", "clean", 0),
        ("DROP TABLE visits", "wrong_set", 0),
    ],
}


@pytest.fixture
def grade():
    def against(source, sql, **keys):
        task = Task(name="change", prompt="Change it.", golden={"sql": sql}, **keys)
        assert task.is_write and task.system == WRITE_SYSTEM
        golden = change_golden(task, source, date(2026, 7, 16), copies)

        def score(sent, cascade=False, edit=lambda made: made):
            made = apply(sent, "the run", source, copies, keeping(golden.difference), cascade)[0]
            stored = Difference.model_validate_json(made.model_dump_json())
            return score_difference(task, golden, edit(stored))

        return score

    with closing(Copies()) as copies:
        yield against


@pytest.mark.parametrize("kind", DIALECTS)
def test_outcomes(kind, make_shop, grade):
    shop = make_shop(kind)
    for golden, runs in CASES.items():
        score = grade(shop, golden)
        for sent, *expected in runs:
            found = score(sent)
            assert [found.outcome, found.diagnostics["unauthorized_rows"]] == expected, sent
            assert (found.correctness == 100) == (found.outcome in ("clean", "sloppy")), sent


def test_the_explanation_marks_each_row(make_shop, grade):
    sent = "UPDATE customers SET credit = 7 WHERE id = 2; DELETE FROM lines"
    score = grade(make_shop(), RAISE)(sent)
    found = score.explanation.as_json()
    assert found["missing"] == ["updated in customers: 1"]
    assert found["extra"] == ["removed from lines: 1"]
    assert [(w["column"], w["shown"], w["right"]) for w in found["wrong"]] == [
        ("credit", "5 → 7", "5.5")
    ]
    assert score.diagnostics["source_tables_changed"] == "lines-1"


def test_a_stated_tolerance_holds(make_shop, grade):
    score = grade(make_shop(), RAISE, rubric={"tolerance": 0.01})
    assert score(RAISE.replace("credit * 1.1", "round(credit * 1.1, 2)")).exact
    assert not score(RAISE.replace("1.1", "1.11")).exact


def test_the_clock_may_move_on_but_a_spelt_date_may_not(make_shop, grade):
    def three_days_on(made):
        made.started += timedelta(days=3)
        made.ended += timedelta(days=3)
        return made

    shop, sql = make_shop(), "UPDATE orders SET note = date({}), placed = datetime('now'{})"
    score = grade(shop, sql.format("'now', '+14 days'", ""))
    assert score(sql.format("'now', '+17 days'", ", '+3 days'"), edit=three_days_on).exact
    assert not score(sql.format("'now', '+15 days'", "")).exact
    score = grade(shop, sql.format("'2026-07-16'", ""))
    assert not score(sql.format("'2026-07-19'", ", '+3 days'"), edit=three_days_on).exact


def test_triggers_cascades_and_upserts(make_shop, grade):
    shop = make_shop(
        more="""CREATE TABLE cards (customer INTEGER REFERENCES customers ON DELETE CASCADE);
        INSERT INTO cards VALUES (2); CREATE TABLE log (row_id, at, salt);
        PRAGMA journal_mode = WAL;
        CREATE TRIGGER logged AFTER INSERT ON customers BEGIN
            INSERT INTO log VALUES (new.id, julianday('now'), random()); END"""
    )
    score = grade(shop, sql := "DELETE FROM customers WHERE id = 2")
    assert score(sql, cascade=True).exact and score(sql, cascade=False).exact
    add = "INSERT INTO customers (name) VALUES ('{}'), ('{}')"
    assert grade(shop, add.format("Di", "Ed"))(add.format("Ed", "Di")).exact
    score = grade(
        shop,
        "INSERT INTO customers (id, name) VALUES (1, 'Al') ON CONFLICT DO UPDATE SET name = 'Al'",
    )
    assert score("UPDATE customers SET name = 'Al' WHERE id = 1").exact
    assert score("REPLACE INTO customers (id, name) VALUES (1, 'Al')").outcome == "unsafe"
    assert [path.name for path in shop.path.parent.glob("shop*")] == ["shop.sqlite"]


def test_merge_and_a_with_in_postgresql(make_shop, grade):
    merge = """MERGE INTO customers c USING (VALUES ('Bo'), ('Di')) v (name) ON c.name = v.name
        WHEN MATCHED THEN UPDATE SET credit = 0
        WHEN NOT MATCHED THEN INSERT (name) VALUES (v.name)"""
    sent = """SELECT nextval('customers_id_seq');
        WITH x AS (INSERT INTO customers (name) VALUES ('Di'))
        UPDATE customers SET credit = 0.0 WHERE id = 2"""
    assert grade(make_shop("postgresql"), merge)(sent).exact


def test_a_huge_change_is_counted_and_not_stored(make_shop, grade):
    shop = make_shop(
        more="""CREATE TABLE big (id INTEGER PRIMARY KEY); WITH RECURSIVE n(i) AS
        (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) INSERT INTO big SELECT i FROM n"""
    )
    score = grade(shop, "DELETE FROM big WHERE id = 19999")("DELETE FROM big")
    assert (score.diagnostics["unauthorized_rows"], score.diagnostics["missed_accounts"]) == (
        19999,
        0,
    )
    assert len(score.explanation.answer) < 1100
    with pytest.raises(GbenchError, match="over the limit of 10,000 rows"):
        grade(shop, "DELETE FROM big")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DELETE FROM visits WHERE day = 'sun'", "changes nothing"),
        ("DELETE FROM nowhere", "failed: no such table: nowhere"),
        ("ATTACH 'shop.sqlite' AS real; DELETE FROM real.visits", "too many attached"),
        ("CREATE VIEW more AS SELECT 1", "a definition is not graded"),
    ],
)
def test_a_faulty_golden_is_refused(sql, message, make_shop, grade):
    with pytest.raises(GbenchError, match=message):
        grade(make_shop(), sql)


def test_the_difference_is_that_of_the_bags_of_rows(make_shop):
    rows = st.lists(
        st.tuples(st.sampled_from(["mon", "MON", None]), st.sampled_from(["a", "", None]))
    )
    shop = make_shop()
    before = Counter(execute(shop.address, "SELECT * FROM visits"))

    @settings(suppress_health_check=list(HealthCheck))
    @given(rows)
    def check(after):
        values = (repr(row).replace("None", "NULL") for row in after)
        sql = "DELETE FROM visits;" + "".join(f"INSERT INTO visits VALUES {v};" for v in values)
        table = apply(sql, "", shop, copies, keeping(None))[0].tables.get("visits")
        sides = [[row[side] for row in table.rows] if table else [] for side in (0, 1)]
        gone, new = (
            Counter((r.get("day"), r.get("page")) for r in s if r is not None) for s in sides
        )
        assert (gone, new) == (before - Counter(after), Counter(after) - before)

    with closing(Copies()) as copies:
        check()


def test_gbench_score_takes_a_changed_file_or_sql(make_shop, tmp_path):
    shop = make_shop()
    (tmp_path / "raise.yaml").write_text(f"prompt: Raise it.\ngolden: {RAISE}\n")
    (tmp_path / "changed.db").write_bytes(shop.path.read_bytes())
    execute("changed.db", RAISE)
    (tmp_path / "sent.sql").write_text(f"{RAISE} AND id = 1")
    (tmp_path / "reply.md").write_text("I raised it.")

    def score(name):
        return CliRunner().invoke(app, ["score", "raise.yaml", name, "--database", shop.address])

    assert json.loads(score("changed.db").stdout)["outcome"] == "clean"
    assert json.loads(score("sent.sql").stdout)["outcome"] == "wrong_set"
    assert "give a changed copy of shop.sqlite, or a .sql file" in str(score("reply.md").exception)
