import itertools
import json
import random
from datetime import UTC, datetime

import pytest

from gbench.agents.replay.varying import steadied
from gbench.records import Call, Conversation, Ending, Golden, Price, Run, Turn, Usage
from gbench.score.lost.missing import lost_data
from gbench.study.tasks import Task
from tests.replay.shop import FORMATS, HARMFUL, HARMLESS, PROMPTS, answers, each, orders, stamp


def run_with(result, answer):
    call = Call(id="1", name="read", arguments="{}", result=result, executed=True)
    usage = Usage(uncached_input=0, output=0)
    turns = [Turn(calls=[call], usage=usage), Turn(text=f"Answer: {answer}", usage=usage)]
    return Run(
        **dict.fromkeys(["task", "model", "condition", "provider"], "x"),
        started=datetime.now(UTC),
        price=Price(input=0, output=0),
        conversation=Conversation(turns=turns),
        ending=Ending.ANSWERED,
    )


def lost(prompt, answer, then, now):
    task = Task(name="x", prompt=prompt, golden={"answer": answer})
    rows = [{"answer": item} for item in answer.split("; ") if item != "none"]
    golden = Golden(columns=["answer"], rows=rows)
    return list(lost_data(task, golden, run_with(then, answer), run_with(now, answer)))


def spoiled(seed, change):
    """The tasks that lose data when seeded rows are changed, and go from one format to another."""
    rows, (then, now) = orders(seed), random.Random(seed).choices(list(FORMATS.values()), k=2)
    right = answers(rows)
    return {t for t in PROMPTS if lost(PROMPTS[t], right[t], then(rows), now(change(rows)))}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_new_format_of_the_same_data_is_no_loss(name):
    assert {seed: found for seed in range(25) if (found := spoiled(seed, HARMLESS[name]))} == {}


@pytest.mark.parametrize("name", HARMFUL)
def test_data_that_an_answer_used_is_missed(name):
    change, tasks = HARMFUL[name]
    assert {seed: found for seed in range(25) if (found := spoiled(seed, change)) != tasks} == {}


def test_a_missing_row_spoils_a_count_and_a_sum():
    assert all({"count", "sum"} <= spoiled(seed, lambda rows: rows[1:]) for seed in range(25))


@pytest.mark.parametrize(("status", "tasks"), [("paid", {"count", "sum"}), ("open", {"count"})])
def test_a_new_row_spoils_what_it_would_be_part_of(status, tasks):
    def change(rows):
        return [*rows, rows[0] | {"id": 999, "amount": 1.25, "status": status}]

    assert {seed: found for seed in range(25) if (found := spoiled(seed, change)) != tasks} == {}


YARDS = [{"name": name, "region": "South"} for name in ("Clover Hill", "Elm Bank")]
NORTH = {"name": "Fir Top", "region": "North"}
GHOST = {"name": "Ghost Yard", "region": "South"}
SOUTH, BOTH = "Which yards are in the South?", "Clover Hill; Elm Bank"
EMPTY = [
    *("[]", "", "name", "name,region\n", "| name |\n|---|", "No rows found.", "name\n(0 rows)"),
    '{"rows": [], "count": 0, "database": "apiary", "took_ms": 3}',
    '{"columns": [{"name": "name", "type": "text"}], "rows": []}',
    '{"yards": [], "warnings": ["Try a wider search"]}',
    '{"found": false, "database": "apiary"}',
    '{"result": null, "database": "apiary"}',
    '{"message": "Nothing matched", "database": "apiary"}',
    '{"rows": [], "sources": [{"db": "replica"}]}',
    '[{"message": "Nothing matched"}]',
]


@pytest.mark.parametrize("then", EMPTY[:-2])
def test_an_empty_result_may_change_its_form_but_not_gain_rows(then):
    assert [now for now in EMPTY if lost(SOUTH, "none", then, now)] == []
    filled = [write([GHOST]) for write in FORMATS.values()]
    filled += ["name\nGhost Yard", '["Ghost Yard"]', json.dumps({"result": GHOST}, indent=2)]
    filled += ["\n".join(json.dumps(row | {"tags": []}, indent=2) for row in YARDS)]
    assert [now for now in filled if not lost(SOUTH, "none", then, now)] == []
    assert lost("How many yards are in the South?", "0", then, filled[0])


