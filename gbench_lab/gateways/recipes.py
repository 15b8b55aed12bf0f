"""For each open-source gateway: what to install, and how to configure it for three servers."""

import asyncio
import json
import subprocess
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from gbench import network
from gbench.errors import GbenchError
from gbench.gateway.layers.through.savers import FASTMCP
from gbench.gateway.serving import LOOPBACK
from gbench.study.secrets import redact

# A busy gateway reports its own timeouts as tool errors, and the model would get the blame.
TIMEOUT_S = "1800"


@dataclass(frozen=True)
class Setup:
    """Where a gateway is installed and will listen, and what it is to serve."""

    bin: Path  # of the gateway's own environment
    folder: Path  # private, and removed afterwards
    port: int
    key: str  # random
    upstreams: dict[str, str]  # each server's URL, by alias
    context: str

    @property
    def origin(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def listen(self) -> list[str]:
        return ["--host", LOOPBACK, "--port", str(self.port)]


Launch = tuple[list[str], dict[str, str]]  # the command, and its environment variables


async def _key_as_is(setup: Setup, _: dict[str, str]) -> str:
    return setup.key


@dataclass(frozen=True)
class Recipe:
    requirement: str
    python: str
    path: str  # of its MCP endpoint
    launch: Callable[[Setup], Launch]
    # Once it listens: finishes the set-up, and gives the bearer token.
    finish: Callable[[Setup, dict[str, str]], Awaitable[str]] = _key_as_is


def _litellm(setup: Setup) -> Launch:
    """LiteLLM passes on the servers' instructions, which hold the context."""
    servers = {alias: {"url": url, "transport": "http"} for alias, url in setup.upstreams.items()}
    (setup.folder / "config.yaml").write_text(
        json.dumps({"model_list": [], "mcp_servers": servers})
    )
    env = {
        "LITELLM_MASTER_KEY": setup.key,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_MODE": "PRODUCTION",  # otherwise it loads any .env above its own files
        "LITELLM_MCP_CLIENT_TIMEOUT": TIMEOUT_S,
        "LITELLM_MCP_TOOL_LISTING_TIMEOUT": TIMEOUT_S,
        "LITELLM_MCP_METADATA_TIMEOUT": TIMEOUT_S,
    }
    return [str(setup.bin / "litellm"), "--config", "config.yaml", *setup.listen], env


_ADMIN = "admin@example.com"


def _contextforge(setup: Setup) -> Launch:
    """ContextForge has no place for instructions, so the context is lost."""
    secrets = ("JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET", "BASIC_AUTH_PASSWORD")
    passwords = ("PLATFORM_ADMIN_PASSWORD", "DEFAULT_USER_PASSWORD")
    env = dict.fromkeys(secrets + passwords, setup.key) | {
        "PLATFORM_ADMIN_EMAIL": _ADMIN,
        "DATABASE_URL": f"sqlite:///{setup.folder / 'gateway.db'}",
        "SSRF_ALLOW_LOCALHOST": "true",  # where the three servers are
        "RATE_LIMITING_ENABLED": "false",  # a study makes more than its 100 requests a minute
        "TOOL_TIMEOUT": TIMEOUT_S,
        "HTTPX_CONNECT_TIMEOUT": "60",  # the most that it takes
        "HTTPX_POOL_TIMEOUT": "120",
        "HTTPX_READ_TIMEOUT": "600",
    }
    return [str(setup.bin / "python"), "-m", "uvicorn", "mcpgateway.main:app", *setup.listen], env


async def _register_with_contextforge(setup: Setup, env: dict[str, str]) -> str:
    mint = [str(setup.bin / "python"), "-m", "mcpgateway.utils.create_jwt_token", "--admin"]
    minted = await asyncio.to_thread(
        subprocess.run,
        [*mint, "--username", _ADMIN, "--exp", str(30 * 24 * 60)],
        env=env,
        cwd=setup.folder,
        capture_output=True,
        text=True,
    )
    if minted.returncode:
        raise GbenchError(f"contextforge made no token: {redact(minted.stderr.strip())[-200:]}")
    token = minted.stdout.split()[-1]
    signed = {"Authorization": f"Bearer {token}"}
    async with network.AsyncClient(headers=signed, timeout=120, trust_env=False) as http:
        for alias, url in setup.upstreams.items():
            server = {"name": alias, "url": url, "transport": "STREAMABLEHTTP"}
            reply = await http.post(f"{setup.origin}/gateways", json=server)
            if reply.is_error:
                raise GbenchError(f"contextforge refused {alias}: {redact(reply.text)[:200]}")
    return token


def _fastmcp(setup: Setup) -> Launch:
    """FastMCP drops the servers' instructions, so the context is given as its own."""
    settings = {"port": setup.port, "upstreams": setup.upstreams, "context": setup.context}
    (setup.folder / "settings.json").write_text(json.dumps(settings))
    script = Path(__file__).with_name("fastmcp_proxy.py")
    env = {"GATEWAY_KEY": setup.key, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    return [str(setup.bin / "python"), "-P", str(script)], env


RECIPES = {
    "litellm": Recipe("litellm[proxy]==1.108.22", ">=3.11,<3.14", "/mcp/", _litellm),
    "contextforge": Recipe(
        "mcp-contextforge-gateway==1.1.0",
        ">=3.12,<3.14",
        "/mcp/",
        _contextforge,
        _register_with_contextforge,
    ),
    "fastmcp": Recipe(FASTMCP, ">=3.11", "/mcp", _fastmcp),
}
