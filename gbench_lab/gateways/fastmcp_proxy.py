"""FastMCP's proxy with its tool search. Runs in FastMCP's environment, never in gbench's."""

import json
import os
import ssl
from pathlib import Path

from fastmcp import FastMCP
from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.server import create_proxy
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.server.transforms.search import BM25SearchTransform

settings = json.loads(Path("settings.json").read_bytes())
proxy = FastMCP(
    "gateway",
    instructions=settings["context"],
    auth=StaticTokenVerifier({os.environ["GATEWAY_KEY"]: {"client_id": "gbench", "scopes": []}}),
    transforms=[BM25SearchTransform()],
)
# Otherwise each call loads the root certificates anew, and a burst of calls times out behind that.
tls = ssl.create_default_context()
for alias, url in settings["upstreams"].items():
    proxy.mount(create_proxy(StreamableHttpTransport(url, verify=tls)), namespace=alias)
proxy.run("http", host="127.0.0.1", port=settings["port"], show_banner=False, log_level="warning")
