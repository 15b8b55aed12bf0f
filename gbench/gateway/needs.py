"""Refusals for want of something that gbench lacks, and that no model could supply."""

import re

from mcp import types
from mcp.shared.exceptions import MCPError

from gbench.records import Call

SIGN_IN = "a sign-in or a wider scope; check this condition's key or `oauth:`"
# What the SDKs say when a tool wants the client's help. The protocol had no code for it until 2026.
_CLIENTS_HELP = re.compile(
    r"(?:client does not support (?:\w+ )?|cannot send ')(elicitation|sampling|roots)\b"
    r"|(elicitation) via server-initiated requests is unavailable",
    re.IGNORECASE,
)
# How services word a want of credentials. After `: "` the words are a value that an error quotes.
_NOT_SIGNED_IN = re.compile(
    r"""(?<![^"']: ["'])\b(401\W+(client error: )?unauthori[sz]ed"""
    r"|(?<!401 )(?-i:Unauthori[sz]ed)(?=\W*$)"
    r"|(http|status)[ _]?(code|error)?\W{0,3}401|please (sign|log)[ -]?in|re-?authenticate"
    r"|(authentication|login|sign-in) (is )?required|not (authenticated|logged in|signed in)"
    r"|token[ _](has |is )?(expired|revoked)|invalid_(token|auth|grant)|not_authed"
    r"|(invalid|missing) (api key|access token)|(bad|invalid) credentials"
    r"|(missing|insufficient)[ _](required |authentication |oauth )?scopes?)\b",
    re.IGNORECASE,
)


def capability(name: str) -> str:
    return f"a client with {name}, which gbench is not; list the tool in `hide_tools:`"


def of_error(error: MCPError) -> str | None:
    if error.code == types.URL_ELICITATION_REQUIRED:
        return "a person to finish a step in a browser; do that with another client first"
    if error.code == types.MISSING_REQUIRED_CLIENT_CAPABILITY:
        wanted = error.data.get("requiredCapabilities") if isinstance(error.data, dict) else None
        names = " and ".join(wanted) if isinstance(wanted, dict) else ""
        return capability(names or "more capabilities")
    return None


def of_failure(result: types.CallToolResult, text: str) -> str | None:
    if "mcp/www_authenticate" in (result.meta or {}) or "insufficient_scope" in text:
        return SIGN_IN
    found = _CLIENTS_HELP.search(text)
    return capability((found[1] or found[2]).lower()) if found else None


def sign_in(calls: list[Call]) -> str | None:
    """The first error that asks for a sign-in in words alone, and does not echo the model's."""
    for call in calls:
        found = call.is_error and call.executed and _NOT_SIGNED_IN.search(call.result)
        if found and found[0] not in call.arguments:
            return f"{call.name} needs {SIGN_IN}. It said: {call.result[:200]}"
    return None
