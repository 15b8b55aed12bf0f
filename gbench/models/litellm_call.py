"""litellm, quiet and offline: it writes each request and reads each reply, and gbench sends them.

`complete` calls `litellm.acompletion` with two objects of gbench's own. The HTTP handler hands the
request to the caller. The logging object skips litellm's pricing and logging, which take longer
than all the rest of a call. Nothing in litellm is replaced.
"""

import asyncio
import logging
import os
import warnings
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import httpx

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # or it reads a .env of its own choosing

import litellm as litellm
from litellm.litellm_core_utils.core_helpers import map_finish_reason as map_finish_reason
from litellm.llms.azure import common_utils as azure
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

# Takes a URL, headers, a body and whether a stream is expected. Gives the reply's body.
Post = Callable[[str, dict[str, str], bytes | dict[str, Any], bool], Awaitable[bytes]]
# These old completion APIs go through OpenAI's SDK, and litellm refuses any other client.
_THROUGH_AN_SDK = ("azure_text", "text-completion-openai")

litellm.suppress_debug_info = True
litellm.disable_token_counter = True  # or a stream without usage gets counts that look reported
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", r".* the `ReadOnly` qualifier")  # about litellm's own types


@dataclass
class _Call:
    post: Post
    streamed: bool
    error: Exception | None = None  # as `post` raised it, before litellm rewords it


_call: ContextVar[_Call] = ContextVar("call")


class _Handler(AsyncHTTPHandler):  # type: ignore[misc]
    async def post(self, url: str, data: Any = None, **request: Any) -> httpx.Response:
        call, streamed = _call.get(), bool(request.get("stream"))
        if call.error:  # litellm may try again with parts of the conversation left out
            raise call.error
        body = data or request.get("content") or request["json"]
        body = body.encode() if isinstance(body, str) else body
        try:
            content = await call.post(str(url), dict(request["headers"]), body, streamed)
        except Exception as error:
            call.error = error
            raise
        kind = {"content-type": "text/event-stream" if streamed else "application/json"}
        return httpx.Response(
            200, headers=kind, content=content, request=httpx.Request("POST", url)
        )


class _NoLogging(litellm.Logging):  # type: ignore[misc]
    """If litellm renames one of these methods, calls get slower and no result changes."""

    def _skip(self, *args: Any, **kwargs: Any) -> None:
        return None

    pre_call = post_call = response_cost_calculator = failure_handler = _skip
    claim_async_success_log = claim_stream_success = _skip


class _KeepHandler(litellm.CustomLogger):  # type: ignore[misc]
    """litellm drops `client` when it turns a chat request into one for OpenAI's Responses API."""

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> Any:
        ours = isinstance(kwargs.get("litellm_logging_obj"), _NoLogging)
        return kwargs | {"client": _handler} if ours and call_type == "aresponses" else None


_handler = _Handler()
litellm.callbacks.append(_KeepHandler())


async def _from_sdk(request: httpx.Request) -> httpx.Response:
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    streamed = _call.get().streamed
    return await _handler.post(str(request.url), request.content, headers=headers, stream=streamed)


_sdk_http = httpx.AsyncClient(transport=httpx.MockTransport(_from_sdk))


@cache
def _provider_of(model: str) -> str:
    return str(litellm.get_llm_provider(model)[1])


def _client_for(request: dict[str, Any]) -> Any:
    if (provider := _provider_of(request["model"])) != "azure":
        return None if provider in _THROUGH_AN_SDK else _handler
    # Here litellm takes only OpenAI's SDK. It makes one that signs in, and a copy sends by gbench.
    env = os.environ.get
    base = request.get("api_base") or env("AZURE_API_BASE")
    sdk = azure.BaseAzureLLM().get_azure_openai_client(
        api_key=request["api_key"] or env("AZURE_OPENAI_API_KEY") or env("AZURE_API_KEY"),
        api_base=base,
        api_version=azure.default_azure_api_version(base, env("AZURE_API_VERSION")),
        litellm_params={"azure_ad_token": None if request["api_key"] else env("AZURE_AD_TOKEN")},
        _is_async=True,
    )
    return sdk.copy(http_client=_sdk_http, max_retries=0)


async def complete(post: Post, **request: Any) -> Any:
    """`litellm.acompletion(**request)` in one piece, sent by `post`, whose errors are unchanged."""
    log = _NoLogging(
        model=request["model"],
        messages=[],
        stream=request.get("stream", False),
        call_type="acompletion",
        start_time=datetime.now(),
        litellm_call_id="",
        function_id="",
    )
    # litellm reads this at each call. Without it, openai/ models go through OpenAI's SDK.
    os.environ.setdefault("EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER", "True")
    token = _call.set(call := _Call(post, bool(request.get("stream"))))
    try:
        reply = await litellm.acompletion(
            client=_client_for(request), litellm_logging_obj=log, max_retries=0, **request
        )
        return reply if isinstance(reply, litellm.ModelResponse) else await _joined(reply)
    except Exception:
        if call.error:
            raise call.error from None
        raise
    finally:
        _call.reset(token)


async def _joined(stream: Any) -> Any:
    chunks = []
    async for chunk in stream:
        chunks.append(chunk)
        await asyncio.sleep(0)  # a stream that is already in memory must not hold up other runs
    return litellm.stream_chunk_builder(chunks)
