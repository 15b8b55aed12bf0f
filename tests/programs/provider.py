"""A stand-in provider for real agents, in four dialects. It follows a script and keeps a count.

It is no language model. A token is four bytes of the request, or of the reply's content.
"""

import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import accumulate

from aiohttp import web


@dataclass
class Provider:
    turns: list  # of lists of calls, each a tool's own name and its arguments
    answer: str
    requests: list = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0

    async def handle(self, request):
        raw = await request.read()
        body = json.loads(raw)
        self.requests.append(
            {"path": request.path_qs, "headers": {**request.headers}, "body": body}
        )
        write = next((write for end, write in DIALECTS.items() if request.path.endswith(end)), None)
        if not write:
            raise web.HTTPNotFound
        tools, done, calls = offered(body), len(results(body)), []
        starts = accumulate(map(len, self.turns), initial=0)
        if tools and (turn := dict(zip(starts, self.turns, strict=False)).get(done)):
            calls = [spelt(*call, tools) | {"id": f"call_{n}"} for n, call in enumerate(turn, done)]
        text = "I will look." if calls else self.answer if tools else "A title"
        used = len(raw) // 4, len(json.dumps([text, calls])) // 4
        self.input_tokens += used[0]
        self.output_tokens += used[1]
        whole, events = write(body.get("model"), text, calls, *used)
        if not (body.get("stream") or "stream" in request.path):
            return web.json_response(whole)
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        data = (event if event == "[DONE]" else json.dumps(event) for event in events)
        stream = "".join(f"{name}data: {each}\n\n" for name, each in zip(names, data, strict=True))
        return web.Response(text=stream, content_type="text/event-stream")

    @asynccontextmanager
    async def serving(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self.handle)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()


def spelt(name, arguments, tools):
    """The call as this client wants it. A tool that is not offered is called all the same."""
    plain = name.replace("-", "_")
    for namespace, own in tools:
        if re.fullmatch(rf"(.*gateway_+)?{plain}", own.replace("-", "_")):
            return {"name": own, "arguments": arguments, "namespace": namespace}
    for namespace, own in tools:
        if own == "exec":  # Codex has the models that it knows call tools from JavaScript
            tool = f"(tools.mcp__gateway__{plain} ?? tools.{plain})"
            code = f"text(await {tool}({json.dumps(arguments)}))"
            return {"name": own, "input": code, "namespace": namespace}
    return {"name": name, "arguments": arguments, "namespace": None}


def offered(body):
    """Each tool's namespace and name."""
    lists = [body, *(item for item in body.get("input", []) if isinstance(item, dict))]
    return [
        (tool.get("name") if "tools" in tool else None, each.get("name", each.get("type")))
        for holder in lists
        for tool in holder.get("tools") or []
        for each in tool.get(
            "tools", tool.get("functionDeclarations", [tool.get("function", tool)])
        )
    ]


def results(body):
    """The results of calls that a request sends back."""
    items = [*body.get("messages", []), *body.get("input", []), *body.get("contents", [])]
    items = [item for item in items if isinstance(item, dict)]
    inner = (item.get("parts") or item.get("content") for item in items)
    parts = [part for each in inner if isinstance(each, list) for part in each]
    return [
        each
        for each in items + parts
        if each.get("role") == "tool"
        or each.get("type", "").endswith(("call_output", "tool_result"))
        or "functionResponse" in each
    ]


def chat(model, text, calls, read, written):
    message = {"role": "assistant", "content": text}
    for index, call in enumerate(calls):
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        entry = {"index": index, "id": call["id"], "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": f"chat_{read}", "object": "chat.completion", "created": 1, "model": model}
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    return head | {"choices": [choice | {"message": message}], "usage": usage}, [
        chunk | {"choices": [choice | {"delta": message}]},
        chunk | {"choices": [], "usage": usage},
        "[DONE]",
    ]


def responses(model, text, calls, read, written):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": f"msg_{read}", "role": "assistant", "content": content}]
    for call in calls:
        item = {"id": f"fc_{call['id']}", "call_id": call["id"], "name": call["name"]}
        item |= {"namespace": call["namespace"]} if call["namespace"] else {}
        if "input" in call:
            output.append(item | {"type": "custom_tool_call", "input": call["input"]})
        else:
            output.append(
                item | {"type": "function_call", "arguments": json.dumps(call["arguments"])}
            )
    output = [item | {"status": "completed"} for item in output]
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    usage["input_tokens_details"] = {"cached_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    head = {"id": f"resp_{read}", "object": "response", "created_at": 1, "model": model}
    whole = head | {"status": "completed", "output": output, "usage": usage}
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(output):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        blank = {"content": []} if "content" in item else {}
        events.append({"type": "response.output_item.added", "item": item | blank} | at)
        if blank:
            events.append({"type": "response.output_text.delta", "delta": text} | at)
        events.append({"type": "response.output_item.done", "item": item} | at)
    return whole, [*events, {"type": "response.completed", "response": whole}]


def gemini(_model, text, calls, read, written):
    parts = [{"text": text}]
    for call in calls:
        parts.append({"functionCall": {"name": call["name"], "args": call["arguments"]}})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": read, "candidatesTokenCount": written}
    whole = {
        "candidates": [candidate],
        "usageMetadata": usage | {"totalTokenCount": read + written},
    }
    return whole, [whole]


def anthropic(model, text, calls, read, written):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    content = [{"type": "text", "text": text}]
    for call in calls:
        use = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
        blocks.append((use, delta))
        content.append(use | {"input": call["arguments"]})
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    head = {"id": f"msg_{read}", "type": "message", "role": "assistant", "model": model}
    head["usage"] = {"input_tokens": read, "output_tokens": written}
    events = [{"type": "message_start", "message": head | {"content": []}}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": written}})
    return head | stop | {"content": content}, [*events, {"type": "message_stop"}]


DIALECTS = {
    "/chat/completions": chat,
    "/responses": responses,
    "enerateContent": gemini,
    "/messages": anthropic,
}
