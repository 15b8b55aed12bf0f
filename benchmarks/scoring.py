"""Scoring speed: `gbench score`, answers of 1 MB, and a study's saved runs scored again."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from gbench.records import Call, EndState, Run
from gbench.score import score_run
from tests.scoring.tables import bundled, right_rows, run_of, scored, table

MEGABYTE = 1_000_000
RUNS = 810


def filled(piece, start="", end=""):
    """`start`, then piece(0), piece(1) and so on up to a megabyte, then `end`."""
    parts, size = [start], len(start) + len(end)
    while size < MEGABYTE:
        parts.append(piece(len(parts)))
        size += len(parts[-1])
    return "".join([*parts, end])


def large_answers():
    rows = right_rows("r1")
    right, name = table(rows) + "\n", rows[0]["AccountName"]
    header = "\n".join(right.split("\n")[:2]) + "\n"
    reason = "renewal in {0} days, not ACV ({0}) or 3 tickets; " * 7

    def wordy(n):
        cells = f"| {name} | gold {n} | {n} pts | not at risk {n} | 1 | no, {n} |"
        return f"{cells} {reason.format(n)} |\n"

    def wide(n):
        return "".join(f"| item {n} of {m}, in some words " for m in range(39)) + "|"

    return {
        "prose, then the table": filled(lambda n: f"Step {n}: *think* again.\n\n", end=right),
        "invented rows": filled(
            lambda n: f"| **Firm {n}** | Gold | {n} | AT_RISK | 1 | Yes | Renewal |\n", right
        ),
        "rows with links": filled(lambda n: f"| [Firm {n}](u) _x_ | *a* b | {n} |\n", right),
        "one row, reworded": filled(wordy, header),
        "the table over and over": filled(lambda n: f"\nAgain:\n\n{right}"),
        "small tables": filled(
            lambda n: f"\n{header}" + "".join(map(wordy, range(n * 9, n * 9 + 9)))
        ),
        "wide tables": filled(
            lambda n: f"\n| Account {wide(n)}\n|-|\n" + f"| {name} {wide(n)}\n" * 3
        ),
        "tiny rows": filled(lambda n: f"|{n}|\n", header),
        "only pipes": "|" * MEGABYTE,
        "only line ends": "\n" * MEGABYTE,
        "rules": filled(lambda n: "|-|-|\n"),
        "one cell of brackets": filled(lambda n: "[*<`", header + "| ", " |"),
        "many cells of brackets": filled(lambda n: f"| {n}{'[![*a' * 8} | x |\n", header),
        "cells of punctuation": filled(lambda n: f"| *{n}{'!-:' * 300} | x |\n", header),
        "excerpts of a long table": filled(
            lambda n: f"|{n}|x|\n" if n < 19_000 else f"\n{header}|{n % 99}|x|\n", header
        ),
        "one cell of digits": filled(lambda n: "1,", f"{header}| {name} | Gold | ", " |"),
        "unclosed tags": filled(lambda n: "<table><tr><td><tr "),
        "list items": filled(lambda n: f"{n % 999}. Firm {n}: Gold, score {n}, {n} tickets\n"),
        "code fences": filled(lambda n: "```\na,b\nc,d\n"),
    }


def saved_run(number):
    """As a model writes them: bold cells, reasons in its own words, and SQL in the calls."""
    name = ("r1", "r2", "a1")[number % 3]
    rows = right_rows(name)
    select = json.dumps({"query": f"SELECT Name FROM Account WHERE Id > {number}"})
    calls = [
        Call(id=str(n), name="queryData", arguments=select, result="x" * 3000) for n in range(8)
    ]
    if name == "a1":
        values = ", ".join(str(tuple(row.values())) for row in rows)
        sql = f"INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON) VALUES {values} -- {number}"
        calls.append(Call(id="w", name="execute_insert", arguments=json.dumps({"query": sql})))
        return run_of(name, calls=calls, end_state=EndState(rows=rows, changes={}))
    for row in rows:
        row["Health_Status"] = f"**{row['Health_Status']}**"
        if row.get("Eligibility_Reason", "").startswith("Renewal"):
            days = bundled(name)[1].facts[row["AccountName"]]["days_to_renewal"]
            row["Eligibility_Reason"] = f"Renews in {days} days"
    return run_of(name, f"Here is the list.\n\n{table(rows)}", calls)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    def show(what, took, target):
        print(f"{what:42}{took:7.2f} s   target {target} s   {'ok' if took < target else 'MISSED'}")

    bundled("r1")
    for what, text in large_answers().items():
        show(f"1 MB: {what}", seconds(lambda text=text: scored("r1", text)), 1)

    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.json") for number in range(RUNS)]
        for number, path in enumerate(files):
            path.write_text(saved_run(number).model_dump_json())

        def score_again():
            for path in files:
                run = Run.model_validate_json(path.read_bytes())
                assert score_run(*bundled(run.task), run).exact

        show(f"{RUNS} saved runs, read and scored", seconds(score_again), 5)

        for name in "r1", "r2", "a1":
            answer = Path(folder, "answer.md")
            answer.write_text(table(right_rows(name)))
            command = [Path(sys.executable).with_name("gbench"), "score", name, answer]
            took = seconds(lambda c=command: subprocess.run(c, check=True, capture_output=True))
            show(f"gbench score {name}", took, 1)


if __name__ == "__main__":
    main()
