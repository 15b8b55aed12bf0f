import csv
import io
import re
from datetime import date, datetime
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from gbench.errors import GbenchError
from gbench.study.tables import Sheet, files, read_sheet

CLEAN = {
    "name": ["Tern, Ltd", "Zoë", "Ash"],
    "units": ["3", "4", "5"],
    "city": ["Oslo", "", "Bath"],
}
ROWS = '"Tern, Ltd",3,Oslo\nZoë,4,\nAsh,5,Bath\n'


def sheet_of(tmp_path, content, expect=()):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(path, expect)


def column(*cells, mark=None, **others):
    return Sheet("t.csv", {"c": list(cells), **others}, range(2, len(cells) + 2), mark)


@pytest.mark.parametrize("expect", [(), ("name", "units")])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffname,units,city\r\n" + ROWS.replace("\n", "\r\n"),
        "name;units;city\nTern, Ltd;3;Oslo\nZoë;4;\nAsh;5;Bath",
        "sep=\t\nname\tunits\tcity\nTern, Ltd\t3\tOslo\nZoe\u0308\t4\t\nAsh\t5\tBath\n",
        "Stock, by shop\n,,\nname,units,city\n" + ROWS + "\n,,\n",
        ',name ,units,city,\n,"Tern,\xa0Ltd", 3,Oslo,\n\n,Zoë,4,,\n,Ash,5,Bath,\n',
        "name,units,city\n" + ROWS + "Total,12,\n",
        'name,units,city\n"Tern, Ltd",="3",Oslo\nZoë,4\nname,units,city\nAsh,\'5,Bath\n',
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, text, expect):
    assert sheet_of(tmp_path, text, expect).columns == CLEAN


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_names_the_encoding(tmp_path, encoding):
    assert sheet_of(tmp_path, f"\ufeffname,units,city\r\n{ROWS}".encode(encoding)).columns == CLEAN


def test_a_formula_gives_its_saved_value_or_is_named(tmp_path):
    book, path = Workbook(), tmp_path / "t.xlsx"
    for row in ["name", "units"], ["Ash", "=1+2"], ["Elm", '=""']:
        book.active.append(row)
    book.save(path)
    with pytest.raises(GbenchError, match=r"\(tab Sheet\), cell B2 is a formula with no saved"):
        read_sheet(path)

    with ZipFile(path) as old, ZipFile(tmp_path / "saved.xlsx", "w") as new:  # as Excel would
        for name in old.namelist():
            part = re.sub(rb"(1\+2</f>)<v(></v| ?/)>", rb"\1<v>3</v>", old.read(name))
            new.writestr(name, part.replace(b'<c r="B3"', b'<c r="B3" t="str"'))
    assert read_sheet(tmp_path / "saved.xlsx").columns["units"] == ["3", ""]


def test_headers_are_respelt_as_expected_and_a_company_named_total_stays(tmp_path):
    sheet = sheet_of(tmp_path, "Account Name,UNITS\nA,1\nB,2\nTotal,7\n", ["AccountName", "units"])
    assert sheet.columns == {"AccountName": ["A", "B", "Total"], "units": ["1", "2", "7"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4\nTern, Ltd,5\n", "line 4 has more cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3: a quoted cell does not end"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 of the header's 3 cells"),
        ("a,b,a\n1,2,3\n", "two columns are named a"),
        ("name\nZoë\n".encode("cp1252"), "not UTF-8"),
        (" \n,,\n", "is empty"),
    ],
)
def test_damage_is_named(tmp_path, content, message):
    with pytest.raises(GbenchError, match=f"t.csv.*{message}"):
        sheet_of(tmp_path, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(GbenchError, match="over the limit of 200 MB"):
        read_sheet(tmp_path / "big.csv")


@given(
    st.lists(st.lists(st.text("ab ,;|\t\"\n'é", max_size=5), min_size=3, max_size=3), max_size=6),
    st.sampled_from(files.SEPARATORS),
)
def test_any_cells_come_back(tmp_path_factory, rows, separator):
    rows = [[f"<{cell}>" for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["x", "y", "z"], *rows])
    sheet = sheet_of(tmp_path_factory.getbasetemp(), text.getvalue(), ["x", "y", "z"])
    assert [list(row) for row in zip(*sheet.columns.values(), strict=True)] == rows


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (
            ["1,234.5", "$2,000", "(3)", "4-", "−5", "n/a", ""],
            [1234.5, 2000, -3, -4, -5, None, None],
        ),
        (["1.234,5", "2.000", "3 000,25 €"], [1234.5, 2000, 3000.25]),
        (["1.050.254", "56.714"], [1_050_254, 56_714]),
        (["0,125", "2,500"], [0.125, 2.5]),
        (["12.0", "1.5E+03", "４２", "1'200", "1,00,000"], [12, 1500, 42, 1200, 100_000]),
    ],
)
def test_numbers(cells, values):
    assert column(*cells).numbers("c") == values


