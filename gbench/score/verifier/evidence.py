"""What a call shows about the rows that appeared in the written table while it ran."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

from gbench.files import digest
from gbench.gateway.layers.write_guard.calls import parts, sql_in, unwrapped
from gbench.gateway.layers.write_guard.names import effect
from gbench.sql_writes import Write, is_sql, literals, writes_in
from gbench.study.goldens import cell_text
from gbench.study.tables import fold

_ROWS_WRITTEN = re.compile(
    r"""(?ix) (?:affected_?rows|rows[_ ]?affected)["':=\ ]+(\d+) | insert\ 0\ (\d+)
    | (?<![\d,-])(\d+)\ rows?\ (?:affected|inserted)"""
)


def value_id(text: str) -> str:
    """The same for a value as it is sent and as it is stored. It may be written to disk."""
    bare = text.strip("'\" ")
    if re.fullmatch(r"-?\d{1,20}(\.\d{1,20})?", bare):
        bare = cell_text(Decimal(bare))
    return digest(fold(re.sub(r"[T ]00:00:00[.0Z]*$", "", bare)).encode(), 16)


class Evidence:
    """Of one call to a tool, given the bare name of the written table."""

    def __init__(self, tool: str, arguments: dict[str, Any], table: str) -> None:
        self.values: Counter[str] = Counter()  # those that it could write, by `value_id`
        self._writes: list[Write] = []
        self._opaque = False  # a tool that may write, and takes no SQL
        self._writer = False  # one whose name says that it does
        calls = unwrapped(tool, arguments)
        for name, given in [call for call in calls if call[1]] or calls[-1:]:
            sql = [found for found in sql_in(name, given) if is_sql(found[0]) or found[1]]
            for text, known in sql:
                if writes := writes_in(text, known):
                    self._writes += writes
                    self._note(literals(text))
            if not sql and effect(name) != "reads":
                self._opaque = True
                self._writer |= effect(name) is not None
            if self._writes or self._opaque:  # a statement's parameters, or a tool's arguments
                plain = [value for _, value in parts(given) if not isinstance(value, dict)]
                self._note(Counter("NULL" if v is None else cell_text(v) for v in plain))
        self._aimed = [write for write in self._writes if write.table in (None, table.upper())]

    def _note(self, texts: Counter[str]) -> None:
        for text, count in texts.items():
            self.values[value_id(text)] += count

    @property
    def may_write(self) -> bool:
        return self._opaque or bool(self._writes)

    def accounts_for(self, new: int, replaced: int, reply: str) -> bool:
        """Whether a call that succeeded shows, by a count, that it wrote all the `new` rows."""
        if new <= replaced and any(write.verb == "UPDATE" for write in self._aimed):
            return True
        stated = sum(int("".join(found)) for found in _ROWS_WRITTEN.findall(reply))
        # A procedure's count is of its last statement, and several statements may write elsewhere.
        return new == stated and len(self._writes) <= 1 and (self._selects or self._writer)

    def computes_rows(self, named: int, reply: str) -> bool:
        """Whether it may have written rows that it does not spell, and gave no count of them."""
        calls = any(write.verb in ("CALL", "EXEC", "EXECUTE", "DO") for write in self._aimed)
        uncounted = len(self._writes) > 1 or not _ROWS_WRITTEN.search(reply)
        return (uncounted and self._selects) or (
            not named and (calls or (uncounted and self._writer))
        )

    @property
    def _selects(self) -> bool:
        return any(w.selects and w.verb not in ("UPDATE", "DELETE") for w in self._aimed)
