"""SQL as models write it gives the right value, and bad SQL an error that says what to do."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench_lab.backend import Store
from gbench_lab.sql.messages import Access, ToolError


def ask(backend, sql, **values):
    return asyncio.run(Store(backend).run(sql, Access(), values))


VALUES = {
    "DATEDIFF(day, '2026-07-16', '2026-10-14')": 90,
    "DATEDIFF(dd, '2026-07-16', '2026-07-01')": -15,
    "DATEDIFF('day', DATE '2026-07-16', CAST('2026-08-15' AS DATE))": 30,
    "DATEDIFF(DAY, '2026-07-16 23:00:00'::TIMESTAMP, '2026-07-17 01:00:00'::TIMESTAMP)": 1,
    "DATEDIFF('2026-08-15', '2026-07-16')": 30,
    "DATE_DIFF('day', TO_DATE('2026-07-16'), DATE('2026-07-20'))": 4,
    "TIMESTAMPDIFF(DAY, '2026-07-16', '2026-07-20')": 4,
    "JULIANDAY('2026-07-20') - JULIANDAY('2026-07-16')": 4,
    "CAST('2026-07-20' AS DATE) - '2026-07-16'": 4,
    "CAST(DATEADD(day, -90, '2026-07-16') AS DATE)": "2026-04-17",
    "CAST(DATEADD('day', -180, CURRENT_DATE()) AS DATE)": "2026-01-17",
    "CAST(CURRENT_DATE - INTERVAL '90 days' AS DATE)": "2026-04-17",
    "CAST(DATE '2026-07-16' - INTERVAL '90' DAY AS DATE)": "2026-04-17",
    "CAST(DATE_SUB('2026-07-16', INTERVAL 90 DAY) AS DATE)": "2026-04-17",
    "CAST(DATE_ADD(CURDATE(), INTERVAL 30 DAY) AS DATE)": "2026-08-15",
    "CURRENT_DATE": "2026-07-16",
    "CURRENT_DATE + 30": "2026-08-15",
    "GETDATE()": "2026-07-16 00:00:00",
    "CURRENT_TIMESTAMP": "2026-07-16 00:00:00",
    "NOW()": "2026-07-16 00:00:00",
    "SYSDATE()": "2026-07-16 00:00:00",
    "SYSDATE": "2026-07-16 00:00:00",
    "GETUTCDATE()": "2026-07-16 00:00:00",
    "DATE('now')": "2026-07-16",
    "CONVERT(DATE, GETDATE())": "2026-07-16",
    "CAST('2026-07-16T00:00:00Z' AS TIMESTAMP_TZ)": "2026-07-16 00:00:00",
    "CAST('2026-07-16' AS DATETIME2)": "2026-07-16 00:00:00",
    "TO_CHAR(CURRENT_DATE, 'YYYY-MM')": "2026-07",
    "DATEPART(year, GETDATE()) + MONTH(GETDATE())": 2033,
    "EXTRACT(DAY FROM CURRENT_DATE)": 16,
    "ISNULL(NULL, 3) + NVL(NULL, 1) + IFNULL(NULL, 1) + ZEROIFNULL(NULL)": 5,
    "IIF(1 < 2, 'a', 'b') || IFF(1 > 2, 'a', 'b')": "ab",
    "'a' + ' ' + N'b'": "a b",
    "CONCAT('a', 1)": "a1",
    "LEAST(5 * 7, 25) + GREATEST(0, -1)": 25,
    "MIN(5 * 7, 25) + MAX(0, -1)": 25,
    "7 / 2": 3.5,
    "ROUND(100.0 * 354 / 839, 1)": 42.2,
    "DIV0(1, 0)": 0,
    "LEN('Müller')": 6,
    "CAST(12 AS VARCHAR(MAX))": "12",
    "TRY_CAST('x' AS INT)": None,
    "TRY_CAST(12 AS INT)": 12,
    "DECODE('Gold', 'Platinum', 10, 'Gold', 5, 0)": 5,
    "'O''Brien' || 'O\\'Neil'": "O'BrienO'Neil",
    "'a_b' LIKE 'a\\_b' ESCAPE '\\'": True,
    "'HIGH' ILIKE 'hi%'": True,
    "ROUND((354.0 / 839)::numeric, 2)": 0.42,
    "CAST(2.6 AS NUMERIC(5)) + CAST(2.6 AS NUMBER)": 6,
    "(SELECT TO_CHAR(d, 'YYYY-MM') FROM (SELECT CURRENT_DATE AS d))": "2026-07",
    "DATE_FORMAT(CURRENT_DATE, '%Y-%m')": "2026-07",
    "CONVERT(VARCHAR(7), GETDATE(), 120)": "2026-07",
    "CONVERT(CHAR(8), GETDATE(), 112)": "20260716",
    "CAST(GETDATE() AS VARCHAR(10))": "2026-07-16",
    "CAST(1 AS VARCHAR(9)) + CAST(2 AS VARCHAR)": "12",
    "DATEDIFF(m, '2026-01-16', GETDATE()) + DATEPART(m, GETDATE())": 13,
    "DATEADD(m, -3, GETDATE())": "2026-04-16 00:00:00",
    "GETDATE() - 90": "2026-04-17 00:00:00",
    "DATE('now', '-90 days', '+1 day')": "2026-04-18",
    "JULIANDAY('2026-07-20') - JULIANDAY('now')": 4,
    "DATE_DIFF(DATE '2026-07-20', CURRENT_DATE(), DAY)": 4,
    "CAST(DATE_ADD('day', -90, CURRENT_DATE) AS DATE)": "2026-04-17",
    "CAST(DATETRUNC(month, GETDATE()) AS DATE)": "2026-07-01",
    "EOMONTH(GETDATE(), 1)": "2026-08-31",
    "ISNULL(NULL) AND NOT ISNULL(1 + 2)": True,
    "CAST(1 AS BIT)": True,
    "CONCAT_WS(',', 'a', NULL, 'b')": "a,b",
    "'b' = ANY(ARRAY['a', 'b'])": True,
}


@pytest.mark.parametrize("expression", VALUES)
def test_expression(backend, expression):
    assert ask(backend, f"SELECT {expression} AS v").rows == [[VALUES[expression]]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT TOP 3 [Name] FROM [CRM].[SALES].[Account] WITH (NOLOCK) ORDER BY [Name]",
        "SELECT TOP (3) a.Name FROM CRM..Account a ORDER BY 1;",
        "SELECT DISTINCT TOP 3 Name FROM CRM.Account ORDER BY Name; -- done",
        'SELECT "NAME" FROM "CRM"."SALES"."ACCOUNT" ORDER BY 1 FETCH FIRST 3 ROWS ONLY',
        "SELECT `name` FROM `crm.sales.account` ORDER BY name LIMIT 3",
        "SELECT Name FROM Account ORDER BY Name OFFSET 0 ROWS FETCH NEXT 3 ROWS ONLY",
        "SELECT CRM.SALES.Account.Name FROM CRM.SALES.Account ORDER BY 1 LIMIT 3",
        "SELECT Name FROM Account QUALIFY ROW_NUMBER() OVER (ORDER BY Name) <= 3 ORDER BY 1",
        ";WITH account AS (SELECT Name FROM Account) SELECT TOP 3 * FROM account ORDER BY 1",
        "WITH [a b] AS (SELECT Name AS [n m] FROM Account) SELECT TOP 3 * FROM [a b] ORDER BY 1",
        "/* why */ (SELECT Name FROM Account) UNION (SELECT Name FROM Account) ORDER BY 1 LIMIT 3",
        "SELECT TOP 3 x.n FROM Account a CROSS APPLY (SELECT a.Name AS n) x ORDER BY 1",
        "SELECT TOP 3 Name AS 'Account name' FROM Account ORDER BY Name",
        "```sql\nSELECT TOP 3 Name FROM Account ORDER BY Name\n```",
    ],
)
def test_first_three_names(backend, dataset, sql):
    assert ask(backend, sql).rows == [[name] for name in sorted(dataset["crm_accounts"].Name)[:3]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(column1) FROM VALUES (1), (2), (3)",
        "SELECT SUM(v.n) FROM (VALUES (1, 'a'), (5, 'b')) AS v(n, t)",
        "WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3) SELECT SUM(n) FROM c",
        "WITH v(n) AS (VALUES (2), (4)) SELECT SUM(n) FROM v",
        "SELECT $1 * $2 FROM VALUES (2, 3)",
        "SELECT 6 FROM DUAL",
        "SELECT LEN(LISTAGG(t, ',') WITHIN GROUP (ORDER BY t)) FROM (VALUES ('ab'), ('cde')) v(t)",
        "SELECT LEN(STRING_AGG(t, ',')) FROM (VALUES ('ab'), ('cde')) v(t)",
        "SELECT COUNT_IF(n > 0) + COUNT(*) FILTER (WHERE n > 1) + 3 FROM (VALUES (1), (2)) v(n)",
        "SELECT SUM(x.m) FROM (SELECT 3 AS n) v OUTER APPLY (SELECT v.n * 2 AS m) x",
    ],
)
def test_six(backend, sql):
    assert ask(backend, sql).rows == [[6]]


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT * FROM Accounts", "CRM.SALES.Account"),
        ("SELECT * FROM ITSM.SUPPORT.Account", "CRM.SALES.Account"),
        ("SELECT * FROM INFORMATION_SCHEMA.VIEWS", "The tables are"),
        ("SELECT Name FROM Account ORDER BY SLA__c FETCH FIRST 2 ROWS WITH TIES", "QUALIFY"),
        ("SELECT 1 FROM Account WHERE SLA__c COLLATE 'en-ci' = 'gold'", "another way"),
        ("SELECT priority FROM u_bm_incident", "u_priority"),
        ("SELECT a.SLA FROM Account a", "SLA__c"),
        ('SELECT 1 FROM Account WHERE SLA__c = "Gold"', "single quotes"),
        ("SELECT Name FROM Account WHERE", "Syntax error on line 1"),
        ("SELECT 'open", "unclosed quote"),
        ("SELECT Name, COUNT(*) FROM Account", "GROUP BY"),
        ("SELECT 1; SELECT 2", "exactly one statement"),
        ("", "exactly one statement"),
        ("DESCRIBE Account", "get_columns"),
        ("SELECT 0 / (ACTIVE_SEATS - ACTIVE_SEATS) FROM DIM_ACCOUNT", "NULLIF"),
        ("SELECT value FROM TABLE(FLATTEN(input => SPLIT('a,b', ',')))", "VALUES list"),
        ("SELECT @who", "@who"),
        ("SELECT " + "(" * 400 + "1" + ")" * 400, "depth exceeded"),
        ("SELECT 1" + " " * 200_000, "200,000 characters"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_error_says_what_to_do(backend, sql, advice):
    with pytest.raises(ToolError, match=advice):
        ask(backend, sql)


def test_information_schema_describes_what_the_tool_can_reach(backend):
    def rows(sql, **access):
        return asyncio.run(Store(backend).run(sql, Access(**access))).rows

    tables = "SELECT table_name FROM information_schema.tables"
    assert len(rows(tables)) == 7
    assert rows(tables, systems=("crm",)) == [["Account"], ["Contact"]]
    assert rows("SELECT * FROM [ITSM].[INFORMATION_SCHEMA].[SCHEMATA]") == [["ITSM", "SUPPORT"]]
    assert rows(
        "SELECT TOP 2 c.COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS c "
        "WHERE TABLE_NAME = 'REVIEW_QUEUE' ORDER BY ORDINAL_POSITION"
    ) == [["ID", "NUMBER"], ["ACCOUNT_NAME", "VARCHAR"]]


@given(st.text(st.characters(codec="utf-8"), max_size=30))
def test_a_parameter_stays_text(backend, text):
    assert ask(backend, "SELECT @text", text=text).rows == [[text]]


WORDS = "SELECT FROM Account Name ( ) , * ' [ ] TOP 1 DATEDIFF ISNULL CONVERT WITH AS . @ + JOIN ;"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_garbled_sql_gets_rows_or_a_message(backend, words):
    try:
        assert ask(backend, " ".join(["SELECT", *words])).columns
    except ToolError as error:
        assert "unavailable" not in str(error)


def test_results_repeat(backend):
    sql = "SELECT RANDOM(), UUID_STRING(), Name FROM Account SAMPLE (5 ROWS) ORDER BY RANDOM()"
    assert ask(backend, sql) == ask(backend, sql)
