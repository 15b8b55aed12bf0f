"""pip install langchain langchain-openai langchain-mcp-adapters"""

import asyncio
from os import environ

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main() -> None:
    server = {"transport": "streamable_http", "url": environ["GBENCH_MCP_URL"]}
    tools = await MultiServerMCPClient({"gateway": server}).get_tools()
    agent = create_agent(f"openai:{environ['GBENCH_MODEL']}", tools)
    state = await agent.ainvoke({"messages": [("user", environ["GBENCH_PROMPT"])]})
    print(state["messages"][-1].text)


asyncio.run(main())
