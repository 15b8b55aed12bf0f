"""`gbench serve`, as a separate process."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcp.server import Server

from gbench.errors import GbenchError
from gbench.gateway import session as gateway
from gbench.gateway.protocols import Http, Stdio
from gbench.gateway.serving import serve_http

pytestmark = pytest.mark.anyio

GBENCH = str(Path(sys.executable).with_name("gbench"))


async def test_serves_on_loopback_until_interrupted():
    command = [GBENCH, "serve", "passthrough", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as served:
        try:
            url = served.stdout.readline().split()[-1]
            process = psutil.Process(served.pid)
            assert {c.laddr.ip for c in process.net_connections()} == {"127.0.0.1"}
            workers = process.children()
            async with gateway.connect(Http(url)) as session:
                assert "Account health score rules" in session.instructions
                result = await session.call(
                    "crm-run_query", {"query": "SELECT COUNT() FROM Account"}
                )
                assert '"totalSize":1200' in gateway.flatten(result)
        finally:
            served.send_signal(signal.SIGINT)
        assert "Traceback" not in served.communicate()[1]
    assert served.returncode == 0
    assert workers
    assert not any(worker.is_running() for worker in workers)


async def test_serves_a_write_tasks_tools_over_stdio():
    async with gateway.connect(
        Stdio(GBENCH, ["serve", "raw", "--task", "a1", "--stdio"])
    ) as session:
        insert = {"query": "INSERT INTO REVIEW_QUEUE (REASON) VALUES ('x')"}
        assert gateway.flatten(await session.call("execute_insert", insert)) == "rows_affected\n1"


async def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(GbenchError, match=f"cannot listen on port {port}"):
            async with serve_http(Server("empty"), port):
                pass
