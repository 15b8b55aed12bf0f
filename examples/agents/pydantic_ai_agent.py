"""pip install 'pydantic-ai-slim[openai,mcp]'"""

from os import environ

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.mcp import MCPToolset

# By default, a second error from a tool would end the program.
tools = MCPToolset(environ["GBENCH_MCP_URL"], tool_error_behavior="failed", init_timeout=60)
agent = Agent(f"openai-responses:{environ['GBENCH_MODEL']}", toolsets=[tools])
unlimited = UsageLimits(request_limit=None)  # leave the turn limit to gbench
print(agent.run_sync(environ["GBENCH_PROMPT"], usage_limits=unlimited).output)
