"""The lab's MCP servers: one for each system, a proxy over the three, and federated SQL."""
