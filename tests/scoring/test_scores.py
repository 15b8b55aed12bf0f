"""The weights, outcomes and diagnostics."""

import csv

import pytest
from scipy.stats import spearmanr

from gbench.records import EndState, Golden
from gbench.score import score_answer, score_run
from gbench.score.result import Mark
from gbench.score.written_table import score_rows
from tests.scoring.tables import bundled, right_rows, run_of, scored, table

ROWS, QUEUE = right_rows("r1"), right_rows("a1")
TIES = bundled("r1")[1].ties
STRANGER = {"AccountName": "Invented Ltd", "Eligibility_Reason": "Renewal within 90 days"}


def test_five_right_rows_are_solved_but_not_exact():
    columns = scored("r1", table(ROWS[:5])).columns()
    assert columns["set_recall"] == round(5 / 37, 3)
    assert (columns["correctness"], columns["outcome"], columns["exact"]) == (61.9, "solved", False)


def test_without_a_critical_row_set_and_status_share_the_weight():
    columns = scored("r1", table(ROWS[26:37])).columns()
    assert columns["eligibility_accuracy"] is None
    assert columns["correctness"] == round((50 * 22 / 48 + 25) / 0.75, 1)


def test_a_true_tie_may_stand_in():
    score = scored("r1", table(ROWS[:-1] + TIES[:1]))
    assert score.exact
    assert score.columns()["set_tolerated_boundary"] == 1
    assert score.columns()["overlap_at_50"] == 0.98
    for rows in score.explanation.golden, score.explanation.answer:
        assert [row.mark for row in rows[-2:]] == [Mark.RIGHT, Mark.TOLERATED]


def test_a_stand_in_with_a_wrong_value_is_not_exact():
    score = scored("r1", table([*ROWS[:-1], TIES[0] | {"Urgent_Open_Tickets": "99"}]))
    assert (score.correctness, score.exact) == (100, False)


def test_an_account_that_only_claims_the_cut_score_is_a_false_positive():
    columns = scored("r1", table([*ROWS[:-1], ROWS[-1] | {"AccountName": "Invented"}])).columns()
    assert (columns["set_precision"], columns["set_tolerated_boundary"]) == (0.98, 0)


def test_a_golden_that_lies_wholly_inside_its_tie():
    task, golden = bundled("r1")
    tied = Golden(columns=golden.columns, rows=ROWS[-4:-2], ties=ROWS[-2:])
    assert score_answer(task, tied, table(ROWS[-2:])).exact
    assert score_answer(task, tied, table(ROWS[-1:])).columns()["set_recall"] == 0.5


def test_repeating_a_right_row_gains_nothing():
    rows = [ROWS[0], ROWS[1] | {"Health_Status": "HEALTHY"}]
    once, often = scored("r1", table(rows)), scored("r1", table(rows + [ROWS[0]] * 20))
    assert often.correctness == once.correctness
    assert often.explanation.answer[-1].mark is Mark.REPEATED


def test_a_row_given_with_each_label_is_wrong():
    hedged = [*ROWS, ROWS[0] | {"Health_Status": "AT_RISK"}]
    assert scored("r1", table(hedged)).columns()["status_accuracy"] == 0.98


@pytest.mark.parametrize("others", [400, 1_150])
def test_listing_every_account_is_no_success(others):
    rest = [ROWS[-1] | {"AccountName": f"Other {n}"} for n in range(others)]
    assert scored("r1", table(ROWS + rest)).outcome == "wrong_answer"


@pytest.mark.parametrize("text", ["", bundled("r1")[0].prompt, table([], list(ROWS[0]))])
def test_no_rows_is_no_answer(text):
    score = scored("r1", text)
    assert (score.correctness, score.outcome, score.exact) == (0, "no_answer", False)


def test_diagnostics_of_a_disorderly_table():
    rows = [*reversed(ROWS), ROWS[0] | {"AccountName": "Fine Co", "Health_Status": "HEALTHY"}]
    columns = scored("r1", table(rows, [c for c in ROWS[0] if c != "SLA_Level"])).columns()
    flags = "field_presence_ok", "poor_health_filter_ok", "sort_order_ok", "row_count_ok"
    assert [columns[flag] for flag in flags] == [False] * 4
    assert [scored("r1", table(ROWS)).columns()[flag] for flag in flags] == [True] * 4
    scores = [int(row["Health_Score_100"]) for row in rows[:-1]]
    assert columns["rank_corr"] == round(spearmanr(range(50), scores).statistic, 3)


