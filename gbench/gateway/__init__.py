"""One MCP session, and the layers in front of it."""
