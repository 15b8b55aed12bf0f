"""Stand-ins that speak each provider's dialect, and refuse what the provider would refuse.

Each calls the first tool, with signed reasoning, and then answers. Every reply has 100 uncached
input tokens, 900 from the cache and 50 of output, of which 30 are reasoning.
"""

import json
import re

from aiohttp import web

SIGNATURE = "c2lnbmVkIGJ5IHRoZSBwcm92aWRlcg=="
THOUGHT, ANSWER, ARGUMENTS = "I should look.", "There is one mill.", '{"page": 12}'


def require(condition, message):
    if not condition:
        body = json.dumps({"error": {"type": "invalid_request_error", "message": message}})
        raise web.HTTPBadRequest(text=body, content_type="application/json")


def first_tool(tools):
    for tool in tools:
        require(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool["name"], re.ASCII), "illegal tool name")
    return tools[0]["name"]


def pieces(text):
    return re.findall(".{1,3}", text)


def claudes_first_reply(name, thinks):
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
    hidden = {"type": "redacted_thinking", "data": "b3BhcXVl"}
    call = {"type": "tool_use", "id": "toolu_01", "name": name, "input": json.loads(ARGUMENTS)}
    return [thinking, hidden] * thinks + [call]


def anthropic(body, cut):
    name, thinks = first_tool(body["tools"]), "thinking" in body
    require(not (thinks and "temperature" in body), "`temperature` may only be 1 when thinking")
    marks = json.dumps(body).count("cache_control")
    require(marks <= 4, "at most 4 blocks may have cache_control")
    first = claudes_first_reply(name, thinks)
    if len(body["messages"]) == 1:
        content, stop = first, "max_tokens" if cut else "tool_use"
    else:
        own, results = (message["content"] for message in body["messages"][1:])
        require(own[:-1] == first[:-1], "thinking blocks cannot be modified")
        require(results[-1]["tool_use_id"] == own[-1]["id"], "a tool_use has no tool_result")
        content, stop = [{"type": "text", "text": ANSWER}], "end_turn"
    usage = {"input_tokens": 1000, "output_tokens": 50}
    if marks:
        usage |= {"input_tokens": 60, "cache_creation_input_tokens": 40}
        usage |= {"cache_read_input_tokens": 900}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    if not body.get("stream"):
        return message | {"content": content, "stop_reason": stop, "usage": usage}
    opening = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": opening},
        {"type": "ping"},
        *(event | {"index": n} for n, b in enumerate(content) for event in _block_events(b, cut)),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]


def _block_events(block, cut):
    empty, deltas = {}, []
    if block["type"] == "tool_use":
        written = pieces(ARGUMENTS[:-2] if cut else ARGUMENTS)
        empty = {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in ["", *written]]
    elif (kind := block["type"]) in ("text", "thinking"):
        empty = {kind: ""} | ({"signature": ""} if kind == "thinking" else {})
        deltas = [{"type": f"{kind}_delta", kind: p} for p in pieces(block[kind])]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return [
        {"type": "content_block_start", "content_block": block | empty},
        *({"type": "content_block_delta", "delta": delta} for delta in deltas),
        {"type": "content_block_stop"},
    ]


def gemini(body, cut, stream):
    (tools,) = body["tools"]
    name = first_tool(tools.get("function_declarations") or tools["functionDeclarations"])
    if len(body["contents"]) == 1:
        call = {"name": name, "args": json.loads(ARGUMENTS)}
        parts = [{"text": THOUGHT, "thought": True}]
        parts += [{"functionCall": call, "thoughtSignature": SIGNATURE}]
    else:
        calls = [
            p for p in body["contents"][1]["parts"] if {"function_call", "functionCall"} & {*p}
        ]
        require(calls[0].get("thoughtSignature") == SIGNATURE, "missing a thought_signature")
        require(len(body["contents"][2]["parts"]) == len(calls), "a call has no response")
        parts = [{"text": ANSWER}]
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "totalTokenCount": 1050}
    usage |= {"candidatesTokenCount": 20, "thoughtsTokenCount": 30}

    def reply(parts, **more):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | more
        return {"candidates": [candidate], "usageMetadata": usage}

    finish = "MAX_TOKENS" if cut else "STOP"
    if stream:
        return [*(reply([part]) for part in parts), reply([{"text": ""}], finishReason=finish)]
    return reply(parts, finishReason=finish)


