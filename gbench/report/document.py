"""A document of typed blocks, written twice: as one HTML page and as a PDF.

Blocks hold plain text. Jinja escapes it and typst receives it as data, so it is never markup.
"""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from html import unescape
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from markupsafe import Markup

from gbench.files import write_atomically
from gbench.formats import aligned
from gbench.report.verdict import RECORDED
from gbench.results.advice import COLUMNS
from gbench.results.csvfile import write_csv
from gbench.results.outdated import drop_replaced
from gbench.results.run_view import templates

TEMPLATES = Path(__file__).parent / "templates"
TRANSCRIPTS = "transcripts.js"
ADVICE = "advice.csv"
FIRST_PAGE = Path(".derived", "first_page.json")
_NUMBER = re.compile(r"[<>+−-]?\s?\$?\d.{0,28}|–|not checked|none correct|")


@dataclass(frozen=True)
class Heading:
    """>>> block = Heading("Success")"""

    text: str
    level: int = 1  # 1 or 2


@dataclass(frozen=True)
class Paragraph:
    """>>> block = Paragraph("Lean used 91% fewer tokens.", "verdict")"""

    text: str
    style: str = "body"  # or "verdict", boxed and large; or "note", small and grey


@dataclass(frozen=True)
class Bullets:
    """>>> block = Bullets(["One task was run.", "No run broke."])"""

    items: Sequence[str]
    style: str = "body"  # or "verdict", for the details of one


@dataclass(frozen=True)
class Table:
    """Cells are text, already formatted. A column of numbers is aligned to the right.

    >>> Table(["Condition", "Tokens"], [["lean", "5,600"]]).numeric
    [False, True]
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    # For each row, the filters that list just the runs that it counts: `viewer.FILTERS`, each with
    # a value or several. The outcome may also be "scored", "failed" or "error".
    links: Sequence[Mapping[str, str | Sequence[str]]] = ()
    style: str = "body"  # or "verdict", which the command line prints too

    @property
    def numeric(self) -> list[bool]:
        return [
            index > 0 and all(_NUMBER.fullmatch(row[index]) for row in self.rows)
            for index in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Figure:
    """>>> block = Figure(Path("figures/tokens.svg"))"""

    path: Path  # an SVG file, as `save_figure` returns
    caption: str = ""


Block = Heading | Paragraph | Bullets | Table | Figure


@dataclass(frozen=True)
class Viewer:
    """The list of runs. People send the page, so what the runs saw and said is kept out of it."""

    html: Markup
    transcripts: str


@dataclass(frozen=True)
class Document:
    """A report, as blocks in order.

    >>> Document("Pilot", blocks=[Paragraph("No run broke.")]).write(folder)  # doctest: +SKIP
    """

    title: str
    subtitle: str = ""
    blocks: Sequence[Block] = field(default_factory=list)
    viewer: Viewer | None = None  # the HTML page ends with it; the PDF has none
    advice: pd.DataFrame | None = field(default=None, compare=False)

    def write(self, out_dir: Path, with_pdf: bool = True) -> tuple[Path, ...]:
        """Write report.html and report.pdf into `out_dir`, and return their paths.

        Transcripts and advice go in files beside them.
        The verdict's paragraphs and details are also kept for the command line to print.
        """
        html, pdf = out_dir / "report.html", out_dir / "report.pdf"
        contents = {html: to_html(self).encode(errors="replace")}
        contents |= {pdf: to_pdf(self)} if with_pdf else {}
        out_dir.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
        if self.viewer and self.viewer.transcripts:
            write_atomically(out_dir / TRANSCRIPTS, self.viewer.transcripts)
        else:
            (out_dir / TRANSCRIPTS).unlink(missing_ok=True)
        if self.advice is not None:
            write_csv(self.advice[COLUMNS].round(8), out_dir / ADVICE)
        self.record(out_dir)
        drop_replaced(out_dir)
        return tuple(contents)

    def record(self, out_dir: Path) -> None:
        """Keep the verdict, all before the first heading, and the advice, for the command line."""
        said = [line for block in self.blocks for line in _verdict_lines(block)]
        write_atomically(out_dir / RECORDED, "\n".join(said))
        first = takewhile(lambda block: not isinstance(block, Heading | Figure), self.blocks)
        blocks = [(type(block).__name__, asdict(block)) for block in first]
        advice = [] if self.advice is None else self.advice[COLUMNS].to_dict("records")
        page = [self.title, self.subtitle, blocks, advice]
        write_atomically(out_dir / FIRST_PAGE, json.dumps(page))


def first_page(out_dir: Path) -> Document:
    """What the latest report in a folder begins with."""
    title, subtitle, blocks, advice = json.loads((out_dir / FIRST_PAGE).read_bytes())
    kinds = {kind.__name__: kind for kind in (Paragraph, Bullets, Table)}
    blocks = [kinds[kind](**fields) for kind, fields in blocks]
    return Document(title, subtitle, blocks, advice=pd.DataFrame(advice, columns=COLUMNS))


def _verdict_lines(block: Block) -> Sequence[str]:
    if isinstance(block, Paragraph) and block.style == "verdict":
        return [block.text]
    if isinstance(block, Table) and block.style == "verdict":
        return aligned([block.columns, *block.rows])
    return block.items if isinstance(block, Bullets) and block.style == "verdict" else []


def to_html(document: Document) -> str:
    blocks = [_as_data(block) for block in document.blocks]
    for block in blocks:
        if block["kind"] == "figure":
            block["svg"] = base64.b64encode(block["svg"].encode()).decode()
    return templates(TEMPLATES).get_template("report.html").render(document=document, blocks=blocks)


def to_pdf(document: Document) -> bytes:
    import typst

    from gbench.report import fonts

    content = {
        "title": document.title,
        "subtitle": document.subtitle,
        "blocks": [_as_data(block) for block in document.blocks],
    }
    return typst.compile(
        TEMPLATES / "report.typ",
        font_paths=[*fonts.folders()],
        ignore_system_fonts=True,
        sys_inputs={"document": json.dumps(content)},
    )


def _as_data(block: Block) -> dict[str, Any]:
    kind = {"kind": type(block).__name__.lower()}
    if isinstance(block, Figure):
        svg = block.path.read_text(encoding="utf-8")
        title = re.search("<title>(.*?)</title>", svg, re.DOTALL)
        alt = unescape(title[1]) if title else block.caption
        box = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
        shape = " / ".join(box.groups()) if box else "auto"
        return kind | {"svg": svg, "caption": block.caption, "alt": alt, "shape": shape}
    if isinstance(block, Table):
        links = [urlencode(link, doseq=True) for link in block.links]
        return kind | asdict(block) | {"numeric": block.numeric, "links": links}
    return kind | asdict(block)
