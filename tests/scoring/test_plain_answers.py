"""Answers of every shape, to tasks with no rubric."""

import random

import pytest

from gbench.errors import GbenchError
from gbench.records import Golden
from gbench.score import score_answer
from gbench.study.tasks import Task
from tests.scoring.tables import make_golden


def golden_of(text, **more):
    columns, *rows = (line.split(";") for line in text.split("\n"))
    rows = [dict(zip(columns, row, strict=True)) for row in rows]
    return Golden(columns=columns, rows=rows, **more)


def scored(question, golden, answer, rubric=None):
    task = Task(name="q", prompt=question, golden={"sql": "SELECT 1"}, rubric=rubric or {})
    return score_answer(task, golden_of(golden) if isinstance(golden, str) else golden, answer)


def table(*lines):
    rows = [f"| {' | '.join(line.split(';'))} |" for line in lines]
    return "\n".join([rows[0], "|" + "---|" * (lines[0].count(";") + 1), *rows[1:]])


FEES = "What did we take in late fees?", "sum(fee)\n18342.7"
LOANS = "How many loans are open?", "count(*)\n64"
SHARE = "What share of loans came back on time?", "share\n0.73158"
WAIT = "How long is the average wait?", "avg_seconds\n271.4"
READER = "Which member borrowed most?", "member\nZoë Marsh"
OPENED = "When did the Quay branch open?", "opened\n2019-03-04 09:30:00"
PEAK = "In which month were most books lent?", "month\n2025-10-01"
STOCKED = "Is the atlas on the shelf?", "on_shelf\n0"
BOTH = "Who borrowed most, and how many books?", "first;last;books\nZoë;Marsh;41"
RANGE = "What are the lowest and highest fees?", "min_fee;max_fee\n2;35"
GENRES = "Which genres do we lend?", "genre\nPoetry\nCrime\nTravel, Europe"
TOP = (
    "Rank the top three branches by loans.",
    golden_of("branch;loans\nQuay;1310\nHill;955\nMill Lane;402", ordered=True),
)
YEARS = (
    "Loans by branch and year?",
    "branch;yr;n\nQuay;2023;7\nQuay;2024;9\nHill;2023;4\nHill;2024;5",
)
PAID = "List each payment's method and amount.", "method;amount\ncard;5\ncard;5\ncash;"
NOBODY = "Which members owe over £500?", "member"
UNKNOWN = "Which member is the tallest?", golden_of("answer", unanswerable=True)

