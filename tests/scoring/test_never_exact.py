"""Answers with the right rows and one thing wrong, each beside its right twin."""

import pytest

from gbench.records import Golden
from gbench.score import score_answer
from gbench.score.written_table import score_rows
from tests.scoring.tables import bundled, right_rows, scored, table

RENEWAL, ACV = "Renewal within 90 days", "ACV above review threshold"
TICKETS, NONE = "High urgent ticket volume", "No escalation trigger met"
ROWS = right_rows("r1")
# The reason, the facts that differ from USUAL, the wordings that are true and those that are not.
USUAL = {"days_to_renewal": "200", "renewal_date": "2027-02-01", "contract_value": "90400"}
REASONS = [
    (
        RENEWAL,
        {"days_to_renewal": "45", "renewal_date": "2026-08-30"},
        "Renewal in 45 days|Renews within 90 days|renewal ≤90d|Renewal in the 90-day window"
        "|Renews in 6 weeks|Renews in about 40 days|Renews within 60 days|renewal 0–90d"
        "|Renewal due Aug 30, 2026 (45 days)|Renews 30 Aug|Renewal in 45 days as of 2026-07-16"
        "|Renewal within 90 days; no logins for 30 days|Renewal in 45 days (score 25)"
        "|Renewal in 30–60 days|Renewal in 45 days (also has 6 urgent tickets)",
        "Renewal in 12 days|Renewal within 90 days (12 days)|Renews within 30 days"
        "|Renews in 2 weeks"
        "|Renewal: 12d|Renewal within 90 days (12)|Renews 2026-08-14|Renewal due Aug 14 (45 days)"
        "|Renewal in twelve days|Renewal in 45 days (also has 7 urgent tickets)|Renewal in 44 days"
        "|12 days to renewal|Renewal in 12 days (≤ 90)|Renewal within 90 days — 12 days left",
    ),
    (
        ACV,
        {"contract_value": "479600"},
        "ACV $479,600|ACV $480K|ACV $0.5M|ACV $480,000 (≥ $250,000)|ACV ≥ $250K|ACV over $400K"
        "|$480K contract exceeds the $250K threshold|ACV above review threshold ($250K)"
        "|Contract value of 250,000 or more|ACV ~$500K|ACV $250K+"
        "|ACV $480K; renewal is 200 days away",
        "ACV $310K|ACV $479,100|ACV $1.2M|ACV over $500K|ACV above review threshold ($310,000)"
        "|$310K contract exceeds the $250K threshold|Contract value: 310000|ACV is $250,000"
        "|ACV $480K; renewal is 150 days away|ACV $310K ≥ $250K",
    ),
    (
        TICKETS,
        {},
        "6 urgent tickets|5+ urgent tickets|Urgent tickets ≥ 5|At least 5 urgent tickets"
        "|6 open P1/P2 tickets (2 Critical, 4 High)|6 urgent tickets (threshold: 5)"
        "|Six urgent tickets|More than 4 urgent tickets|High urgent ticket volume (6)",
        "7 urgent tickets|5 urgent tickets|Urgent tickets: 7|High urgent ticket volume (7 open)"
        "|Seven urgent tickets|7 open Critical/High tickets|10+ urgent tickets"
        "|7 urgent tickets (≥5)",
    ),
]


def with_reason(task_name, reason, facts, text):
    """The score of one row, which has 6 urgent tickets, with its reason in these words."""
    task, golden = bundled(task_name)
    row = ROWS[0] | {"Eligibility_Reason": reason, "Urgent_Open_Tickets": "6"}
    facts = {row["AccountName"]: USUAL | facts | {"Urgent_Open_Tickets": "6"}}
    row = {name: row[name] for name in golden.columns}
    golden = Golden(columns=golden.columns, rows=[row], facts=facts)
    shown = [row | {"Eligibility_Reason": text}]
    return (
        score_rows(task, golden, shown) if task.writes else score_answer(task, golden, table(shown))
    )


@pytest.mark.parametrize("task", ["r1", "a1"])
@pytest.mark.parametrize(
    ("reason", "facts", "true", "false"), REASONS, ids=["days", "ACV", "count"]
)
def test_a_figure_in_a_reason_must_be_true(task, reason, facts, true, false):
    true, false = true.split("|"), false.split("|")
    scores = {text: with_reason(task, reason, facts, text) for text in true + false}
    assert [text for text, score in scores.items() if score.exact] == true
    assert [text for text, score in scores.items() if score.correctness < 100] == []


