"""An answer written as a list scores as its table does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scoring.tables import bundled, right_rows, scored, table

SHORT = {"AccountName": "name", "SLA_Level": "sla", "Health_Score_100": "score"}
SHORT |= {"Health_Status": "status", "Urgent_Open_Tickets": "tickets", "Review_Eligible": "flag"}
SHORT |= {"Eligibility_Reason": "why", "Sessions_Cur90": "now", "Sessions_Prev90": "then"}
SHORT |= {"Usage_Trend": "trend"}
# What stands between < and > is left out where it does not apply.
STYLES = {
    "r1": [
        "{n}. **{name}** – {sla}, score {score}, {status}, {tickets} urgent tickets"
        "<. {flag} ({why})>",
        "{n}. {name}, {sla}, {score}, {status}, {tickets}<, {flag}, {why}>",
        "- {name} | {sla} | {score} | {status} | {tickets}< | {flag} | {why}>",
        "{n}. {name} | SLA: {sla} | Score: {score} | Status: {status} | Urgent: {tickets}"
        "< | Review: {flag} | Reason: {why}>",
        "{n}) {name} ({sla} SLA): health score {score}/100 ({status}); {tickets} open urgent "
        "tickets<; {flag}: {why}>.",
        "* Account: {name}; SLA level: {sla}; Health score: {score}; Health status: {status}; "
        "Urgent open tickets: {tickets}<; Eligible for review: {yes}; Reason: {why}>",
        "{n}. **{name}**\n   - **SLA:** {sla}\n   - **Health score:** {score}\n   - **Status:** "
        "{status}\n   - Owner: Ada Quill\n   - **Urgent tickets:** {tickets}"
        "<\n   - **Eligible?** {yes} — {why}>\n",
        "### {n}. {name}\n- SLA: {sla}\n- Health: {score} ({status})\n- Urgent tickets: {tickets}"
        "<\n- Review: {flag} ({why})>\n",
        "**{name}**\nSLA: {sla}\nScore: {score}\nStatus: {status}\nTickets: {tickets}"
        "<\nEligible: {yes}\nReason: {why}>\n",
        "- Name: {name}\n  SLA: {sla}\n  Score: {score}\n  Status: {status}\n  Tickets: {tickets}"
        "<\n  Eligible: {yes}\n  Reason: {why}>",
        "- {name}\n  - {sla}\n  - score {score}\n  - {status}\n  - {tickets} tickets"
        "<\n  - {flag}\n  - {why}>",
        "**{n}. {name}** — {status} ({score}) · {sla} · {tickets} tickets< · {flag} → {why}>",
        "{name} — {sla} — {score} — {status} — {tickets} urgent< — {flag} — {why}>",
    ],
    "r2": [
        "{n}. {name} — {sla}, {score}, {status}, {now}, {then}, {trend}",
        "{n}. **{name}** ({sla}, score {score}, {status}): sessions {then} → {now}, {trend}",
        "- {name}: {sla}; score {score}; {status}; {now} recent vs {then} prior sessions; {trend}",
        "- {name}: {sla}, score {score}, {status}, {now} sessions (down from {then}), {trend}",
        "- {name} - {sla}, score {score}, {status}. Sessions fell from {then} to {now} ({trend})",
        "{n}. {name}\n   - SLA: {sla}\n   - Score: {score} ({status})\n   - Sessions "
        "(last 90 days): {now}\n   - Sessions (prior 90 days): {then}\n   - Trend: {trend}",
        "{n}. {name}\n   - SLA: {sla}\n   - Score: {score}\n   - Status: {status}\n"
        "   - Sessions (prior / recent): {then} / {now}\n   - Usage trend: ↓ {trend}",
        "{n}. {name}; {sla}; {score}; {status}; Jan 17 – Apr 16: {then}; "
        "Apr 17 – Jul 16: {now}; {trend}",
    ],
}
CASES = [(task, style) for task, styles in STYLES.items() for style in styles]
OPENING = "I joined three systems:\n\n- CRM: SLA and renewal\n- ITSM: tickets\n\nThe accounts:\n\n"
CLOSING = "\n\nMethod:\n- SLA: Gold adds 5\n- Status: CRITICAL is under 40\n\nCall them this week."


def listed(rows, style, first=1):
    items = []
    for n, row in enumerate(rows, first):
        cells = {SHORT[name]: text for name, text in row.items()}
        own = style.replace("<", "").replace(">", "")
        if not cells.get("flag"):
            own = style.partition("<")[0] + style.partition(">")[2]
        items.append(
            own.format(n=n, yes="Yes" if cells.get("flag") == "ELIGIBLE" else "No", **cells)
        )
    return "\n".join(items)


@pytest.mark.parametrize(("task", "style"), CASES, ids=range(len(CASES)))
def test_a_list_of_the_right_rows_is_exact(task, style):
    score = scored(task, OPENING + listed(right_rows(task), style) + CLOSING)
    assert score.exact, score.explanation.as_json()


@pytest.mark.parametrize("heading", ["## {} (26)", "**{} accounts**", "{}:", "- **{}**"])
def test_headings_give_the_status(heading):
    style = "  {n}. {name}: {sla}, score {score}, {tickets} urgent tickets<, {flag} ({why})>"
    critical, at_risk = (listed(rows, style) for rows in (ROWS[:26], ROWS[26:]))
    text = "\n\n".join([heading.format("Critical"), critical, heading.format("At risk"), at_risk])
    assert scored("r1", text).exact
    assert not scored("r1", text.replace("At risk", "Healthy")).exact


ROWS = right_rows("r1")
SPOILS = {"AccountName": "Invented Mills", "SLA_Level": "Platinum", "Health_Score_100": "99"}
SPOILS |= {"Health_Status": "HEALTHY", "Urgent_Open_Tickets": "77", "Usage_Trend": "GROWING"}
SPOILS |= {"Sessions_Cur90": "7", "Sessions_Prev90": "7", "Review_Eligible": "NOT ELIGIBLE"}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(CASES), st.integers(0, 7), st.sampled_from(sorted(SPOILS)), st.booleans())
def test_a_spoiled_list_scores_as_its_table_does(case, at, column, is_added):
    task, style = case
    rows = right_rows(task)[:8]
    spoiled = rows[at] | ({column: SPOILS[column]} if column in rows[at] else {})
    rows[at : at + (not is_added)] = [spoiled]
    assert scored(task, listed(rows, style)).columns() == scored(task, table(rows)).columns()


def test_lists_beside_the_answer_are_passed_over():
    answer, ties = listed(ROWS, STYLES["r1"][0]), listed(bundled("r1")[1].ties, STYLES["r1"][0])
    notes = "\n".join(f"- {row['AccountName']}: call this week" for row in ROWS[:3])
    assert scored("r1", f"{answer}\n\n### Tied, but not included\n\n{ties}").exact
    assert scored("r1", f"{answer}\n\nNext steps:\n\n{notes}").exact
    assert scored("r1", f"Top three:\n\n{table(ROWS[:3])}\n\nAll of them:\n\n{answer}").exact
    assert scored("r1", f"{table(ROWS)}\n\n{notes}\n\n{ties}").exact
    assert not scored("r1", f"{answer}\n\nAlso:\n\n{ties}").exact
    assert not scored("r1", f"{answer}\n51. Invented Mills").exact
    assert not scored("r1", f"{answer}\n\nCorrection: {ROWS[0]['AccountName']} is Gold.").exact


@pytest.mark.parametrize("suffix", [", LLC", " (Europe)", " LLC"])
def test_a_suffix_in_a_list_makes_another_account(suffix):
    rows = [ROWS[0] | {"AccountName": ROWS[0]["AccountName"] + suffix}, *ROWS[1:]]
    for style in STYLES["r1"][:2]:
        told = scored("r1", listed(rows, style)).explanation.as_json()
        assert told["extra"] == [rows[0]["AccountName"]]
