"""Small agents on the providers' own SDKs. Each puts a prefix before the condition's tools."""

import json

import httpx2
from mcp import Client
from openai import AsyncOpenAI

PREFIX, OWN_PROMPT = "mcp__gateway__", "You are a small agent."
NOTES = {"name": "take_notes", "description": "Notes.", "parameters": {"type": "object"}}


def openai(wiring, **options):
    options = {"max_retries": 0} | options
    return AsyncOpenAI(base_url=f"{wiring.base_url}/v1", api_key=wiring.key, **options)


async def post(wiring, path, body=None, method="POST", **more):
    more.setdefault("headers", {"authorization": f"Bearer {wiring.key}"})
    async with httpx2.AsyncClient(trust_env=False) as http:
        return await http.request(method, wiring.base_url + path, json=body, **more)


async def declared(mcp):
    listed = (await mcp.list_tools()).tools
    return [
        {"name": PREFIX + t.name, "description": t.description, "parameters": t.input_schema}
        for t in listed
    ] + [NOTES]


def text_of(result):
    return "\n".join(block.text for block in result.content)


def marked(result):
    return f"<{text_of(result)}>"


async def call(mcp, name, arguments, show=marked):
    if not name.startswith(PREFIX):
        return "Noted."
    return show(await mcp.call_tool(name.removeprefix(PREFIX), arguments))


async def chat(wiring, stream=False, show=text_of, tell=str, retries=0, before=None, **request):
    async with Client(wiring.mcp_url) as mcp, openai(wiring, max_retries=retries) as client:
        system = f"{OWN_PROMPT}\n{tell(mcp.instructions or '')}"
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": wiring.prompt},
        ]
        tools = [{"type": "function", "function": tool} for tool in await declared(mcp)]
        request = {"model": wiring.model, "messages": messages, "tools": tools} | request
        if before:
            await before(mcp)
        while True:
            if stream:
                async with client.chat.completions.stream(**request) as events:
                    reply = await events.get_final_completion()
            else:
                reply = await client.chat.completions.create(**request)
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.to_dict())
            for each in message.tool_calls:
                result = await call(
                    mcp, each.function.name, json.loads(each.function.arguments), show
                )
                messages.append({"role": "tool", "tool_call_id": each.id, "content": result})


async def chat_with_usage(wiring, stream):
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    return await chat(wiring, stream, marked, **usage)


async def responses(wiring, stream):
    async with Client(wiring.mcp_url) as mcp, openai(wiring) as client:
        items = [{"role": "user", "content": wiring.prompt}]
        while True:
            reply = await client.responses.create(
                model=wiring.model,
                instructions=f"{OWN_PROMPT}\n{mcp.instructions}",
                input=items,
                tools=[{"type": "function"} | tool for tool in await declared(mcp)],
                include=["reasoning.encrypted_content"],
                stream=stream,
            )
            reply = [event async for event in reply][-1].response if stream else reply
            if (last := reply.output[-1]).type != "function_call":
                return reply.output_text
            result = await call(mcp, last.name, json.loads(last.arguments))
            items += [item.to_dict() for item in reply.output]
            items.append(
                {"type": "function_call_output", "call_id": last.call_id, "output": result}
            )


async def anthropic(wiring, stream):
    from anthropic import AsyncAnthropic

    client = AsyncAnthropic(base_url=wiring.base_url, api_key=wiring.key)
    async with Client(wiring.mcp_url) as mcp, client:
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in await declared(mcp)
        ]
        system = {"type": "text", "text": f"{OWN_PROMPT}\n{mcp.instructions}"}
        messages = [{"role": "user", "content": wiring.prompt}]
        request = {"model": wiring.model, "max_tokens": 500, "messages": messages, "tools": tools}
        request["system"] = [system | {"cache_control": {"type": "ephemeral"}}]
        while True:
            if stream:
                async with client.messages.stream(**request) as events:
                    reply = await events.get_final_message()
            else:
                reply = await client.messages.create(**request)
            if (last := reply.content[-1]).type == "text":
                return last.text
            result = {"tool_use_id": last.id, "content": await call(mcp, last.name, last.input)}
            messages.append({"role": "assistant", "content": [last.to_dict()]})
            messages.append({"role": "user", "content": [{"type": "tool_result"} | result]})


async def gemini(wiring, stream):
    from google import genai

    client = genai.Client(api_key=wiring.key, http_options={"base_url": wiring.base_url})
    async with Client(wiring.mcp_url) as mcp, client.aio as client:
        config = {"system_instruction": f"{OWN_PROMPT}\n{mcp.instructions}"}
        config["tools"] = [{"function_declarations": await declared(mcp)}]
        contents = [{"role": "user", "parts": [{"text": wiring.prompt}]}]
        request = {"model": wiring.model, "contents": contents, "config": config}
        while True:
            if stream:
                replies = [r async for r in await client.models.generate_content_stream(**request)]
            else:
                replies = [await client.models.generate_content(**request)]
            parts = [part for reply in replies for part in reply.candidates[0].content.parts]
            if not (asked := next((p.function_call for p in parts if p.function_call), None)):
                return "".join(part.text for part in parts)
            output = {"output": await call(mcp, asked.name, asked.args)}
            result = {"function_response": {"name": asked.name, "response": output}}
            contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": [result]}]