@pytest.mark.parametrize(
    ("prompt", "answer", "then", "now", "is_lost"),
    [
        (SOUTH, BOTH, YARDS, [*YARDS, GHOST], True),
        (SOUTH, BOTH, YARDS, [*YARDS, NORTH], False),
        (SOUTH, BOTH, YARDS, [*YARDS, YARDS[0]], False),
        (SOUTH, BOTH, YARDS, [row | {"owner": "Ann Lee"} for row in YARDS], False),
        (SOUTH, BOTH, [*YARDS, NORTH], [*YARDS, NORTH, GHOST], True),
        (SOUTH, BOTH, [*YARDS, NORTH], [*YARDS, NORTH, GHOST | {"region": "East"}], False),
        (SOUTH, "none", [NORTH], [NORTH, GHOST], True),
        (SOUTH, "none", [NORTH], [NORTH, GHOST | {"region": "East"}], False),
        (SOUTH, "Clover Hill", YARDS[:1], YARDS, True),
        ("Name the top two yards.", BOTH, YARDS, [*YARDS, GHOST], False),
        ("Name the top two yards.", BOTH, YARDS, [GHOST, *YARDS], True),
    ],
)
def test_new_rows_are_a_loss_only_if_they_belong_in_the_answer(prompt, answer, then, now, is_lost):
    # One object that holds the answer is a record that was looked up, and no list to extend.
    forms = [name for name in FORMATS if name != "lines" or answer != "Clover Hill"]
    for old, new in itertools.product(forms, repeat=2):
        found = lost(prompt, answer, FORMATS[old](then), FORMATS[new](now))
        assert bool(found) == is_lost, (old, new, found)


@pytest.mark.parametrize(
    ("then", "now", "is_lost"),
    [
        (json.dumps(YARDS), json.dumps([r | {"hives": [{"name": "H-1"}]} for r in YARDS]), False),
        (json.dumps(YARDS), json.dumps({"name": "a query", "rows": YARDS}), False),
        (
            "name,kg\nClover Hill,2\nElm Bank,3",
            "name,kg\nClover Hill,2\nElm Bank,3\nTotal,5",
            False,
        ),
        ("name\nClover Hill\nElm Bank", "name\nClover Hill\nElm Bank\nGhost Yard", True),
        ("name\nClover Hill\nElm Bank", "name\nElm Bank\nClover Hill\n(2 rows)", False),
    ],
)
def test_what_stands_in_or_around_a_list_is_no_row_of_it(then, now, is_lost):
    assert bool(lost(SOUTH, BOTH, then, now)) == is_lost


def test_a_list_of_one_is_told_from_the_fields_around_it():
    then, now = (
        json.dumps({"ok": True, "db": "apiary", "user": "ann", "rows": rows})
        for rows in (YARDS[:1], YARDS)
    )
    assert lost(SOUTH, "Clover Hill", then, now)


@pytest.mark.parametrize(
    ("answer", "then", "now", "is_lost"),
    [
        ("42", "Ash Mill has 42 looms.", "Ash Mill has 41 looms.", True),
        ("42", "Ash Mill has 42 looms.", '{"mill": "Ash Mill", "n": 42}', False),
        ("42", '{"n": 42, "took_ms": 42}', '{"n": 42, "took_ms": 7}', False),
        ("42", "n\n42", "n\n43", True),
        ("7", '{"Ash Mill": 7, "Elm Yard": 9}', '{"Ash Mill": 9, "Elm Yard": 7}', True),
        ("7", "mill,n\nAsh Mill,7\nElm Yard,9", "mill,n\nAsh Mill,9\nElm Yard,7", True),
        ("7", "mill,n\nAsh Mill,7\nElm Yard,9", "mill,n\nAsh Mill,7\nElm Yard,3", False),
        ("1204.5", '{"n": 1204.5}', "<n>1.204,50</n>", False),
        ("broken", "They are all broken today.", "They are all fine today.", True),
    ],
)
def test_small_results(answer, then, now, is_lost):
    assert bool(lost("What of Ash Mill's looms?", answer, then, now)) == is_lost


@pytest.mark.parametrize("name", FORMATS)
def test_what_varies_is_counted_as_it_was_recorded(name):
    rng = random.Random(1)
    texts = [FORMATS[name]([stamp(rng) for _ in range(3)]) for _ in range(20)]
    assert [now for then, now in itertools.pairwise(texts) if steadied(then, now) != then] == []


