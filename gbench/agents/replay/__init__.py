"""A recorded run, sent again with no model. Only `agent` imports mcp."""
