"""pip install openai-agents"""

import asyncio
from os import environ

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def main() -> None:
    address = {"url": environ["GBENCH_MCP_URL"]}
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=None) as server:
        agent = Agent("analyst", model=environ["GBENCH_MODEL"], mcp_servers=[server])
        result = await Runner.run(agent, environ["GBENCH_PROMPT"], max_turns=None)
        print(result.final_output)


asyncio.run(main())
