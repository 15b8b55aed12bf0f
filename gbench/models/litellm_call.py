"""litellm, quiet and offline: it writes each request and reads each reply, and gbench sends them.

`complete` calls `litellm.acompletion` with two objects of gbench's own. The HTTP handler hands the
request to the caller. The logging object skips litellm's pricing and logging, which take longer
than all the rest of a call. Nothing in litellm is replaced.
"""

import asyncio
import json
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
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

# Takes a URL, headers, a body and whether a stream is expected. Gives the reply's body.
Post = Callable[[str, dict[str, str], bytes, bool], Awaitable[bytes]]
# litellm reaches these through OpenAI's SDK, and refuses any other client for them.
_THROUGH_AN_SDK = ("azure", "azure_text", "text-completion-openai")

litellm.suppress_debug_info = True
litellm.disable_token_counter = True  # or a stream without usage gets counts that look reported
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", r".* the `ReadOnly` qualifier")  # about litellm's own types


@dataclass
class _Call:
    post: Post
    error: Exception | None = None  # as `post` raised it, before litellm rewords it


_call: ContextVar[_Call] = ContextVar("call")


class _Handler(AsyncHTTPHandler):  # type: ignore[misc]
    async def post(self, url: str, data: Any = None, **request: Any) -> httpx.Response:
        call, streamed = _call.get(), bool(request.get("stream"))
        if call.error:  # litellm may try again with parts of the conversation left out
            raise call.error
        body = data or request.get("content") or json.dumps(request["json"])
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


@cache
def _client_for(model: str) -> _Handler | None:
    _, provider, *_ = litellm.get_llm_provider(model)
    return None if provider in _THROUGH_AN_SDK else _handler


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
    token = _call.set(call := _Call(post))
    try:
        reply = await litellm.acompletion(
            client=_client_for(request["model"]), litellm_logging_obj=log, max_retries=0, **request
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
