import shutil
import subprocess
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench import formats
from gbench.report import document, new_figure, save_figure, show, style
from gbench.report.document import Bullets, Document, Figure, Heading, Paragraph, Table

MARKUP = '#panic("x") *b* _i_ $m$ <b>h</b> @ref // no `r` ] \\'


def everywhere(text):
    blocks = [Heading(text), Paragraph(text), Bullets([text]), Table([text], [[text]], text)]
    return Document(text, text, blocks)


def test_markup_stays_text_in_the_pdf(tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    _, pdf = everywhere(MARKUP).write(tmp_path)
    shown = subprocess.check_output(["pdftotext", "-raw", pdf, "-"], text=True)
    assert " ".join(shown.split()).count(MARKUP) == 9  # the footer has the title too


def test_names_in_other_scripts_are_drawn_with_the_packaged_fonts(tmp_path, caplog):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    names = ["直接ゲートウェイ", "简体网关", "게이트웨이", "ประตู", "गेटवे", "بوابة", "שער", "መግቢያ"]
    figure, (ax,) = new_figure(names[0] * 9, legend={names[1]: style.BLUE})
    ax.barh(names, range(len(names)))
    svg = save_figure(figure, tmp_path, "f")
    drawn = svg.read_text()
    assert "LastResort" not in drawn  # matplotlib's font of boxes
    assert all(font in drawn for font in ("NotoSansCJK", "NotoSansThai", "NotoSansDevanagari"))
    assert figure.texts[0].get_window_extent().x1 < figure.bbox.x1 and not caplog.records

    _, pdf = Document(names[0], "", [Bullets(names), Figure(svg)]).write(tmp_path)
    fonts = subprocess.check_output(["pdffonts", pdf], text=True)
    assert all(f"NotoSans{font}" in fonts for font in ("CJK", "Thai", "Devanagari", "Ethiopic"))
    shown = subprocess.check_output(["pdftotext", pdf, "-"], text=True)
    assert all(name in shown for name in names[:4])


@given(st.text())
def test_any_text_is_written_and_adds_no_tag(text):
    page = document.to_html(everywhere(text))
    assert page.count("<") == document.to_html(everywhere("plain")).count("<")
    assert text in unescape(page)
    assert document.to_pdf(everywhere(text)).startswith(b"%PDF")


def test_figures_and_reports_repeat_byte_for_byte(tmp_path):
    title = "From $5 to $\\frac{6 <b> -- \x07"  # invalid as mathtext, and as XML
    for folder in tmp_path / "a", tmp_path / "b":
        figure, (ax,) = new_figure(title, legend={"_hidden": style.BLUE})
        ax.plot([1, 1_000], [1, 2])
        ax.set_xscale("log")
        style.format_axis(ax.xaxis, formats.dollars)
        Document("t", "", [Figure(save_figure(figure, folder, "f"))]).write(folder)
    for name in "figures/f.png", "figures/f.svg", "report.html", "report.pdf":
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert 'alt="From $5 to $\\frac{6 &lt;b&gt;' in (tmp_path / "a/report.html").read_text()


@pytest.mark.parametrize(
    "edit",
    [
        lambda ax: None,
        lambda ax: ax.axhline(1.5),
        lambda ax: ax.lines[0].remove(),
        lambda ax: ax.get_xticklabels()[2].set_color("red"),
    ],
    ids=["none", "added", "removed", "a tick's label"],
)
def test_a_figure_is_saved_as_it_is_and_not_as_it_was_shown(edit, tmp_path):
    figure, (ax,) = new_figure("Title")
    ax.plot([1, 2])
    show(figure)
    edit(ax)
    saved = save_figure(figure, tmp_path, "f").with_suffix(".png")
    figure.savefig(tmp_path / "now.png", dpi=160, metadata={"Software": None})
    assert saved.read_bytes() == (tmp_path / "now.png").read_bytes()


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (formats.percent, 0.9296, "93%"),
        (formats.percent, 0.9999, "99.9%"),
        (formats.percent, 0.0001, "0.01%"),
        (formats.percent, -0.25, "−25%"),
        (formats.percent, None, "–"),
        (formats.dollars, 0.00042, "$0.00042"),
        (formats.dollars, 1234.5, "$1,234.50"),
        (formats.compact, 999_999, "1M"),
        (formats.compact, 86_806, "87k"),
        (formats.count, 7.5, "7.5"),
        (formats.count, float("nan"), "–"),
        (formats.correctness, 99.96, "99.9"),
    ],
)
def test_numbers(write, value, expected):
    assert write(value) == expected


@given(st.floats(1e-8, 1 - 1e-8))
def test_part_of_a_whole_is_never_all_or_none(share):
    assert 0 < float(formats.percent(share).removesuffix("%")) < 100