def test_an_open_decimal_mark_is_settled_by_the_file_or_refused():
    assert column("1.234", other=["0,5"]).numbers("c") == [1234]
    assert column("1.234", mark=".").numbers("c") == [1.234]
    assert column("1.234").numbers("c", whole=True) == [1234]
    with pytest.raises(GbenchError, match=r"line 2, column c: '1.234' may be 1.234 or 1234"):
        column("1.234").numbers("c")
    with pytest.raises(GbenchError, match=r"line 3.*another decimal mark"):
        column("1.5", "2,5").numbers("c")


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 3", "inf", "1e999", "1,2,3", "9" * 5000])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(GbenchError, match=r"line 3, column c: .* is not a number"):
        column("1", cell).numbers("c")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5), st.booleans())
def test_amounts_survive_either_locale(cents, german):
    swap = str.maketrans(",.", ".," if german else ",.")
    cells = [f"{amount / 100:,.2f}".translate(swap) for amount in cents]
    assert column(*cells).numbers("c") == [amount / 100 for amount in cents]


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%a, %B %d, %Y"]),
    st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]),
)
def test_times_survive_any_spelling(moments, day, clock):
    moments = [moment.replace(microsecond=0) for moment in [*moments, datetime(2026, 7, 16)]]
    assert column(*(f"{moment:{day} {clock}}" for moment in moments)).timestamps("c") == moments


def test_zones_and_serial_numbers():
    sheet = column("2026-07-16T00:30:00+02:00", "46219.5", "NULL")
    assert sheet.timestamps("c") == [datetime(2026, 7, 15, 22, 30), datetime(2026, 7, 16, 12), None]
    assert sheet.dates("c") == [date(2026, 7, 16), date(2026, 7, 16), None]


def test_day_and_month_are_settled_by_the_file_or_refused():
    assert column("01/02/2026", other=["25/12/2026"]).dates("c") == [date(2026, 2, 1)]
    assert column("01.02.2026").dates("c") == [date(2026, 2, 1)]
    with pytest.raises(GbenchError, match="line 3, column c: '01/02/2026' leaves day and month"):
        column("03/03/2026", "01/02/2026").dates("c")
    with pytest.raises(GbenchError, match="another order"):
        column("13/01/2026", "01/13/2026").dates("c")
    with pytest.raises(GbenchError, match="'31/02/2026' is not a date"):
        column("31/02/2026").dates("c")


def test_types_are_inferred_without_harming_codes():
    assert column("1", "", "2.5").inferred("c") == [1, None, 2.5]
    assert column("16 Jul 2026").inferred("c") == [date(2026, 7, 16)]
    for codes in ["007", "12"], ["1.2.10", "2.1.11"], ["NA", "EU"], ["1" * 18]:
        assert column(*codes).inferred("c") == codes


def test_a_workbook_with_notes_a_title_and_typed_cells(tmp_path):
    book = Workbook()
    book.active.append(["Exported on Monday"])
    tab = book.create_sheet("Data")
    for row in [], [None, "Stock"], [None, "id", "price", "day"], [None, 10**15 + 61, 1.234, 0]:
        tab.append(row)
    tab["D4"] = date(2026, 2, 1)
    book.save(tmp_path / "t.xlsx")
    sheet = read_sheet(tmp_path / "t.xlsx")
    assert (sheet.numbers("price"), sheet.dates("day")) == ([1.234], [date(2026, 2, 1)])
    with pytest.raises(GbenchError, match=r"t.xlsx \(tab Data\), line 4, column id: .* an id"):
        sheet.ids("id")

    tab["C4"] = "1.234"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(GbenchError, match=r"may be 1.234 or 1234"):
        read_sheet(tmp_path / "t.xlsx").numbers("price")

    book.copy_worksheet(tab)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(GbenchError, match="both hold a table"):
        read_sheet(tmp_path / "t.xlsx")
    (tmp_path / "t.xlsx").write_text("a,b\n")
    with pytest.raises(GbenchError, match="cannot be read as a workbook"):
        read_sheet(tmp_path / "t.xlsx")
