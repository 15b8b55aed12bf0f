"""Stdio servers that print more than messages or outstay gbench, and the older SSE transport."""

import asyncio
import json
import signal
import subprocess
import sys

import psutil
import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench.errors import BrokenRunError
from gbench.gateway import supervisor
from gbench.gateway.protocols import Http, Stdio
from gbench.gateway.session import connect, flatten
from tests.stub import mill_server
from tests.stub.server import Stub

pytestmark = pytest.mark.anyio
NOISY = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    print("received", line, end="")
    about = {"protocolVersion": "2025-06-18", "capabilities": {}}
    result = about | {"serverInfo": {"name": "noisy", "version": "1"}}
    result |= {"content": [{"type": "text", "text": "é" * 200_000}]}
    if "id" in asked:
        reply = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        print(sys.argv[1].replace("REPLY", reply.replace("\\\\u00e9", "é")), end="", flush=True)
"""


@pytest.mark.parametrize("output", ["Loading {50%}...REPLY\n", "REPLY", '{"level": 1}REPLY done'])
async def test_a_reply_is_found_whatever_shares_its_line(output):
    async with asyncio.timeout(60), connect(Stdio(sys.executable, ["-c", NOISY, output])) as server:
        assert flatten(await server.call("any", {})) == "é" * 200_000


@settings(derandomize=True)
@given(noise=st.text(), data=st.text(), cut=st.integers(1, 80))
def test_only_whole_messages_are_passed_on(noise, data, cut):
    inner = {"jsonrpc": "2.0", "id": 1, "result": {}}
    result = {"log": inner, "quoted": json.dumps(inner), "data": data}
    message = json.dumps({"result": result, "jsonrpc": "2.0", "id": 2})
    assert supervisor.split(noise + message + message + noise) == ([message] * 2, noise)
    assert supervisor.split(noise + message[:-cut])[0] == []


OWNER = """
import asyncio, sys
from gbench.gateway.protocols import Stdio
from gbench.gateway.session import connect

async def main():
    async with connect(Stdio(sys.executable, [sys.argv[1], "stdio"])) as session:
        await session.call("get_busy", {"note": sys.argv[2]})

asyncio.run(main())
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_a_busy_server_and_its_children_end_with_gbench(tmp_path, how):
    (note := tmp_path / "pids").touch()
    with subprocess.Popen([sys.executable, "-c", OWNER, mill_server.__file__, note]) as owner:
        async with asyncio.timeout(60):
            while not note.read_text():
                await asyncio.sleep(0.05)
            started = psutil.Process(owner.pid).children(recursive=True)
            owner.send_signal(how)
            while not all(map(has_ended, started)):
                await asyncio.sleep(0.05)
    assert len(started) == 4  # with the supervisor


async def test_a_refused_message_on_the_older_transport_ends_the_call():
    stub, outbox = Stub(), asyncio.Queue()

    @web.middleware
    async def older(request, handler):
        if request.method == "GET":
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await stream.prepare(request)
            await stream.write(b"event: endpoint\ndata: /mcp\n\n")
            while True:
                await stream.write(b"data: %s\n\n" % await outbox.get())
        if (reply := await handler(request)).status != 200:
            return reply
        outbox.put_nowait(reply.body)
        return web.Response(status=202)

    replies = [{"error": {"code": -32602, "message": "No page"}}, web.Response(status=502)]
    stub.call = lambda *_: replies.pop(0)
    stub.app.middlewares.append(older)
    with stub:
        async with asyncio.timeout(60), connect(Http(f"{stub.url}/sse")) as session:
            assert flatten(await session.call("read_page", {})) == "No page"
            with pytest.raises(BrokenRunError, match="read_page failed: HTTP 502"):
                await session.call("read_page", {})


async def test_a_wrong_address_is_refused_on_both_transports(serve):
    with pytest.raises(BrokenRunError, match=r"HTTP 404 .* older SSE transport: HTTP 404"):
        async with connect(Http(f"{serve().url}/elsewhere")):
            pass
