"""Answers as models write them, each set against the plain table."""

import pytest

from gbench.score.grading import Grading
from gbench.score.result import Mark
from tests.scoring.tables import bundled, right_rows, scored, table

ROWS = right_rows("r1")
PLAIN = table(ROWS)
CRITICAL = [row for row in ROWS if row["Health_Status"] == "CRITICAL"]
AT_RISK = ROWS[len(CRITICAL) :]
BASICS, ELIGIBILITY = list(ROWS[0])[:5], ["AccountName", *list(ROWS[0])[5:]]
INVENTED = [row | {"AccountName": f"Invented {n}"} for n, row in enumerate(ROWS)]
RENEWAL, ACV = "Renewal within 90 days", "ACV above review threshold"
TICKETS, NONE = "High urgent ticket volume", "No escalation trigger met"


def restyled(column, style, rows=ROWS):
    return [row | {column: style.format(row[column]) if row[column] else ""} for row in rows]


def with_cell(column, right, text):
    """The right table, but for the first cell that should say `right`."""
    first = next(row for row in ROWS if row[column] == right)
    return table([row | {column: text} if row is first else row for row in ROWS])


@pytest.mark.parametrize(
    "style",
    [
        "**{}**",
        "__{}__",
        "`{}`",
        "[{}](https://example.com/a_(b))",
        "🔴 {}",
        "{}¹",
        "{}[^1]",
        "{}【4:0†source】",
        "{}<sup>2</sup>",
        "**{}** \\*",
        "~~Gold 99~~ {}",
    ],
)
def test_markup_in_every_cell_changes_nothing(style):
    rows = ROWS
    for column in ROWS[0]:
        rows = restyled(column, style, rows)
    assert scored("r1", table(rows)).columns() == scored("r1", PLAIN).columns()


def lines(change, text=PLAIN):
    return "\n".join(map(change, text.split("\n")))


def html(rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in cells) + "</table>"


GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
LAYOUTS = {
    "no outer pipes": lines(lambda line: line[2:-2]),
    "code fence": f"```markdown\n{PLAIN}\n```",
    "block quote": lines("> {}".format),
    "indented": lines("      {}".format),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "no rule": PLAIN.replace(PLAIN.split("\n")[1] + "\n", ""),
    "short rule": PLAIN.replace(PLAIN.split("\n")[1], "|--|--|"),
    "blank lines": PLAIN.replace("|\n| ", "|\n\n| ").replace("\n\n", "\n", 1),
    "box drawing": PLAIN.replace("|", "│").replace("---", "───"),
    "tabs": "\n".join("\t".join(row) for row in GRID),
    "fenced CSV": "```csv\n" + "\n".join(",".join(row) for row in GRID) + "\n```",
    "aligned text": "```\n" + "\n".join("".join(f"{c:40}" for c in r) for r in GRID) + "\n```",
    "terminal colours": PLAIN.replace("| ", "| \x1b[1;31m").replace(" |", "\x1b[0m |"),
    "HTML": html(GRID),
    "prose with pipes": f"Score = SLA | usage | renewal\n{PLAIN}\nSource: CRM | ITSM",
    "rank": table([{"#": str(n)} | row for n, row in enumerate(ROWS, 1)]),
    "numbered headers": table(ROWS, headers={c: f"{n}. {c}" for n, c in enumerate(ROWS[0], 1)}),
    "escaped pipes": table([{"Region": r"EU \| US"} | row for row in ROWS]),
    "total and remark": f"{PLAIN}\n| **Total** | | | | 310 | | |\n| … | | | | | | |",
    "summary first": f"| Status | Accounts |\n|-|-|\n| CRITICAL | 26 |\n\n{PLAIN}",
    "table by status": f"{table(CRITICAL)}\n\n{table(AT_RISK, BASICS)}",
    "status in headings": "\n\n".join(
        f"## {title}\n\n{table(rows, [c for c in rows[0] if c != 'Health_Status'])}"
        for title, rows in (("Critical (26)", CRITICAL), ("At risk", AT_RISK))
    ),
    "eligibility after": f"{table(ROWS, BASICS)}\n\n{table(CRITICAL, ELIGIBILITY)}",
    "eligibility before": f"{table(CRITICAL, ELIGIBILITY)}\n\n{table(ROWS, BASICS)}",
    "detail after": f"{table(ROWS, BASICS)}\n\n{table(CRITICAL)}",
    "draft, then final": f"Draft:\n\n{table(INVENTED)}\n\nFinal answer:\n\n{PLAIN}",
    "second version": f"{table(INVENTED[:9] + ROWS[9:])}\n\nWait, once more.\n\n{PLAIN}",
    "thinking": f"<think>\n{table(INVENTED)}\n</think>\n{PLAIN}",
    "unclosed comment": f"Note <!-- see below\n\n{PLAIN}\n\nSessions: 839 --> 354",
    "unclosed comment first": f"<!-- see below\n\n{PLAIN}",
    "comment": f"{PLAIN}\n<!--\n\n{table(INVENTED)}\n-->",
    "excerpt after": f"{PLAIN}\n\nCall these first:\n\n{table(ROWS[:5])}",
    "excerpt before": f"Top five:\n\n{table(ROWS[:5])}\n\n{PLAIN}",
    "left out": f"{PLAIN}\n\n### Tied, but not included\n\n{table(bundled('r1')[1].ties)}",
    "misleading headers": table(
        [{"Account ID": f"00{n}", "Contract Status": "Active"} | row for n, row in enumerate(ROWS)],
        headers={"AccountName": "Account Name", "SLA_Level": "SLA Status"},
    ),
    "the CRM's id": table(restyled("AccountName", "{} (001Lb00000000A1IAA)")),
    "the score's parts": table(
        [{"SLA score": "-5", "Ticket points": "-5", "All tickets": "19"} | row for row in ROWS],
        headers={"Health_Score_100": "Total score", "Urgent_Open_Tickets": "P1/P2"},
    ),
    "nothing to correct": f"{PLAIN}\n\nNo correction was needed for {ROWS[0]['AccountName']}.",
    "flag and reason in one": table(
        [
            row | {"Review": f"{row['Review_Eligible']}: {row['Eligibility_Reason']}"}
            for row in ROWS
        ],
        [*BASICS, "Review"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_of_the_right_rows_is_exact(layout):
    score = scored("r1", LAYOUTS[layout])
    assert score.exact, score.explanation.as_json()


@pytest.mark.parametrize(
    "text",
    [
        f"{PLAIN}\n\nFinal answer, revised:\n\n{table(ROWS[:25] + INVENTED[25:])}",
        f"Draft:\n\n{PLAIN}\n\nFinal:\n\n{table(INVENTED)}",
        f"{PLAIN}\n\nCorrection:\n\n{table([ROWS[0] | {'SLA_Level': 'Platinum'}])}",
        f"{PLAIN}\n\nCorrection: {ROWS[0]['AccountName']} has a score of 90.",
        f"{PLAIN}\n\nAlso:\n\n{table(INVENTED[:2])}",
        f"{PLAIN}\n\n{table([ROWS[0] | {'Health_Status': 'AT_RISK'}])}",
        f"{table(AT_RISK)}\n\n{table(CRITICAL)}",
        table(ROWS + bundled("r1")[1].ties[:1]),
        table(ROWS, [column for column in ROWS[0] if column != "SLA_Level"]),
    ],
    ids=["final", "draft", "amended", "in prose", "more", "conflict", "order", "cap", "no SLA"],
)
def test_right_rows_do_not_make_the_whole_answer_exact(text):
    assert not scored("r1", text).exact


def reading(task, column, text):
    return Grading(*bundled(task)).schema.fields[column].read(text)


@pytest.mark.parametrize(
    ("column", "meant", "texts"),
    [
        ("Health_Status", "AT_RISK", ["At Risk", "at-risk", "🟠 AT RISK", "at risk, not critical"]),
        ("Health_Status", None, ["CRITICAL / AT_RISK", "Not critical", "Poor", "maybe critical"]),
        ("Health_Status", "AT_RISK", ["At–risk", "At risk (borderline critical)"]),
        ("Health_Status", None, ["Near-critical", "Critical?", "Probably critical"]),
        ("Review_Eligible", "NOT ELIGIBLE", ["×", "🔴 No", "N · no trigger", "No–no trigger"]),
        ("Review_Eligible", None, ["Yes or no", "Likely eligible"]),
        ("Eligibility_Reason", RENEWAL, ["Renews no more than 90 days on", f"{RENEWAL} (ACV too)"]),
        ("Eligibility_Reason", NONE, ["Three urgent tickets only", "Renewal is a year away"]),
        ("Eligibility_Reason", ACV, ["Seven-figure ACV", "ACV is the one that holds"]),
        ("Eligibility_Reason", TICKETS, ["Five urgent tickets", "No fewer than 5 tickets"]),
        ("Review_Eligible", "ELIGIBLE", ["Yes", "✅", "✔ Y", "Eligible, no doubt about it"]),
        (
            "Review_Eligible",
            "NOT ELIGIBLE",
            ["No", "❌", "Ineligible", "Eligible: no", "Isn't eligible"],
        ),
        ("Review_Eligible", None, ["note", "Yes/No", "Eligible / Not eligible", "N/A", "no idea"]),
        (
            "Eligibility_Reason",
            RENEWAL,
            ["Renews in 12 days", "Renewal due Aug 14, 2026 (29 days)", "renewal 0–90d"],
        ),
        (
            "Eligibility_Reason",
            ACV,
            [
                "Annual contract value ≥ $250K",
                "ACV $1.2M",
                "ACV of 250,000; renewal is 200 days away",
                "No renewal soon, but a high contract value",
            ],
        ),
        ("Eligibility_Reason", TICKETS, ["7 open P1/P2 tickets", "Urgent tickets: 5"]),
        (
            "Eligibility_Reason",
            NONE,
            [
                "Not eligible: renewal is 200 days away",
                "Renewal in 7 months",
                "Renewal -12 days, ACV $90K, 3 urgent tickets",
                "No renewal, ACV or ticket trigger",
                "Renewal > 90 days; ACV below threshold",
                "None of the triggers applies",
            ],
        ),
        (
            "Eligibility_Reason",
            None,
            [f"{RENEWAL}, {ACV}, {TICKETS}, {NONE}", "Renewal or ACV", "Low usage", "Not eligible"],
        ),
        (
            "Health_Score_100",
            35,
            ["35", "35.0", "35/100", "35 out of 100", "35 (Critical)", "35,0"],
        ),
        ("Health_Score_100", None, ["35-40", "<40", "35 or 40", "35 (or 40)", "35+", "low"]),
        ("Urgent_Open_Tickets", 1204, ["1,204", "1\u202f204", "1204 (4 Critical, 1,200 High)"]),
    ],
)
def test_cells_are_read_by_meaning(column, meant, texts):
    assert {text: reading("r1", column, text) for text in texts} == dict.fromkeys(texts, meant)


def test_a_trend_is_read_from_whole_words():
    meant = {"support": None, "not declining": None, "up and down": None, "−5%": None}
    meant |= {"⬇️": "DECLINING", "Sharp decline": "DECLINING", "−58%": "DECLINING", "up": "GROWING"}
    assert {text: reading("r2", "Usage_Trend", text) for text in meant} == meant


@pytest.mark.parametrize(
    ("header", "style", "exact"),
    [
        ("Sessions (recent vs prior)", "{now:,} vs {then:,} (−58%)", True),
        ("Sessions (prior vs recent)", "{then} vs {now}", True),
        ("Sessions (prior vs recent)", "{now} vs {then}", False),
        ("Sessions", "{then} → {now}", True),
        ("Sessions", "{now} → {then}", False),
        ("Activity", "{now} (down from {then})", True),
        ("Activity", "prior 90d: {then}, last 90 days: {now}", True),
        ("Activity", "{now} or {then}", False),
    ],
)
def test_two_counts_in_one_cell(header, style, exact):
    rows = right_rows("r2")
    for row in rows:
        now, then = int(row.pop("Sessions_Cur90")), int(row.pop("Sessions_Prev90"))
        row[header] = style.format(now=now, then=then)
    score = scored("r2", table(rows))
    assert (score.correctness, score.exact) == (100, exact)


@pytest.mark.parametrize(
    "headers", [("This period", "Last period"), ("Last 90 days", "90 days before last")]
)
def test_sessions_go_by_their_headers(headers):
    now, then, rows = "Sessions_Cur90", "Sessions_Prev90", right_rows("r2")
    for columns in list(rows[0]), list(rows[0])[::-1]:
        assert scored("r2", table(rows, columns, {now: headers[0], then: headers[1]})).exact
        assert not scored("r2", table(rows, columns, {now: headers[1], then: headers[0]})).exact


@pytest.mark.parametrize(
    "change",
    [
        "{} LLC".format,
        "{} (Europe)".format,
        "{} 東京".format,
        lambda name: name.replace("e", "é"),
        lambda name: name.replace("e", "е"),
    ],
)
def test_a_suffix_an_accent_or_a_script_makes_another_account(change):
    name = next(row["AccountName"] for row in CRITICAL if "e" in row["AccountName"])
    told = scored("r1", with_cell("AccountName", name, change(name))).explanation.as_json()
    assert (told["missing"], told["extra"]) == ([name], [change(name)])


def test_an_unread_cell_is_reported_and_counts_as_wrong():
    score = scored("r1", with_cell("Health_Status", "CRITICAL", "Poor"))
    (cell,) = score.explanation.unread
    assert (cell.key, cell.column, cell.text) == (ROWS[0]["AccountName"], "Health_Status", "Poor")
    assert score.explanation.answer[0].wrong == {"Health_Status": "CRITICAL"}
    assert score.explanation.golden[0].mark is Mark.WRONG
    assert score.correctness == 99.5


def test_rows_past_the_limit_are_unread_and_count_against():
    score = scored("r1", PLAIN + "\n| x |" * 30_000)
    assert score.columns()["rows_returned"] == 30_050
    assert not score.success
    assert "past the limit" in score.explanation.notes[0]