def responses(body, cut):
    name = first_tool(body["tools"])
    require("temperature" not in body, "Unsupported parameter: 'temperature'")
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    if "reasoning.encrypted_content" in body.get("include", []):
        thought["encrypted_content"] = SIGNATURE
    items = {item.get("type"): item for item in body["input"]}
    if "function_call" not in items:
        call = {"type": "function_call", "id": "fc_1", "call_id": "call_Fq7x", "name": name}
        output = [thought, call | {"arguments": ARGUMENTS[:-2] if cut else ARGUMENTS}]
    else:
        sent_back = items.get("reasoning", {}).get("encrypted_content")
        require(sent_back == SIGNATURE, "a function_call came without its reasoning item")
        require(items["function_call_output"]["call_id"] == "call_Fq7x", "No tool output found")
        text = {"type": "output_text", "text": ANSWER, "annotations": []}
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}]
    status = "incomplete" if cut else "completed"
    output[-1]["status"] = status
    usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}}
    usage |= {"output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 30}}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    whole = head | {"status": status, "output": output, "usage": usage | {"total_tokens": 1050}}
    whole["incomplete_details"] = {"reason": "max_output_tokens"} if cut else None
    if not body.get("stream"):
        return whole
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(output):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        kind = "function_call_arguments" if "arguments" in item else "output_text"
        text = item.get("arguments", ANSWER if "content" in item else "")
        blank = {key: type(item[key])() for key in ("arguments", "content") if key in item}
        events.append({"type": "response.output_item.added", "item": item | blank} | at)
        events += [{"type": f"response.{kind}.delta", "delta": p} | at for p in pieces(text)]
        events.append({"type": "response.output_item.done", "item": item} | at)
    return [*events, {"type": f"response.{status}", "response": whole}]


def chat(body, cut, provider):
    name = first_tool([tool["function"] for tool in body["tools"]])
    if provider == "mistral":
        require("stream_options" not in body, "Extra inputs are not permitted")
        known = {"role", "content", "tool_calls", "tool_call_id", "name"}
        require(all(m.keys() <= known for m in body["messages"]), "Extra inputs are not permitted")
    marked = "cache_control" in json.dumps(body)
    require(not marked or "proxy" in provider, "unknown field cache_control")
    if body["messages"][-1]["role"] == "tool":
        require(body["messages"][-1]["tool_call_id"] == "D681PevKs", "a call has no answer")
        message, finish = {"content": ANSWER}, "stop"
        deltas = [{"content": p} for p in pieces(ANSWER)]
    else:
        function = {"name": name, "arguments": ARGUMENTS[:-2] if cut else ARGUMENTS}
        call = {"index": 0, "id": "D681PevKs", "type": "function", "function": function}
        thought = _thought(provider, THOUGHT)
        message = {"content": None, "tool_calls": [call]} | thought
        finish = "length" if cut else "tool_calls"
        deltas = [_thought(provider, p) for p in pieces(THOUGHT)]
        deltas.append({"tool_calls": [call | {"function": function | {"arguments": ""}}]})
        written = pieces(function["arguments"])
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": p}}]} for p in written]
    usage = {"prompt_tokens": 1000, "total_tokens": 1050}
    usage["completion_tokens"] = 20 if provider == "xai" else 50
    cached = {"cached_tokens": 900}
    usage |= cached if provider == "together_ai" else {"prompt_tokens_details": cached}
    usage["completion_tokens_details"] = {"reasoning_tokens": 30}
    head = {"id": "chat_1", "object": "chat.completion", "created": 1, "model": body["model"]}
    if not body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish}
        return head | {"choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    events = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if provider in ("mistral", "together_ai"):
        events[-1]["usage"] = usage
    elif body.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    return [*events, "[DONE]"]


def _thought(provider, text):
    if provider == "mistral":
        return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}
    return {"reasoning" if provider == "together_ai" else "reasoning_content": text}


def answer(path, body, cut):
    """A reply, or a list of events. The path starts with the provider's name."""
    if path.endswith("/messages"):
        return anthropic(body, cut)
    if path.endswith("/responses"):
        return responses(body, cut)
    if "enerateContent" in path:
        return gemini(body, cut, stream="streamGenerateContent" in path)
    return chat(body, cut, provider=path.split("/")[1])