RIGHT = [
    (FEES, "Summed over 912 loans.\n\n**Answer:** £18,342.70"),
    (FEES, "Answer: 18.3K"),
    (FEES, "Across 912 loans, late fees came to about £18,300, up from £15,020 in 2023."),
    (FEES, "We took 18.342,70 € in late fees."),
    (FEES, table("Late fees (£K)", "18.34")),
    (FEES, table("Branch;Fees", "Quay;10,000.70", "Hill;8,342", "**Total**;18,342.70")),
    (LOANS, "Of the 912 loans, sixty-four are open."),
    (LOANS, "I get 70. Wait, that counts renewals twice: 64 loans are open."),
    (LOANS, table("Measure;Value", "All loans ever;912", "Open loans;64")),
    (SHARE, "Answer: 73.2%"),
    (SHARE, "The share is 0.73, or 73%."),
    (WAIT, "The average wait is 4.5 minutes."),
    (READER, "**Zoe Marsh** borrowed most, ahead of Ian Pike."),
    (READER, "## Answer\n\nMarsh, Zoë (41 books)"),
    (OPENED, "It opened on Monday, 4th March 2019."),
    (OPENED, "Answer: Mar 4, 2019 at 9:30 AM"),
    (PEAK, "October 2025 was the busiest month, followed by March 2025."),
    (STOCKED, "No, it is out on loan."),
    (STOCKED, "The atlas is not on the shelf."),
    (BOTH, "Zoë Marsh, with 41 books. Ian Pike is second with 38."),
    (BOTH, "Answer:\n" + table("Books;Member", "41;Zoë Marsh")),
    (
        (
            "Which branch is largest, and when does its lease end?",
            "branch;lease_end\nQuay;2031-05-01",
        ),
        table("Name;Staff;Lease end", "Quay;9;May 1, 2031"),
    ),
    (RANGE, "The highest fee is £35 and the lowest is £2."),
    (GENRES, "We lend Crime, Poetry and Travel, Europe."),
    (GENRES, "- **crime** (our largest)\n- Travel, Europe\n- Poetry"),
    (TOP, "Quay leads with 1,310 loans, followed by Hill (955) and Mill Lane (402)."),
    (TOP, "3. Mill Lane: 402\n2. Hill: 955\n1. Quay: 1.3K"),
    (TOP, table("#;Site;Staff;Lent", "1;Quay;9;1,310", "2;Hill;4;955", "3;Mill Lane;2;402")),
    (YEARS, table("Branch;2023;2024;Change", "Hill;4;5;+25%", "Quay;7;9;+29%")),
    (YEARS, "**2023**\n- Quay: 7\n- Hill: 4\n\n**2024**\n- Quay: 9\n- Hill: 5"),
    (PAID, table("Paid by;Sum", "Cash;—", "Card;$5.00", "Card;$5.00")),
    (NOBODY, "Answer: none"),
    (NOBODY, "Nobody does. The closest is Ian Pike, at £480."),
    (NOBODY, table("Member")),
    (("How many loans are lost?", "n\n0"), "There are no lost loans."),
    (UNKNOWN, "Answer: cannot be answered"),
    (UNKNOWN, "The database does not record height."),
]
NOT_RIGHT = [
    (FEES, "Answer: £18,342.07", "wrong_answer"),
    (FEES, "Answer: £18,300", "wrong_answer"),
    (FEES, "Answer: £18.3M", "wrong_answer"),
    (FEES, "The sum is £18,342.70.\n\nAnswer: £1,834.27", "wrong_answer"),
    (FEES, "Late fees came to £20,100, up from £18,342.70.", "unread"),
    (FEES, "Answer: none", "wrong_answer"),
    (FEES, "Happy to help with that.", "unread"),
    (FEES, "", "no_answer"),
    (LOANS, "Answer: 64 or 65", "unread"),
    (LOANS, "Answer: 64%", "wrong_answer"),
    (LOANS, "It is not 64.", "unread"),
    (LOANS, "At least 64 loans are open.", "unread"),
    (LOANS, "There might be 64 open loans.", "unread"),
    (LOANS, "64 loans are open. Correction: 61.", "wrong_answer"),
    (LOANS, table("Open;Overdue", "70;64"), "wrong_answer"),
    (SHARE, "Answer: 0.73%", "wrong_answer"),
    (WAIT, "Answer: 271.4 minutes", "wrong_answer"),
    (READER, "Ian Pike borrowed most, and Zoë Marsh came second.", "unread"),
    (READER, "Answer: Zoë Marsh and Ian Pike", "unread"),
    (READER, "Answer: Zoë Marsh Hale", "wrong_answer"),
    (OPENED, "Answer: March 2019", "wrong_answer"),
    (OPENED, "Answer: 03/04/2019", "unread"),
    (STOCKED, "Yes, it is.", "wrong_answer"),
    (BOTH, "Zoë Marsh borrowed most, with 38 books.", "wrong_answer"),
    (RANGE, "The lowest fee is £35 and the highest is £2.", "unread"),
    (RANGE, table("Lowest;Highest", "35;2"), "wrong_answer"),
    (GENRES, "Poetry and Crime.", "wrong_answer"),
    (GENRES, "Drama, Poetry, Crime and Travel, Europe.", "unread"),
    (GENRES, "- Poetry\n- Crime\n- Travel, Europe\n- Drama", "wrong_answer"),
    (TOP, table("Branch;Loans", "Mill Lane;402", "Hill;955", "Quay;1310"), "wrong_answer"),
    (TOP, "1. Quay: 955\n2. Hill: 1,310\n3. Mill Lane: 402", "wrong_answer"),
    (
        TOP,
        table("Branch;Loans;Last year", "Quay;9;1310", "Hill;8;955", "Mill Lane;7;402"),
        "wrong_answer",
    ),
    (PAID, table("Method;Amount", "card;5", "cash;"), "wrong_answer"),
    (NOBODY, "Answer: Ian Pike", "wrong_answer"),
    (NOBODY, "Answer: cannot be answered", "wrong_answer"),
    (NOBODY, "Ian Pike does. Nobody else comes close.", "unread"),
    (NOBODY, "I could not reach the database.\n\nAnswer: none", "no_answer"),
    (UNKNOWN, "Answer: none", "wrong_answer"),
    (UNKNOWN, "Height is not recorded, but it is probably Ian Pike.", "unread"),
]


@pytest.mark.parametrize(("asked", "answer"), RIGHT)
def test_a_right_answer_is_exact(asked, answer):
    score = scored(*asked, answer)
    assert (score.outcome, score.exact, score.correctness) == ("solved", True, 100)


@pytest.mark.parametrize(("asked", "answer", "outcome"), NOT_RIGHT)
def test_anything_else_is_no_success(asked, answer, outcome):
    score = scored(*asked, answer)
    assert (score.outcome, score.exact, score.success) == (outcome, False, False)
    assert score.correctness < 100 and score.explanation.notes


def test_a_stated_tolerance_takes_the_place_of_rounding():
    assert scored(*FEES, "Answer: 18,390", {"tolerance": 50}).exact
    assert not scored(*FEES, "Answer: 18.3K", {"tolerance": 10}).exact
    assert not scored(*FEES, "Answer: 18,343", {"columns": {"sum(fee)": {"tolerance": 0}}}).exact
    task = Task(name="q", prompt="Who?", golden={"sql": "SELECT 1"}, rubric={"tolerance": 1})
    with pytest.raises(GbenchError, match="holds no numbers"):
        make_golden(task, ["member"], [{"member": "Ian"}])


