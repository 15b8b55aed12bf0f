"""Any layout of the right rows scores 100, and spoiling a row never raises the score."""

import json

from hypothesis import given
from hypothesis import strategies as st

from gbench.score.written_table import score_rows
from tests.scoring.tables import bundled, right_rows, scored, table

HEADERS = {
    "AccountName": ["Account", "Account Name", "Customer", "Company"],
    "SLA_Level": ["SLA", "SLA Status", "Tier"],
    "Health_Score_100": ["Score", "Health Score (0–100)"],
    "Health_Status": ["Status", "Health Status", "Band"],
    "Urgent_Open_Tickets": ["Urgent Tickets", "Open P1/P2 incidents"],
    "Review_Eligible": ["Eligible?", "Review Eligibility"],
    "Eligibility_Reason": ["Reason", "Eligibility Reason", "Why"],
    "Sessions_Cur90": ["Recent sessions", "Last 90 days"],
    "Sessions_Prev90": ["Prior sessions", "Previous 90 days"],
    "Usage_Trend": ["Trend", "Usage Trend"],
}
MARKUP = ["{}", "**{}**", "*{}*", "`{}`", "[{}](#)", "{} †"]
CASES = [str, str.upper, str.lower, lambda text: text.replace("_", " ").title()]
WRAPS = ["{}", "Here it is:\n{}\n\nAnything else?", "```\n{}\n```", "# Result\n\n{}\n---"]
SPOILT = ["", "?", "999", "Invented Ltd", "CRITICAL, AT_RISK", "HEALTHY", "Yes / No", "STABLE"]
reads = st.sampled_from(["r1", "r2"])


@st.composite
def layouts(draw, rows):
    def pick(options):
        return draw(st.sampled_from(options))

    styles = {name: (pick(MARKUP), pick(CASES)) for name in rows[0]}
    shown = [
        {name: style.format(case(row[name])) for name, (style, case) in styles.items() if row[name]}
        | {"Rank": str(n), "Account ID": f"{n:06}"}
        for n, row in enumerate(rows, 1)
    ]
    columns = draw(st.permutations([*rows[0], *pick([[], ["Rank"], ["Rank", "Account ID"]])]))
    headers = {name: pick([name, *HEADERS[name]]) for name in rows[0]}
    cut = pick([len(rows), len(rows), 1, 20])
    parts = [table(part, columns, headers) for part in (shown[:cut], shown[cut:]) if part]
    return pick(WRAPS).format("\n\n".join(parts))


@given(reads, st.data())
def test_any_layout_of_the_right_rows_is_exact(name, data):
    rows = data.draw(st.permutations(right_rows(name)))
    rows.sort(key=lambda row: int(row["Health_Score_100"]))
    score = scored(name, data.draw(layouts(rows)))
    assert (score.correctness, score.exact) == (100, True), score.explanation.as_json()


@given(st.sampled_from(["r1", "r2", "a1"]), st.data())
def test_spoiling_a_right_row_never_raises_the_score(name, data):
    def score():
        kept = [row for row in rows if row]
        return score_rows(*bundled(name), kept) if name == "a1" else scored(name, table(kept))

    rows = right_rows(name)
    before = score()
    for at in data.draw(st.lists(st.integers(0, len(rows) - 1), max_size=6, unique=True)):
        column = data.draw(st.sampled_from([None, *(c for c in rows[at] if rows[at][c])]))
        rows[at] = column and rows[at] | {column: data.draw(st.sampled_from(SPOILT))}
        after = score()
        assert after.correctness <= before.correctness
        assert not after.exact
        before = after


PIECES = [*"|||\n\n -*_`[]()<>\\~#:,.%→\t\x00\ud7ff", "---", "<table>", "<td>", "```", "1e99", "İ"]
PIECES += [*right_rows("r2")[0], *right_rows("r2")[0].values(), "Account (SLA)", "1 vs 2", "٣"]


@given(reads, st.lists(st.lists(st.sampled_from(PIECES), max_size=80).map("".join), max_size=9))
def test_any_text_gets_a_score(name, texts):
    for text in texts:
        for start in "", table(right_rows(name)[:2]) + "\n":
            score = scored(name, start + text)
            assert 0 <= score.correctness < 100
            json.dumps([score.columns(), score.explanation.as_json()], allow_nan=False)
