"""A stand-in for CData Connect AI's REST query API, on DuckDB. It is not the real service.

It follows what is published of it: Basic auth, the shape of a reply, a failure with status 200, a
CRM that gives its own ids, a warehouse key named SFDC_ACCOUNT_ID, and at most 200 rows an INSERT.
"""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb

from gbench_lab.schema import TABLES

EMAIL, TOKEN = "user@example.com", "stand-in-token-1234567890"
SCHEMAS = {
    "crm": "Salesforce_CRM.Salesforce",
    "warehouse": "Snowflake_WH.WH_DATA",
    "itsm": "ServiceNow_ITSM.ServiceNow",
    "views": "CData.DerivedViews",
}
FILLED = {"Id": "uuid()::VARCHAR", "ID": "1", "QUEUED_AT": "TIMESTAMP '2026-07-16'"}


class ConnectAi:
    def __init__(self):
        self.statements = []
        self.before = lambda sql: None  # may return a status to answer with, instead of running
        self.after = lambda sql: None  # the same, once the statement has run
        self._database = duckdb.connect(config={"threads": 1})
        for schema in SCHEMAS.values():
            self(f"ATTACH ':memory:' AS {schema.split('.')[0]}; CREATE SCHEMA {schema}")
        for table in TABLES.values():
            columns = ", ".join(
                f"{name.replace('CRM_', 'SFDC_')} {kind} DEFAULT {FILLED.get(name, 'NULL')}"
                for name, kind in table.columns.items()
            )
            self(f"CREATE TABLE {SCHEMAS[table.system]}.{table.name} ({columns})")

    def __call__(self, sql):
        return self._database.cursor().execute(sql).fetchall()

    def answer(self, body, authorization):
        if authorization != "Basic " + base64.b64encode(f"{EMAIL}:{TOKEN}".encode()).decode():
            return 401, {}
        self.statements.append(sql := body["query"])
        if status := self.before(sql):
            return status, {}
        try:
            result = self._run(sql, body.get("parameters", {}))
        except (duckdb.Error, ValueError) as error:
            return 200, {"error": {"code": "INVALID_REQUEST", "message": str(error)}}
        return self.after(sql) or 200, {"results": [result]}

    def _run(self, sql, parameters):
        if re.match(r"INSERT INTO \S+\.(Account|Contact) \([^)]*\b(Id|CreatedDate)\b", sql):
            raise ValueError("that field is not writable")
        if sql.count("), (") >= 200:
            raise ValueError("too many rows")
        values = {name[1:]: given["value"] for name, given in parameters.items()}
        cursor = self._database.cursor().execute(as_duckdb(sql), values or None)
        rows = cursor.fetchall()
        if not sql.startswith("SELECT"):
            return {"affectedRows": rows[0][0]}
        schema = [{"columnName": column[0]} for column in cursor.description]
        return {"schema": schema, "rows": rows, "affectedRows": -1}

    def __enter__(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                status, reply = api.answer(body, self.headers["authorization"])
                content = json.dumps(reply, default=_as_json).encode()
                self.send_response(status)
                self.send_header("content-length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/query"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def as_duckdb(sql):
    sql = re.sub(r"DATEDIFF\(day, ('.*?')", r"date_diff('day', DATE \1", sql)
    sql = re.sub(r"DATEADD\(day, (-?\d+), ('.*?')\)", r"(DATE \2 + \1)", sql)
    return re.sub(r"@(p\d+)\b", r"$\1", re.sub(r"\[([\w ]+)\]", r'"\1"', sql))


def _as_json(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"