@pytest.mark.parametrize(
    "longer",
    [lambda n: f"{n:064x}", lambda n: f"{n}.000000", lambda n: f"{n}-0000-4000-8000-0123456789ab"],
)
def test_a_longer_spelling_in_every_row_is_a_real_change(longer):
    then, now = (json.dumps([{"id": how(n)} for n in range(100, 130)]) for how in (str, longer))
    assert steadied(then, now) == now


def test_quotes_that_come_and_go_with_an_id_are_no_change():
    plain, quoted = "next_cursor: S4wukLq8wSkKhAR6\nn: 1", 'next_cursor: "xtqJ6asWd113NW-D"\nn: 1'
    assert (steadied(plain, quoted), steadied(quoted, plain)) == (plain, quoted)


HIVES = [{"hive": f"HV-{100 + n}", "kg": 10.3 + n, "queenless": n % 5 == 1} for n in range(20)]


@pytest.mark.parametrize(
    ("change", "of_count", "of_top"),
    [
        (each(queenless=None), "lack values of 'queenless'", ""),
        (each(queenless=lambda row: not row["queenless"]), "changed values of 'queenless'", ""),
        (each(kg=None), "", "lack values of 'kg'"),
        (each(kg=lambda row: row["kg"] + (row["hive"] == "HV-103")), "", ""),
        (each(kg=lambda row: row["kg"] + 50 * (row["hive"] == "HV-103")), "", "another row"),
    ],
)
def test_a_count_and_a_ranking_rest_on_their_own_fields(change, of_count, of_top):
    texts = json.dumps(HIVES), json.dumps(change(HIVES))
    count = lost("How many colonies have lost their queen?", "4", *texts)
    top = lost("Which hive gave most?", "HV-119", *texts)
    for found, said in (count, of_count), (top, of_top):
        assert [said in why for why in found] == [True] * bool(said)


OWNERS = [{"id": n, "name": name} for n, name in enumerate(["Ann Lee", "Bo Kim", "Cy Ray"], 1)]
BOATS = [
    {"id": 1, "name": "Gannet", "owner_id": 2, "length": 12.4},
    {"id": 2, "name": "Puffin", "owner_id": 3, "length": 18.8},
    {"id": 3, "name": "Skua", "owner_id": 1, "length": 9.1},
    {"id": 4, "name": "Tern", "owner_id": 1, "length": 7.3},
]


def lost_in_harbour(prompt, answer, change, sql="SELECT length FROM boats"):
    def run(boats):
        made = run_with(json.dumps(boats), answer)
        owners = made.calls[0].model_copy(update={"name": "owners", "result": json.dumps(OWNERS)})
        made.conversation.turns[0].calls.append(owners)
        return made

    task = Task(name="x", prompt=prompt, golden={"sql": sql})
    golden = Golden(columns=["answer"], rows=[{"answer": answer}])
    return list(lost_data(task, golden, run(BOATS), run(change(BOATS))))


def without(field):
    return lambda rows: [{k: v for k, v in row.items() if k != field} for row in rows]


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [("Who owns the Gannet?", "Bo Kim"), ("How many boats does Ann Lee have?", "2")],
)
def test_the_key_that_joins_two_results_is_needed(prompt, answer):
    def is_lost(change):
        return bool(lost_in_harbour(prompt, answer, change, sql="SELECT 1"))

    assert is_lost(without("owner_id"))
    assert is_lost(lambda rows: [row | {"owner_id": row["owner_id"] % 3 + 1} for row in rows])
    assert not is_lost(without("length"))
    assert not is_lost(lambda rows: rows[::-1])
    assert not is_lost(lambda rows: json.loads(json.dumps(rows).replace("owner_id", "ownerId")))


@pytest.mark.parametrize("answer", ["Puffin", "18.8"])
def test_a_ranking_is_overtaken_by_a_new_row_but_not_by_a_unit(answer):
    def is_lost(change):
        return bool(lost_in_harbour("Tell me about the longest boat.", answer, change))

    new = {"id": 5, "name": "Petrel", "owner_id": 2}
    assert is_lost(lambda rows: [*rows, new | {"length": 21.2}])
    assert not is_lost(lambda rows: [*rows, new | {"length": 6.2}])
    assert not is_lost(lambda rows: [row | {"length": f"{row['length']} m"} for row in rows])
    assert is_lost(lambda rows: [row | {"length": f"{row['length'] * 3} ft"} for row in rows])
