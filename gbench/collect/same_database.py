"""Asking a server which database it serves, so that no write is needed to find it is another."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from mcp import types

from gbench.concurrency import in_thread
from gbench.errors import BrokenRunError, GbenchError
from gbench.gateway.content import flatten
from gbench.gateway.layers.write_guard.calls import SQL
from gbench.gateway.layers.write_guard.names import effect, own_words
from gbench.gateway.protocols import Session
from gbench.study.database import Database
from gbench.study.read_only import connect

WAIT_S = 30
# In hex, which no format of a result escapes. A standby cannot say which server it follows.
_QUESTIONS = {
    "postgresql": "SELECT 'gbench_' || md5(current_database() || extract(epoch FROM "
    "pg_postmaster_start_time())) AS id WHERE NOT pg_is_in_recovery()",
    "sqlite": "SELECT 'gbench_' || hex(file) AS id FROM pragma_database_list WHERE name = 'main'",
    "duckdb": "SELECT 'gbench_' || hex(path) AS id FROM duckdb_databases() "
    "WHERE database_name = current_database()",
}
_ANSWER = re.compile(r"gbench_((?:[\da-fA-F]{2})+)")
_CHOOSES_ONE = re.compile(r"(?i)db|database|catalog|conn|source")


async def refuse_another(database: Database, session: Session) -> None:
    """Only an answer that names another database counts: a server need not take this SQL."""
    question, verdicts = _QUESTIONS[database.kind], set()
    for tool in await session.list_tools():
        if key := _sql_argument(tool):
            with suppress(TimeoutError, BrokenRunError):
                async with asyncio.timeout(WAIT_S):
                    result = await session.call(tool.name, {key: question})
                if found := _ANSWER.search(flatten(result)):
                    verdicts.add(await _is_same(database, found[1]))
    if verdicts == {False}:
        raise GbenchError(
            f"its server has another database than {database}, so its writes would be neither "
            "graded nor reset. Give both the same one"
        )


def _sql_argument(tool: types.Tool) -> str | None:
    """Of a tool that needs only SQL, and cannot be told to run it elsewhere."""
    match tool.input_schema:
        case {"required": [str(key)], "properties": dict(keys)}:
            is_sql = key in SQL or (key == "query" and {"sql", "query"} & {*own_words(tool.name)})
            may_read = effect(tool.name) in ("reads", None)
            return key if is_sql and may_read and not any(map(_CHOOSES_ONE.search, keys)) else None
    return None


async def _is_same(database: Database, answer: str) -> bool | None:
    def own_answer() -> object:
        with connect(database) as query:
            return query(_QUESTIONS[database.kind]).rows

    if not database.path:
        return await in_thread(own_answer) == [(f"gbench_{answer}",)]
    # A server in a container may have the same file at a path that is not here.
    served = Path(bytes.fromhex(answer).decode(errors="replace"))
    with suppress(OSError, ValueError):
        return served.samefile(database.path) if served.is_absolute() else None
    return None
