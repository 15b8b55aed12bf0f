"""A golden is right, or names the cell that would make it wrong."""

import pytest
from openpyxl import Workbook

from gbench.errors import GbenchError
from tests.data.test_goldens import own


def write(folder, name, *cells):
    rows = "".join(f'{buyer},"{cell}"\n' for buyer, cell in zip("ABCDEF", cells, strict=False))
    (folder / "orders.csv").write_text(f"buyer,{name}\n{rows}")


def values(sql, folder, **rubric):
    return [cell for row in own({"sql": sql}, folder, **rubric) for cell in row.values()]


@pytest.mark.parametrize(
    ("good", "odd"),
    [
        *(
            (["980", "15000", "42"], odd)
            for odd in ("<5", "about 2", "12 kg", "7*", "?", "Total", "05", "+5", "1O0", "1/2/24")
        ),
        (["9.5", "10.25", "3.5"], "1,5"),
        (["45000", "52000", "61000"], "2024-01-02"),
        (["2026-01-02", "2026-03-04", "2026-05-06"], "TBD"),
        (["2 Jan 2026", "4 Mar 2026", "6 May 2026"], "31 Feb 2026"),
    ],
)
def test_an_odd_cell_is_named(tmp_path, good, odd):
    write(tmp_path, "amount", *good, odd)
    for golden in {"sql": "SELECT max(amount) AS m FROM orders"}, {"csv": tmp_path / "orders.csv"}:
        with pytest.raises(GbenchError) as raised:
            own(golden, tmp_path)
        assert f"orders.csv, line 5, column amount: {odd!r}" in str(raised.value)
        assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT buyer FROM orders ORDER BY amount DESC LIMIT 1",
        "SELECT buyer, amount FROM orders ORDER BY 2 LIMIT 1",
        "SELECT amount FROM orders ORDER BY ALL LIMIT 1",
        "SELECT buyer FROM orders WHERE amount > '500'",
        "SELECT buyer FROM orders WHERE amount = '1200'",
        "SELECT buyer FROM orders WHERE '9' > ALL (SELECT amount FROM orders)",
        "SELECT arg_max(buyer, Amount) AS b FROM orders",
        "SELECT max(replace(amount, ',', '')) AS m FROM orders",
        "SELECT buyer, rank() OVER (ORDER BY amount) AS r FROM orders",
        "WITH a AS (FROM orders), b(n, x) AS (FROM a) SELECT min(x) AS m FROM b",
        "WITH orders AS (SELECT amount AS x FROM main.orders) SELECT min(x) AS m FROM orders",
        "SELECT max(x) AS m FROM (SELECT '1' AS x UNION ALL SELECT amount FROM orders)",
        "SELECT buyer FROM orders JOIN (VALUES ('1200')) v(amount) USING (amount)",
        "SELECT count(DISTINCT amount) AS n FROM orders",
        "SELECT max(COLUMNS('am.*')) AS m FROM orders",
        "CREATE MACRO top(x) AS max(x); SELECT top(amount) AS m FROM orders",
    ],
)
def test_every_way_to_compare_a_flawed_column_is_refused(tmp_path, sql):
    write(tmp_path, "amount", "980", "1,200", "42", "<5")
    with pytest.raises(GbenchError, match="line 5, column amount: '<5' is not a number"):
        values(sql, tmp_path)


def test_the_rubric_may_not_sort_by_a_flawed_column(tmp_path):
    write(tmp_path, "amount", "980", "15000", "<5")
    with pytest.raises(GbenchError, match="'<5' is not a number"):
        values("SELECT buyer, amount AS owed FROM orders", tmp_path, order_by="owed")


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT * FROM orders ORDER BY buyer DESC LIMIT 1", ["C", "<5"]),
        ("SELECT max(TRY_CAST(amount AS INT)) AS m FROM orders", ["15000"]),
        ("SELECT max(amount::TEXT) AS m FROM orders", ["<5"]),
        ("SELECT arg_min(amount, buyer) AS a FROM orders", ["980"]),
        ("SELECT buyer FROM orders WHERE amount = '980' AND amount NOT LIKE '<%'", ["A"]),
        ("SELECT count(amount) AS n FROM orders HAVING n > 1 ORDER BY 1", ["3"]),
        (
            "SELECT o.amount, max(p.amount) m FROM orders o, paid p WHERE buyer = 'A' GROUP BY 1",
            ["980", "10"],
        ),
    ],
)
def test_a_flawed_column_that_is_not_computed_with_stops_nothing(tmp_path, sql, right):
    write(tmp_path, "amount", "980", "15000", "<5")
    (tmp_path / "paid.csv").write_text("amount\n9\nn/a\n10\n")
    assert values(sql, tmp_path) == right


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("postcode", ["10115", "8001", "SW1A 1AA"]),
        ("area", ["10115", "01067", "75001"]),
        ("SKU", ["100", "20", "A-7"]),
        ("version", ["1.10", "1.9", "2.0-beta"]),
        ("orderId", ["9", "10", "7f3a"]),
        ("title", ["1984", "Emma", "Dune"]),
    ],
)
def test_codes_and_names_stay_text(tmp_path, name, cells):
    write(tmp_path, name, *cells)
    assert values(f"SELECT DISTINCT {name} FROM orders ORDER BY 1", tmp_path) == sorted(cells)
    assert [row[name] for row in own({"csv": tmp_path / "orders.csv"})] == cells


@pytest.mark.parametrize(
    ("name", "earliest"),
    [
        ("due_date", "2026-01-25"),
        ("createdAt", "2026-01-25"),
        ("salary", "46047"),
        ("amount_due", "46047"),
        ("owed", "46047"),
        ("rows_updated", "46047"),
        ("sales_to_date", "46047"),
    ],
)
def test_day_counts_are_dates_only_under_a_dates_name(tmp_path, name, earliest):
    book = Workbook()
    for row in ["buyer", name], ["A", 46083], ["B", 46047]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    write(tmp_path, name, "46083", "46047", "")
    for table in "orders", "book":
        assert values(f"SELECT min({name}) AS m FROM {table}", tmp_path) == [earliest]
    assert own({"csv": tmp_path / "orders.csv"})[1][name] == earliest


def test_day_counts_under_an_unclear_name_must_be_cast(tmp_path):
    write(tmp_path, "due", "46083", "46047")
    for sql in "SELECT due FROM orders", "SELECT buyer FROM orders WHERE due < $reference_date":
        with pytest.raises(GbenchError, match="line 2, column due: '46083' may be a spreadsheet's"):
            values(sql, tmp_path)
    assert values("SELECT min(due::INT) AS m, sum(due) AS s FROM orders", tmp_path)[0] == "46047"


@pytest.mark.parametrize("cells", [["9%", "12%"], ["007", "0042", "12"]])
def test_a_goldens_text_that_looks_like_numbers_is_kept_but_not_ranked(tmp_path, cells):
    write(tmp_path, "share", *cells)
    golden = {"csv": tmp_path / "orders.csv"}
    assert [row["share"] for row in own(golden)] == cells
    with pytest.raises(GbenchError, match="line 2, column share"):
        own(golden, order_by="share")


@pytest.mark.parametrize("odd", [["TBD", "TBD", "pending"], ["TBD", "unknown", "?"], ["free"] * 4])
def test_remarks_that_outnumber_the_numbers_are_named(tmp_path, odd):
    write(tmp_path, "amount", "9", "100", *odd)
    with pytest.raises(GbenchError, match=f"line 4, column amount: '{odd[0]}' is not a number"):
        values("SELECT max(amount) AS m FROM orders", tmp_path)
