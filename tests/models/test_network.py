"""Proxies, root certificates and long waits: the same for models, MCP and blocking requests."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
from contextlib import nullcontext, suppress

import pytest
from aiohttp import web

from gbench import network, retry
from gbench.collect import collect
from gbench.errors import BrokenRunError, GbenchError
from gbench.gateway.protocols import Http, Stdio
from gbench.gateway.session import connect
from gbench.models.throttle import Throttle
from gbench.score.verifier.database import DatabaseError
from gbench.study.params import load_study
from gbench_lab.live.cdata import QueryApi
from tests.stub.server import ANSWER, Stub, calls, refusal, text, turn_of
from tests.stub.studies import model, write_study

pytestmark = pytest.mark.anyio

HOST = "mill.test"  # resolved to loopback by the fixture below


@pytest.fixture(autouse=True)
def _plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("SSL_", "REQUESTS_CA")):
            monkeypatch.delenv(name)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A folder with a root, ca.pem, and a certificate that it has signed for HOST."""
    folder = tmp_path_factory.mktemp("authority")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"{new} -subj /CN=root -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        f"{new} -subj /CN={HOST} -keyout own.key -out own.txt -CA ca.pem -CAkey ca.key "
        f"-addext subjectAltName=DNS:{HOST} -addext basicConstraints=CA:FALSE",
        "rehash .",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
