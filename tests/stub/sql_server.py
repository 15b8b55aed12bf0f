"""A real MCP server that holds one connection to a database open: on stdio, or at a given port."""

import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def connect(address):
    if "://" in address:
        import psycopg

        return psycopg.connect(address, autocommit=True)
    if address.endswith(".duckdb"):
        import duckdb

        return duckdb.connect(address)
    import sqlite3

    return sqlite3.connect(address, isolation_level=None, check_same_thread=False)


if __name__ == "__main__":
    address = os.environ.get("DATABASE") or sys.argv[1]
    server, connection = MCPServer("sql", instructions=f"Serving {address}"), connect(address)

    @server.tool()
    async def query(sql: str) -> str:
        try:
            cursor = connection.execute(sql)
        except Exception as error:  # or the SDK hides the database's words
            raise ToolError(str(error)) from None
        return str(cursor.fetchall()) if cursor.description else "done"

    if sys.argv[2:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]), stateless_http=True)
    else:
        server.run()
