"""Which changes in a server's words stop a folder from going on."""

from datetime import date, datetime

import pytest

from gbench.collect import wording
from gbench.records import Tool


def digests(text, other=None):
    return set(wording.digests(text, other or text))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Cutoff timestamp: 2021-01-01T00:00:00Z.", "Cutoff timestamp: 2020-01-01T00:00:00Z."),
        ("Data is valid as of 2021-07-16.", "Data is valid as of 2021-08-16."),
        ("Count orders before time 09:00.", "Count orders before time 17:00."),
        ("Include open loans. Exclude closed loans.", "Exclude open loans. Include closed loans."),
        ("Keep amount > 100 and days < 30.", "Keep days > 100 and amount < 30."),
        ("Weeks begin on Monday.", "Weeks begin on Sunday."),
        ("Use instance warehouse-01.", "Use instance warehouse-02."),
        ("# Keep\n\nopen\n\nDrop:\n\nclosed", "# Keep\n\nclosed\n\nDrop:\n\nopen"),
    ],
)
def test_another_meaning_is_a_change(before, after):
    assert not digests(before) & digests(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Current time: 09:05. Today is Friday.", "Current time: 17:40. Today is Monday."),
        ("# crm\n\nA b.\n\nC d.\n\n# erp\n\nE f.", "# erp\n\nE f.\n\n# crm\n\nA b.\n\nC d."),
    ],
)
def test_the_clock_and_the_order_of_merged_servers_are_none(before, after):
    assert digests(before) & digests(after)


def test_what_two_connections_disagree_on_is_none():
    assert digests("Call 7 of a1. Under 7.", "Call 8 of b2. Under 7.") == digests(
        "Call 9 of c3. Under 7.", "Call 10 of d4. Under 7."
    )
    assert digests("Tables: a b c", "Tables: c a b") == digests("Tables: b a c", "Tables: a c b")


def test_tools_and_schemas_have_no_order():
    def text(names):
        schema = {"properties": {name: {} for name in names}, "required": list(names)}
        return wording.text_of("", [Tool(name=n, description="", parameters=schema) for n in names])

    assert digests(text("ab")) == digests(text("ba"))


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%A, %B %d, %Y", "%d/%m/%y %H:%M", "%d %b %Y", "%Y-%m-%dT%H:%M:%SZ", "%s"]
)
def test_a_date_may_follow_the_clock_or_stay_where_it_was(monkeypatch, form, fixed):
    def on(today, shown):
        monkeypatch.setattr(wording, "date", type("date", (date,), {"today": today.date}))
        return digests(f"As of {shown.strftime(form)}. Under 35.")

    first, later = datetime(2026, 7, 31, 9, 5), datetime(2026, 8, 4, 17, 40)
    assert on(first, first) & on(later, first if fixed else later)
    assert not on(first, datetime(2026, 7, 7)) & on(later, later)