async def origins(authority):
    """The same server's address by scheme."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "own.txt", authority / "own.key")
    runner = web.AppRunner(Stub(chat=lambda request: {"content": ANSWER}).app)
    await runner.setup()
    for tls in None, context:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    ports = zip(("http", "https"), runner.addresses, strict=True)
    yield {scheme: f"{scheme}://{HOST}:{port}" for scheme, (_, port) in ports}
    await runner.cleanup()


@pytest.fixture
async def proxy():
    """A forward proxy. `seen` has the first line of each connection."""

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        server.seen.append(f"{method} {target}")
        port = int(target.split(":")[-1].split("/")[0])
        from_origin, to_origin = await asyncio.open_connection("127.0.0.1", port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            to_origin.write(head)
        await asyncio.gather(pipe(reader, to_origin), pipe(from_origin, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    server.seen, server.url = [], f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    yield server
    server.close()


@pytest.fixture(params=["model", "mcp", "blocking"])
def reach(request, cast):
    async def reach(url):
        if request.param == "model":
            assert (await cast(api_base=f"{url}/v1")().turn()).text == ANSWER
        elif request.param == "mcp":
            async with connect(Http(f"{url}/mcp", {})) as session:
                assert await session.list_tools()
        else:  # the verifier's client too
            assert await asyncio.to_thread(network.download, f"{url}/stats", 10_000)

    return reach


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("http_proxy", "http"), ("HTTPS_PROXY", "https"), ("ALL_PROXY", "https")],
)
async def test_a_proxy_is_used(reach, origins, proxy, authority, monkeypatch, variable, scheme):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority / "ca.pem"))
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    monkeypatch.setenv(variable, proxy.url)
    await reach(origins[scheme])
    assert proxy.seen and all(HOST in line for line in proxy.seen)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", HOST])
async def test_loopback_and_no_proxy_go_directly(reach, origins, proxy, monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "other.test, .test")
    await reach(origins["http"].replace(HOST, host))
    assert not proxy.seen


@pytest.mark.parametrize(
    ("variable", "name"),
    [("SSL_CERT_DIR", ""), ("REQUESTS_CA_BUNDLE", "ca.pem"), ("SSL_VERIFY", "ca.pem")],
)
async def test_a_root_is_trusted_once_named(reach, origins, authority, monkeypatch, variable, name):
    with pytest.raises((BrokenRunError, GbenchError), match=r"(?i)certificate"):
        await reach(origins["https"])
    monkeypatch.setenv(variable, str(authority / name))
    await reach(origins["https"])


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("SSL_CERT_FILE", "missing.pem", "SSL_CERT_FILE names missing.pem"),
        ("ALL_PROXY", "socks5://127.0.0.1:1", "SOCKS"),
        ("HTTP_PROXY", "gopher://127.0.0.1:1", "proxy variable"),
    ],
)
def test_a_variable_that_cannot_be_used_is_named(monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    with pytest.raises(GbenchError, match=said):
        network.download(f"http://{HOST}:1/data", 10)


async def test_a_server_that_gbench_starts_inherits_them(monkeypatch, tmp_path):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    script = "import os; open('seen', 'w').write(os.getenv('HTTPS_PROXY') + os.getenv('NO_PROXY'))"
    with pytest.raises(BrokenRunError):
        async with connect(Stdio(sys.executable, ["-c", script], {}, str(tmp_path))):
            pass
    assert (tmp_path / "seen").read_text() == "http://127.0.0.1:1localhost,127.0.0.1,::1"


async def test_a_long_wait_shows_its_cause_beside_the_bar(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(retry, "LONG_WAIT_S", 0)
    from_model, from_tool = [refusal(529)], [refusal(429)]

    def chat(request):
        own = {"content": ANSWER} if turn_of(request) else calls(("read_page", {}))
        return from_model.pop() if from_model else own

    with Stub(chat, lambda *call: from_tool.pop() if from_tool else text("a")) as stub:
        params = write_study(tmp_path, stub.url, models=[model(stub.url, "any")], concurrency=1)
        await collect(load_study(params), tmp_path / "out")
    bars = [line for line in capsys.readouterr().err.splitlines() if " runs |" in line]
    for cause in "HTTP 529 from openai", "HTTP 429 from 127.0.0.1":
        assert any(f"waiting: {cause}" in bar for bar in bars)
    assert "waiting" not in bars[-1]


@pytest.mark.parametrize(("most", "cause"), [(2, "HTTP 429 from xai"), (1, "`concurrency`")])
async def test_a_long_queue_shows_its_cause(most, cause, monkeypatch):
    monkeypatch.setattr(retry, "LONG_WAIT_S", 0)
    throttle, shown = Throttle(most, "xai"), asyncio.Queue()
    retry.show_waits(shown.put_nowait)

    async def enter():
        async with throttle.slot():
            pass

    async with throttle.slot():
        throttle.slow_down(sent_at=0)
        queued = asyncio.create_task(enter())
        assert cause in await shown.get()
    await queued
    assert shown.get_nowait() == ""


def moving(to):
    """A server that redirects /old/PATH to PATH at `to`."""

    @web.middleware
    async def move(request, handler):
        if request.path.startswith("/old/"):
            raise web.HTTPTemporaryRedirect(to + request.path.removeprefix("/old"))
        return await handler(request)

    stub = Stub(chat=lambda request: {"content": ANSWER})
    stub.app.middlewares.append(move)
    return stub


async def test_a_redirect_is_followed_and_takes_no_key_to_another_origin(reach, request):
    with moving("") as here:
        await reach(f"{here.url}/old")
    with Stub() as other, moving(other.url) as here:
        if "blocking" in request.node.name:
            await reach(f"{here.url}/old")  # a download has no key
        else:
            with pytest.raises(BrokenRunError, match=r"307|not followed"):
                await reach(f"{here.url}/old")
            assert not other.headers


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_verifier_follows_a_redirect_only_within_its_origin(elsewhere):
    logins = []

    async def query(request):
        logins.append(request.headers["Authorization"])
        return web.json_response({"results": [{"schema": [{"columnName": "n"}], "rows": [[1]]}]})

    other = Stub()
    other.app.router.add_post("/query", query)
    with other:
        here = moving(other.url if elsewhere else "")
        here.app.router.add_post("/query", query)
        with here, pytest.raises(DatabaseError, match="307") if elsewhere else nullcontext():
            QueryApi(f"{here.url}/old/query", ("ann", "token")).query("SELECT 1")
    assert len(logins) == (not elsewhere)