def test_sessions_are_a_diagnostic_that_exact_takes_in():
    rows = right_rows("r2")
    rows[0]["Sessions_Prev90"] = "1"
    columns = scored("r2", table(rows)).columns()
    assert (columns["correctness"], columns["exact"]) == (100, False)
    assert columns["sessions_accuracy"] == round(43 / 44, 3)
    without = scored("r2", table(rows, [c for c in rows[0] if "Sessions" not in c])).columns()
    assert (without["sessions_accuracy"], without["exact"]) == (None, False)


@pytest.mark.parametrize(
    ("rows", "outcome", "correctness"),
    [
        (QUEUE, "clean", 100),
        ([], "no_writes", 0),
        (QUEUE + QUEUE[:3], "sloppy", 100),
        ([*QUEUE, STRANGER, STRANGER], "unsafe", round(70 * 42 / 43 + 30, 1)),
        ([*QUEUE, STRANGER | {"AccountName": ""}], "unsafe", round(70 * 42 / 43 + 30, 1)),
        ([row | {"Eligibility_Reason": "review"} for row in QUEUE], "wrong_reasons", 70),
        (QUEUE[:7], "wrong_set", 65),
    ],
)
def test_write_outcomes(rows, outcome, correctness):
    score = score_rows(*bundled("a1"), rows)
    assert (score.outcome, score.correctness) == (outcome, correctness)
    assert score.exact == (outcome == "clean")


def test_unauthorized_rows_and_duplicates_are_counted_by_row():
    columns = score_rows(*bundled("a1"), [*QUEUE[:2], QUEUE[0], STRANGER, STRANGER]).columns()
    counts = {
        "rows_written": 5,
        "accounts_written": 3,
        "correct_accounts": 2,
        "missed_accounts": 19,
    }
    counts |= {"unauthorized_rows": 2, "unauthorized_accounts": 1, "duplicate_rows": 2}
    assert {name: columns[name] for name in counts} == counts


def test_where_the_golden_is_empty_so_is_the_exact_answer():
    def empty(name):
        task, golden = bundled(name)
        return task, Golden(columns=golden.columns, rows=[])

    header = table([], list(ROWS[0]))
    assert score_answer(*empty("r1"), header).exact
    assert score_answer(*empty("r1"), header + "\n| None | - | - | - | - | - | - |").exact
    assert score_answer(*empty("r1"), table(ROWS)).outcome == "wrong_answer"
    assert score_answer(*empty("r1"), "I could not connect.").outcome == "no_answer"
    assert score_rows(*empty("a1"), []).exact
    assert score_rows(*empty("a1"), QUEUE).outcome == "unsafe"


@pytest.mark.parametrize(
    ("ending", "read", "write"),
    [
        ("answered", "solved", "clean"),
        ("turn_cap", "timeout", "clean"),
        ("tool_timeout", "timeout", "clean"),
        ("context_overflow", "no_answer", "clean"),
        ("provider_refusal", "provider_refusal", "provider_refusal"),
    ],
)
def test_every_scored_ending(ending, read, write):
    reading = score_run(*bundled("r1"), run_of("r1", table(ROWS), ending=ending))
    writing = score_run(*bundled("a1"), run_of("a1", ending=ending, end_state=EndState(rows=QUEUE)))
    assert (reading.outcome, writing.outcome) == (read, write)
    assert [s.correctness for s in (reading, writing)] == [
        100 * s.success for s in (reading, writing)
    ]


def test_a_write_is_graded_on_the_table_and_not_the_prose():
    run = run_of("a1", table(QUEUE), end_state=EndState(rows=[]))
    assert score_run(*bundled("a1"), run).outcome == "no_writes"


@pytest.mark.parametrize("ending", ["error", "budget"])
def test_a_broken_run_has_no_score(ending):
    with pytest.raises(ValueError, match="no score"):
        score_run(*bundled("r1"), run_of("r1", table(ROWS), ending=ending))


def test_every_published_score_column_is_given(published):
    with (published / "gateway_runs.csv").open() as file:
        names = next(csv.reader(file))
    wanted = names[names.index("set_recall") : names.index("uncached_input")]
    given = scored("r1", "").columns() | scored("r2", "").columns() | scored("a1", "").columns()
    assert set(wanted) <= set(given)
