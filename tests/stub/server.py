"""An OpenAI-style provider and a plain MCP server on one loopback port. Neither is a real one.

    python -m tests.stub.server      prints its base URL, then serves

The model's name is its script: `t6-c2-l200` takes 6 turns, calls the first tool twice in each
turn but the last, and waits 200 ms before each reply. Tests set `chat`, `call` or `pages` instead.
"""

import asyncio
import inspect
import json
import re
import threading
import time
from collections import Counter

from aiohttp import web

PAGE = "".join(f"{n:05},Tern Harbour Mills,Gold,2026-08-01,{n * 37}\n" for n in range(200))[:8000]
ANSWER = "| Name |\n|---|\n| Tern Harbour Mills |"
READ_PAGE = {
    "name": "read_page",
    "description": "Read a page of rows.",
    "inputSchema": {"type": "object", "properties": {"page": {"type": "integer"}}},
}


def calls(*wanted):
    """A reply that calls tools, each given as (name, arguments)."""
    return {
        "tool_calls": [
            {
                # Of one width, since tokens are counted from a request's length.
                "id": f"call_{time.monotonic_ns() % 10**14:014}_{index}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
                },
            }
            for index, (name, arguments) in enumerate(wanted)
        ]
    }


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request["messages"])


def refusal(status, message="refused", code=None, headers=None):
    body = {"error": {"message": message, "type": code, "code": code}}
    return web.json_response(body, status=status, headers=headers)


def text(content, **more):
    return {"content": [{"type": "text", "text": content}], **more}


class Stub:
    """`chat` and `call` may be plain or async, and may return an aiohttp response as it is."""

    def __init__(self, chat=None, call=None, pages=None, instructions="", keep_requests=True):
        self.chat = chat or self._scripted
        self.call = call or (lambda name, arguments: text(PAGE))
        self.pages = pages or [[READ_PAGE]]
        self.instructions = instructions
        self.requests = [] if keep_requests else None
        self.headers = {}  # the last seen, by path
        self.counts = Counter()
        self._in_flight = 0
        self._first = self._last = None
        self.app = web.Application(client_max_size=2**28)
        self.app.router.add_post("/{prefix:.*}chat/completions", self._complete)
        self.app.router.add_post("/mcp{rest:.*}", self._mcp)
        self.app.router.add_get("/stats", self._stats)

    async def _scripted(self, request):
        turns, width, wait = map(int, re.search(r"t(\d+)-c(\d+)-l(\d+)", request["model"]).groups())
        await asyncio.sleep(wait / 1000)
        turn = turn_of(request)
        if turn >= turns - 1:
            return {"content": ANSWER}
        tool = request["tools"][0]["function"]["name"]
        return calls(*[(tool, {"page": turn * width + n}) for n in range(width)])

    async def _complete(self, http):
        body = await http.read()
        request = json.loads(body)
        self.headers[http.path] = http.headers
        if self.requests is not None:
            self.requests.append(request)
        self._first = self._first or time.perf_counter()
        self._in_flight += 1
        self.counts["model_calls"] += 1
        self.counts["peak"] = max(self.counts["peak"], self._in_flight)
        try:
            reply = await _result(self.chat(request))
        finally:
            self._in_flight -= 1
            self._last = time.perf_counter()
        if isinstance(reply, web.StreamResponse):
            return reply
        message = {"role": "assistant", "content": None} | reply
        self.counts["answers"] += "tool_calls" not in message
        usage = message.pop("usage", {"prompt_tokens": len(body) // 4, "completion_tokens": 40})
        if usage:
            usage = {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]} | usage
        finish = message.pop("finish_reason", "tool_calls" if "tool_calls" in message else "stop")
        shared = {
            "id": f"stub-{self.counts['model_calls']}",
            "model": request["model"],
            "created": 1,
        }
        if request.get("stream"):
            return _stream(shared, message, finish, usage)
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        counted = {"usage": usage} if usage else {}
        return web.json_response(
            shared | {"object": "chat.completion", "choices": choices} | counted
        )

    def list_tools(self, cursor):
        page = int(cursor or 0)
        more = {"nextCursor": str(page + 1)} if page + 1 < len(self.pages) else {}
        return {"tools": self.pages[page]} | more

    async def _mcp(self, http):
        message = await http.json()
        self.headers[http.path] = http.headers
        if "id" not in message:
            return web.Response(status=202)
        method, params = message["method"], message.get("params") or {}
        self.counts[method] += 1
        if method == "initialize":
            result = {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "stub", "version": "0"},
                "instructions": self.instructions,
            }
        elif method == "tools/list":
            result = self.list_tools(params.get("cursor"))
        elif method == "tools/call":
            result = await _result(self.call(params["name"], params.get("arguments", {})))
        else:
            result = {"error": {"code": -32601, "message": f"no method {method}"}}
        if isinstance(result, web.StreamResponse):
            return result
        outcome = result if "error" in result else {"result": result}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"]} | outcome)

    async def _stats(self, http):
        """The counts since the last look, and the seconds from first request to last reply."""
        stats = dict(self.counts, busy_s=(self._last or 0) - (self._first or 0))
        self.counts, self._first, self._last = Counter(), None, None
        return web.json_response(stats)

    async def _start(self):
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        waiting = asyncio.all_tasks() - {asyncio.current_task()}
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)

    def __enter__(self):
        """Serve from a thread, so that sync and async tests and subprocesses can all call it."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *raised):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _result(value):
    return await value if inspect.isawaitable(value) else value


def _stream(shared, message, finish, usage):
    if "tool_calls" in message:
        message["tool_calls"] = [c | {"index": n} for n, c in enumerate(message["tool_calls"])]
    events = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        *([{"choices": [], "usage": usage}] if usage else []),
    ]
    lines = [json.dumps(shared | {"object": "chat.completion.chunk"} | event) for event in events]
    body = "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])
    return web.Response(text=body, content_type="text/event-stream")


if __name__ == "__main__":
    with Stub(keep_requests=False) as stub:
        print(stub.url, flush=True)
        threading.Event().wait()
