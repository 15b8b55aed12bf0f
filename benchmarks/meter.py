"""The milliseconds that each meter adds to a call, until the reply's last byte.

The same request goes to a stand-in directly and through the meter, in turn. `median` and `least`
are the differences of the medians and of the fastest calls; the second suffers less on a busy
machine. `CPU` is all of gbench's, with the reading of a model's reply, which follows that byte.
"""

import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from aiohttp import web

from gbench.agents.outside.mcp_meter import McpMeter
from gbench.agents.outside.provider_meter import ProviderMeter
from gbench.agents.outside.watch import Watch
from gbench.agents.toolbox import Toolbox
from gbench.gateway.protocols import Http
from gbench.gateway.serving import serve
from gbench.gateway.session import connect
from gbench.models import Models
from gbench.records import Limits, Usage
from gbench.results.ledger import Budget
from gbench.study.params import Study

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.models import dialects
from tests.stub.server import PAGE, Stub, text

TARGET_MS, CALLS = 5, 60
LIMITS = Limits(turns=10 * CALLS)
TOOL = {"name": "read_page", "description": "Read a page of rows."}
KEY = "sk-Zq81mVb27TxL40pWn53KdY69"  # each reply is searched for it


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._budget, self._call = Budget(1, folder), ""

    async def permit(self, worst: Usage | None = None, lane: int = 0) -> None:
        assert worst
        self._call = self._budget.reserve("model", 0, worst)

    async def charge(self, usage: Usage | None, lane: int = 0) -> None:
        assert usage
        self._budget.settle(self._call, "model", 0, usage)


def request(dialect: str, prompt: str, stream: bool) -> tuple[str, str, dict[str, Any]]:
    """The provider, the path and the body."""
    messages, head = [{"role": "user", "content": prompt}], {"model": "local", "stream": stream}
    if dialect == "Chat":
        more = {"tools": [{"type": "function", "function": TOOL}], "messages": messages}
        return (
            "openai",
            "chat/completions",
            head | more | {"stream_options": {"include_usage": True}},
        )
    if dialect == "Responses":
        return (
            "openai",
            "responses",
            head | {"tools": [{"type": "function"} | TOOL], "input": messages},
        )
    if dialect == "Anthropic":
        return "anthropic", "messages", head | {"tools": [TOOL], "messages": messages}
    path = f"models/local:{'streamGenerateContent?alt=sse' if stream else 'generateContent'}"
    contents = [{"role": "user", "parts": [{"text": prompt}]}]
    return "gemini", path, {"tools": [{"functionDeclarations": [TOOL]}], "contents": contents}


def stand_in(address: Any) -> None:
    """A provider that has its reply ready, and an MCP server whose results have a given size."""
    replies: dict[str, Any] = {}

    async def answer(http: web.Request) -> web.StreamResponse:
        body = await http.read()
        if (reply := replies.get(key := f"{http.path}{len(body)}")) is None:
            reply = replies[key] = dialects.answer(http.path, json.loads(body), False)
        if isinstance(reply, dict):
            return web.json_response(reply)
        await (stream := web.StreamResponse()).prepare(http)
        for event in reply:
            await stream.write(
                f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            )
        return stream

    stub = Stub(call=lambda _, given: text((PAGE * 20)[: given["page"]]))
    stub.app = web.Application(client_max_size=2**28)
    stub.app.router.add_post("/mcp", stub._mcp)
    stub.app.router.add_post("/v1/{path:.*}", answer)
    with stub:
        address.send(stub.url)
        address.recv()


def seconds(url: str, body: bytes, headers: dict[str, str]) -> float:
    """Of one call, from a process of its own, as a program's is."""
    _, _, host, path = url.split("/", 3)
    connection, began = _connection(host), time.perf_counter()
    connection.request("POST", f"/{path}", body, headers | {"content-type": "application/json"})
    reply = connection.getresponse()
    content, took = reply.read(), time.perf_counter() - began
    assert (reply.status, b'"error"' in content) == (200, False), content
    return took


@cache
def _connection(host: str) -> HTTPConnection:
    return HTTPConnection(host)


async def compare(
    name: str, direct: tuple[Any, ...], metered: tuple[Any, ...], watch: Watch
) -> None:
    call = partial(asyncio.get_running_loop().run_in_executor, CLIENT, seconds)
    plain, through, cpu = [], [], []
    for _ in range(CALLS):
        plain.append(await call(*direct))
        began = time.thread_time()
        through.append(await call(*metered))
        await asyncio.gather(*watch.working)
        cpu.append(time.thread_time() - began)
        assert not watch.ended.done(), watch.ended.result()
    figures = median(through) - median(plain), min(through) - min(plain), median(cpu)
    print(f"{name:30}{TARGET_MS:8}", *(f"{1000 * each:7.1f}" for each in figures))


async def provider_meter(url: str, folder: Path, dialect: str, size: int, stream: bool) -> None:
    provider, path, body = request(dialect, (PAGE * 200)[:size], stream)
    spec = {"id": f"{provider}/local", "api_base": f"{url}/v1", "api_key": KEY}
    given = {
        "models": [spec | {"price": {"input": 1, "output": 5}}],
        "conditions": {"a": {"url": url}},
    }
    models, watch, sent = Models(Study.model_validate(given)), Watch(), json.dumps(body).encode()
    model = models.get(spec["id"], "default").configured
    assert model
    meter = ProviderMeter(model, LIMITS, Ledger(folder), watch)
    async with serve(meter) as base:
        name = f"{dialect}, {size // 1000} kB{', streamed' * stream}"
        metered = f"{base}/v1/{path}", sent, {"x-api-key": meter.key}
        await compare(name, (f"{url}/v1/{path}", sent, {}), metered, watch)
    await models.aclose()


async def mcp_meter(url: str, size: int) -> None:
    """With gbench's own session to the server, which a program would not otherwise pass."""
    version, watch = "2026-07-28", Watch()
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "read_page", "arguments": {"page": size}, "_meta": meta}
    sent = json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    ).encode()
    headers = {"accept": "application/json", "mcp-protocol-version": version}
    headers |= {"mcp-method": "tools/call", "mcp-name": "read_page"}
    async with connect(Http(f"{url}/mcp"), LIMITS) as session:
        meter = McpMeter(await Toolbox.open(session, LIMITS), "", False, watch)
        async with meter.serve() as own:
            name = f"MCP, a result of {size // 1000} kB"
            await compare(name, (f"{url}/mcp", sent, headers), (own, sent, headers), watch)


async def main(url: str, folder: Path) -> None:
    print(f"{'':30}{'target':>8}{'median':>8}{'least':>8}{'CPU':>8}")
    for case in product(
        ("Chat", "Responses", "Anthropic", "Gemini"), (2_000, 500_000), (False, True)
    ):
        await provider_meter(url, folder, *case)
    for size in 2_000, 100_000:
        await mcp_meter(url, size)


if __name__ == "__main__":
    ours, its = multiprocessing.Pipe()
    multiprocessing.Process(target=stand_in, args=[its], daemon=True).start()
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as CLIENT, tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(ours.recv(), Path(scratch)))