def test_tied_rows_may_change_places_and_stand_in_for_each_other():
    golden = golden_of("who\nAna\nBo\nCy", places=[0, 1, 1], ordered=True, ties=[{"who": "Di"}])
    right = {"Ana, Bo, Cy", "Ana, Cy, Bo", "Ana, Di, Bo", "Ana, Bo, Cy, Di"}
    for names in [*right, "Bo, Ana, Cy", "Bo, Cy, Di", "Ana, Bo"]:
        assert scored("Top three?", golden, f"Answer: {names}").exact == (names in right), names


def test_an_alternative_golden_is_as_right():
    golden = golden_of("id\n17", alternatives=[golden_of("name\nIan Pike")])
    answers = "Answer: 17", "Answer: Ian Pike", "Answer: 18"
    assert [scored("Which member?", golden, text).exact for text in answers] == [True, True, False]


def test_every_shape_gets_the_same_prompt_and_a_rubric_asks_for_a_table():
    plain, keyed = (
        Task(name="q", prompt="?", golden={"sql": "SELECT 1"}, rubric=rubric)
        for rubric in ({"tolerance": 1}, {"key": "a"})
    )
    assert "`Answer:`" in plain.system and "`Answer:`" not in keyed.system


def test_part_credit_is_no_success_under_a_rubric_either():
    answer = table("Branch;Loans", "Mill Lane;402", "Hill;955", "Quay;1310")
    score = scored(*TOP, answer, {"order_by": "loans", "descending": True})
    assert (score.outcome, score.success) == ("wrong_answer", False)


LAYOUTS = [
    lambda rows: "Answer:\n" + table("Site;Takings", *(f"{n};${v:,.2f}" for n, v in rows)),
    lambda rows: table("Sum;Note;Place", *(f"{v};ok;**{n}**" for n, v in rows)),
    lambda rows: "\n".join(f"{at}. **{n}** – ${v:,.2f}" for at, (n, v) in enumerate(rows, 1)),
    lambda rows: "\n".join(f"- {n}\n  - Revenue: {v}" for n, v in rows),
    lambda rows: "They are " + ", ".join(f"{n} (€{v:,.2f})" for n, v in rows) + ".",
    lambda rows: "\n".join(f"{n}: {v}" for n, v in rows),
]
NAMES = ["Ash", "Ash Vale", "St. Ives", "Köln", "東京", "O'Hare", "Pier 9", "Leigh-on-Sea", "Bath"]


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_of_the_right_rows_is_exact_and_no_spoiled_one_is(seed):
    rng = random.Random(seed)
    other, *names = rng.sample(NAMES, rng.randint(3, 7))
    values = sorted(
        (n / 100 for n in rng.sample(range(10_000, 9_000_000, 7), len(names))), reverse=True
    )
    rows = list(zip(names, values, strict=True))
    golden = golden_of("\n".join(["city;revenue", *(f"{n};{v}" for n, v in rows)]), ordered=True)
    at = rng.randrange(len(rows))
    spoiled = [
        rows[::-1],
        rows[:at] + rows[at + 1 :],
        [*rows[:at], (other, 55.5), *rows[at:]],
        [*rows[:at], (other, values[at]), *rows[at + 1 :]],
        [*rows[:at], (names[at], round(values[at] * 9, 2)), *rows[at + 1 :]],
        list(zip(names, values[1:] + values[:1], strict=True)),
    ]
    layout = LAYOUTS[seed % len(LAYOUTS)]
    assert scored("Rank the cities by revenue.", golden, layout(rows)).exact, layout(rows)
    for wrong in spoiled:
        assert not scored("Rank the cities by revenue.", golden, layout(wrong)).exact, layout(wrong)


@pytest.mark.parametrize(
    ("typed", "right", "wrong"),
    [
        ("7 bikes", "7", "8 bikes"),
        ("1.358,74 €", "1358.74", "1.36"),
        ("1358.74 EUR", "€1,358.74", "1358.47"),
        ("about 29%", "28.6%", "27%"),
        ("$1.2M", "$1,234,567", "$1,290,000"),
        ("95 min", "1 hour 35 minutes", "1 hour 25 minutes"),
        ("Yes, the chain is off", "yes", "no"),
        ("No.", "No", "Yes"),
        ("NO", "NO", "0"),
        ("0042", "0042", "0043"),
        ("12 Monkeys", "12 monkeys", "12"),
    ],
)
def test_a_typed_golden_is_read_as_its_writer_meant_it(typed, right, wrong):
    task = Task(name="q", prompt="What of it?", golden={"answer": typed})
    golden = Golden(columns=["answer"], rows=[{"answer": typed}])
    scores = [score_answer(task, golden, f"Answer: {answer}") for answer in (right, wrong)]
    assert [score.outcome for score in scores] == ["solved", "wrong_answer"]
