"""A small outside agent. It asks for a title, drops the instructions, and cuts long results."""

import asyncio
import json
import os
from urllib.request import Request, urlopen

from mcp import Client

OWN_PROMPT = "Be brief, and mind the user's files. " * 100


def ask(messages, **more):
    body = json.dumps({"model": os.environ["GBENCH_MODEL"], "messages": messages} | more).encode()
    key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url = os.environ["OPENAI_BASE_URL"].rstrip("/") + "/chat/completions"
    with urlopen(Request(url, body, key | {"Content-Type": "application/json"})) as reply:
        return json.load(reply)["choices"][0]["message"]


async def main():
    question = {"role": "user", "content": os.environ["GBENCH_PROMPT"]}
    ask([{"role": "system", "content": "Give this a title."}, question])
    messages = [{"role": "system", "content": OWN_PROMPT}, question]
    async with Client(os.environ["GBENCH_MCP_URL"]) as client:
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in (await client.list_tools()).tools
        ]
        while True:
            reply = ask(messages, tools=[{"type": "function", "function": tool} for tool in tools])
            messages.append(reply)
            if not reply.get("tool_calls"):
                return reply["content"]
            for call in reply["tool_calls"]:
                wanted = call["function"]
                result = await client.call_tool(wanted["name"], json.loads(wanted["arguments"]))
                seen = result.content[0].text[:1_000]
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": seen})


if __name__ == "__main__":
    print(asyncio.run(main()))
