# A made-up lending library behind a public SQLite MCP server. In this folder:
#   python3 make_database.py
#   python3 -m venv server && server/bin/pip install -r server.txt
#   gbench run study.yaml
name: library
database: library.db
reference_date: 2026-07-16
tasks: [genres, overdue, remind]
runs: 3
budget_usd: 5
baseline: direct

models:
  - id: anthropic/claude-haiku-4-5

conditions:
  direct:
    command: server/bin/mcp-server-sqlite
    args: [--db-path, "{database}"]
  find_run: # the same server, with its tools behind a find/run pair
    command: server/bin/mcp-server-sqlite
    args: [--db-path, "{database}"]
    find_run: true
