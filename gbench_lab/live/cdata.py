"""CData Connect AI's REST query API."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import httpx2
from tenacity import Retrying

from gbench import network
from gbench.retry import retrying
from gbench.score.verifier.database import ROWS_ADDED, Contents, DatabaseError, split_path

BATCH_ROWS = 100
RETRIES = 5
_TIMEOUT = httpx2.Timeout(300, connect=20)
_VARCHAR = 5  # the API's number for a parameter's type


class QueryApi:
    dialect = "cdata"

    def __init__(self, url: str, login: tuple[str, str] | None) -> None:
        self._url, self._login = url, login

    def quote(self, path: str) -> str:
        return ".".join(_name(name) for name, _ in split_path(path))

    def query(self, sql: str) -> Contents:
        result = self._send({"query": sql}, repeatable=True)
        columns = [column["columnName"] for column in result.get("schema") or []]
        if not columns:
            raise DatabaseError("the query API's reply names no columns")
        return Contents(columns, [tuple(row) for row in result.get("rows") or []])

    def insert(self, path: str, contents: Contents) -> None:
        head = f"INSERT INTO {self.quote(path)} ({', '.join(map(_name, contents.columns))}) VALUES "
        for start in range(0, len(contents.rows), BATCH_ROWS):
            parameters: dict[str, Any] = {}
            rows = [
                f"({', '.join(_literal(value, parameters) for value in row)})"
                for row in contents.rows[start : start + BATCH_ROWS]
            ]
            body: dict[str, Any] = {"query": head + ", ".join(rows)}
            self._send(body | ({"parameters": parameters} if parameters else {}), repeatable=False)

    def delete(self, path: str, column: str, values: Sequence[Any]) -> None:
        table, key = self.quote(path), _name(column)
        parameters: dict[str, Any] = {}
        known = [_literal(value, parameters) for value in set(values) if value is not None]
        chosen = [f"{key} IN ({', '.join(known)})"] if known else ["1 = 0"]
        chosen += [f"{key} IS NULL"] if None in values else []
        body = {"query": f"DELETE FROM {table} WHERE {' OR '.join(chosen)}"}
        try:
            self._send(body | ({"parameters": parameters} if parameters else {}), repeatable=False)
        except DatabaseError:
            # Not every source behind the API takes a WHERE in a DELETE, and it has no transactions.
            left = Counter(row[0] for row in self.query(f"SELECT {key} FROM {table}").rows)
            if left - Counter(values):
                raise DatabaseError(ROWS_ADDED) from None
            self._send({"query": f"DELETE FROM {table}"}, repeatable=False)

    def _send(self, body: dict[str, Any], repeatable: bool) -> dict[str, Any]:
        """A write is sent again only when the API said that it turned it away."""
        temporary = (429, 500, 502, 503, 504) if repeatable else (429,)

        def worth_repeating(outcome: httpx2.Response | BaseException) -> bool:
            if isinstance(outcome, httpx2.Response):
                return outcome.status_code in temporary
            return repeatable and isinstance(outcome, httpx2.TransportError)

        def post() -> httpx2.Response:
            reply = http.post(self._url, json=body)
            return http.send(moved) if (moved := network.redirected(reply)) else reply

        try:
            with network.client(auth=self._login, timeout=_TIMEOUT) as http:
                reply = retrying(Retrying, worth_repeating, RETRIES)(post)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise DatabaseError(f"the query API did not answer: {cause}") from None
        return _result(reply)


def _result(reply: httpx2.Response) -> dict[str, Any]:
    if reply.status_code == 401:
        raise DatabaseError("the query API refused the e-mail address and access token (HTTP 401)")
    try:
        content = reply.json()
    except ValueError:
        content = None
    # A failed statement can come with status 200, and after some rows.
    match content:
        case {"error": {"message": message}} | {"error": str(message)}:
            raise DatabaseError(str(message))
        case {"results": [dict(result), *_]} if reply.is_success and not content.get("error"):
            return result
    raise DatabaseError(f"the query API answered HTTP {reply.status_code}: {reply.text[:200]}")


def _name(name: str) -> str:
    return name if name.isidentifier() else f"[{name.replace(']', ']]')}]"


def _literal(value: Any, parameters: dict[str, Any]) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int | float):
        return repr(value)
    # Sources differ on whether a backslash escapes, so text with one goes as a parameter.
    if "\\" in (text := str(value)):
        parameters[name := f"@p{len(parameters)}"] = {"dataType": _VARCHAR, "value": text}
        return name
    return "'" + text.replace("'", "''") + "'"
