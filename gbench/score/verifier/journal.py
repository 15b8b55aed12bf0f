"""The record, kept on disk, by which gbench knows a run's own rows in a shared table."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench.files import write_atomically
from gbench.gateway.protocols import Session
from gbench.study import secrets
from gbench.study.tables import fold

if TYPE_CHECKING:
    from mcp import types

# Such a statement writes rows that no message shows.
_COMPUTED_ROWS = re.compile(r"(?is)(?=.*(insert\b|merge\b))(?=.*select\b)(?=.*from\b)")
_ANY_ROW = "*"


class Journal:
    """Opened on the empty table. A row is the run's own if its key passed through the run."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def open(self) -> None:
        write_atomically(self._path, "")

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def note(self, *texts: str) -> None:
        self._append([fold(secrets.redact(text)) for text in texts])

    def note_call(self, arguments: dict[str, Any]) -> None:
        self.note(text := json.dumps(arguments, ensure_ascii=False))
        if _COMPUTED_ROWS.match(text):
            self._append([_ANY_ROW])

    def owns(self) -> Callable[[str], bool]:
        if not self._path.exists():
            return lambda key: False
        seen = self._path.read_text(encoding="utf-8", errors="replace")
        return lambda key: _ANY_ROW in seen or fold(secrets.redact(key)) in seen

    def _append(self, lines: list[str]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


class JournaledSession:
    """A session whose calls reach the journal before they reach the server."""

    def __init__(self, session: Session, journal: Journal) -> None:
        self.instructions, self.list_tools = session.instructions, session.list_tools
        self.unanswered = 0  # such a call may still write after the run has ended
        self._session, self._journal = session, journal

    async def call(self, name: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        from gbench.gateway.session import flatten

        self._journal.note_call(arguments)
        self.unanswered += 1
        result = await self._session.call(name, arguments)
        self.unanswered -= 1
        self._journal.note(flatten(result))
        return result
