import pytest

from gbench.study.order import asks_for_order


@pytest.mark.parametrize(
    "prompt",
    [
        "Who are the top 5 customers by revenue?",
        "List the shops ordered by size.",
        "List the loans, ordered by customer name.",
        "Name the genres in alphabetical order",
        "Rank the regions by sales.",
        "Which towns have a shop? Sort them by name.",
        "Give each year's total, from highest to lowest.",
        "List the members, with the most days first.",
        "Show the invoices, newest first",
        "Name the three largest, in order.",
        "In what order did the shops open?",
        "Give the ages in decreasing order of height.",
    ],
)
def test_these_ask_for_an_order(prompt):
    assert asks_for_order(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "Which customers placed an order in May?",
        "Which products were ordered by more than one shop?",
        "List the products ordered by Ada Marsh.",
        "Which items are in order 1042?",
        "Which tables must be read in order to find it?",
        "What sort of shop is in Leeds?",
        "What is the rank of each officer?",
        "Which shops are in the top 10% by sales?",
        "Who is the top seller?",
        "Which order has the most items?",
        "What is the most common first name?",
        "Which flights go from the west to the midwest?",
    ],
)
def test_these_do_not(prompt):
    assert not asks_for_order(prompt)
