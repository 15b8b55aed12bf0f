import csv

import pandas as pd

from gbench.results.csvfile import write_csv


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", 'a "b", c\nd', None]
    write_csv(pd.DataFrame({"text": texts, "number": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    assert [text for text, _ in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", 'a "b", c\nd', ""]
    assert {number for _, number in rows} == {"-1.5"}