def test_the_bundled_goldens_keep_their_facts_apart():
    for name in "r1", "a1":
        task, golden = bundled(name)
        assert "days_to_renewal" not in {*golden.columns, *golden.rows[0]}
        assert golden.facts.keys() == {row["AccountName"] for row in golden.rows + golden.ties}
    rows = right_rows("a1")
    row = next(row for row in rows if row["Eligibility_Reason"] == RENEWAL)
    days = int(golden.facts[row["AccountName"]]["days_to_renewal"])
    row["Eligibility_Reason"] = f"Renews in {days} days"
    assert score_rows(task, golden, rows).outcome == "clean"
    row["Eligibility_Reason"] = f"Renews in {days + 1} days"
    score = score_rows(task, golden, rows)
    assert score.outcome == "wrong_reasons"
    assert (
        score.explanation.as_json()["wrong"][0]["right"] == f"{RENEWAL} (days_to_renewal: {days})"
    )


@pytest.mark.parametrize(
    ("column", "right", "wrong"),
    [
        ("Urgent_Open_Tickets", ["{} tickets", "{} open", "{} urgent"], ["{} days", "${}", "{}%"]),
        ("Urgent_Open_Tickets", ["{} (oldest 4 days)", "{} P1/P2"], ["{}h", "{} users", "{}d"]),
        ("Health_Score_100", ["{} pts", "{} / 100", "{} out of 100"], ["{} days", "{} tickets"]),
    ],
)
def test_a_number_takes_only_its_own_units(column, right, wrong):
    def is_exact(style):
        return scored("r1", table([r | {column: style.format(r[column])} for r in ROWS])).exact

    assert list(filter(is_exact, right + wrong)) == right


@pytest.mark.parametrize(
    ("recent", "prior"),
    [
        ("Apr 17 – Jul 16", "Jan 17 – Apr 16"),
        ("Sessions 2026-04-17 to 2026-07-16", "Sessions 2026-01-17 to 2026-04-16"),
        ("Nov–Jan", "Aug–Oct"),
        ("17/04–16/07", "17/01–16/04"),
        ("4/17–7/16", "1/17–4/16"),
        ("Q1 2027", "Q4 2026"),
        ("Sessions, days 0–90", "Sessions, days 91–180"),
    ],
)
def test_sessions_go_by_the_periods_in_their_headers(recent, prior):
    now, then, rows = "Sessions_Cur90", "Sessions_Prev90", right_rows("r2")
    for columns in list(rows[0]), list(rows[0])[::-1]:
        assert scored("r2", table(rows, columns, {now: recent, then: prior})).exact
        assert not scored("r2", table(rows, columns, {now: prior, then: recent})).exact
    shared = [row | {now: f"{row.pop(then)} vs {row[now]}"} for row in rows]
    shared = [{name: row[name] for name in row if name != then} for row in shared]
    assert scored("r2", table(shared, headers={now: f"{prior} vs {recent}"})).exact
    assert not scored("r2", table(shared, headers={now: f"{recent} vs {prior}"})).exact


@pytest.mark.parametrize(
    ("column", "other"),
    [
        ("Health_Score_100", "90"),
        ("Health_Status", "HEALTHY"),
        ("AccountName", ROWS[1]["AccountName"]),
    ],
)
def test_two_columns_under_one_header_must_agree(column, other):
    rows = [row | {"again": row[column]} for row in ROWS]
    assert scored("r1", table(rows, headers={"again": column})).exact
    rows[0]["again"] = other
    assert not scored("r1", table(rows, headers={"again": column})).exact


@pytest.mark.parametrize(
    ("line", "is_row"),
    [
        ("| Total | Gold | 55 | AT_RISK | 2 | | |", True),
        ("| Sum 41 Records | | 55 | | 2 | | |", True),
        ("| Critical Path Systems | | | | | | |", True),
        ("| No Limits Ltd | | | | | | |", True),
        ("| **Invented Mills** | | | | | | |", True),
        ("| **Grand Total** | | | 26 CRITICAL | 310 | 21 eligible | |", False),
        ("| Average | | 35 | CRITICAL | 4 | | |", False),
        ("| **Critical Accounts (26)** | | | | | | |", False),
        ("| *12 more are tied at 45* | | | | | | |", False),
    ],
)
def test_a_row_is_told_from_a_heading_or_a_total(line, is_row):
    assert len(scored("r1", f"{table(ROWS)}\n{line}").explanation.as_json()["extra"]) == is_row


def test_a_dropped_accent_is_forgiven_where_one_name_fits():
    task, golden = bundled("r1")

    def is_exact(names, shown):
        rows, written = (
            [row | {"AccountName": name} for row, name in zip(ROWS, each, strict=False)]
            for each in (names, shown)
        )
        return score_answer(task, Golden(columns=golden.columns, rows=rows), table(written)).exact

    assert is_exact(["Café Søren", "Müller"], ["Cafe Soren", "Muller"])
    assert not is_exact(["Résumé", "Resumé"], ["Resume", "Resumé"])
    assert not is_exact(["Café", "Cafe"], ["Cafe", "Cafe"])
