"""Tables from CSV files and workbooks, as people export them."""

from gbench.study.tables.cells import fold
from gbench.study.tables.doubts import Use
from gbench.study.tables.files import Source, sources, table_files
from gbench.study.tables.layout import read_sheet
from gbench.study.tables.sheet import Sheet

__all__ = ["Sheet", "Source", "Use", "fold", "read_sheet", "sources", "table_files"]
