"""Real open-source gateways, started on loopback in front of the lab's three servers."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from secrets import token_urlsafe

from gbench.errors import GbenchError
from gbench.gateway import session as gateway
from gbench.gateway.changes import compare
from gbench.gateway.install import bare_environment, environment
from gbench.gateway.protocols import Http
from gbench.gateway.serving import serve_http
from gbench.study import secrets
from gbench_lab import context
from gbench_lab.backend import Backend, Store
from gbench_lab.gateways import process
from gbench_lab.gateways.recipes import RECIPES, Setup
from gbench_lab.gateways.shared import SharedEndpoint
from gbench_lab.servers.passthrough import TOOLS, system_server


@asynccontextmanager
async def open_gateway(name: str, backend: Backend) -> AsyncIterator[SharedEndpoint]:
    if name not in RECIPES:
        raise GbenchError(f"there is no gateway '{name}'; use {', '.join(RECIPES)}, or a `url:`")
    recipe, store = RECIPES[name], Store(backend, shared=True)
    programs = await asyncio.to_thread(environment, recipe.requirement, recipe.python)
    async with AsyncExitStack() as stack:
        # The servers take no key, so their paths are secret: only the gateway can reach them.
        path = f"/{secrets.remember(token_urlsafe(16))}/mcp"
        upstreams: dict[str, str] = {
            alias: await stack.enter_async_context(serve_http(system_server(alias, store), 0, path))
            for alias in TOOLS
        }
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gbench-")))
        key = secrets.remember(f"sk-{token_urlsafe(32)}")
        text = context.context_text(backend.reference_date)
        setup = Setup(programs, folder, process.free_port(), key, upstreams, text)
        command, env = recipe.launch(setup)
        env |= bare_environment(folder)
        await stack.enter_async_context(process.running(name, command, env, folder, setup.port))
        token = secrets.remember(await recipe.finish(setup, env))
        target = Http(setup.origin + recipe.path, {"Authorization": f"Bearer {token}"})
        yield SharedEndpoint(target, store, await _findings(target, backend))


async def _findings(target: Http, backend: Backend) -> list[str]:
    async with gateway.connect(target) as session:
        return compare(
            session.instructions,
            await session.list_tools(),
            {alias: context.server_instructions(alias, backend.reference_date) for alias in TOOLS},
            {f"{alias}-{t.name}": t.listing for alias, tools in TOOLS.items() for t in tools},
        )
