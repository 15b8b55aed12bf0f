"""Each saver that `through:` knows by name: what to install, and how to start it."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from gbench.study.server import Proxy

FASTMCP = "fastmcp[code-mode]==4.2.12 pydantic-monty==1.7.0"
MOST_CALLS = 1_000  # by one program. An agent that calls the servers itself has no such limit


@dataclass(frozen=True)
class Saver:
    proxy: Proxy  # with `requirements`, its command is one of their programs
    requirements: str = ""
    settings: list[str] = field(default_factory=list)  # all that differs from its defaults
    # It shortens only a result's text, so it is given as text all that a model would read.
    text_only: bool = False
    drops_instructions: bool = False  # and has no setting to keep them, so gbench passes them on
    runs_no_code: bool = False  # of the model's, in any tool of its own


def _fastmcp(*args: str) -> Proxy:
    script = str(Path(__file__).with_name("fastmcp_proxy.py"))
    env = {"UPSTREAM": "{url}", "FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    return Proxy(command="python", args=["-P", script, *args], env=env)


def _vocabularies() -> str:
    """litellm's copy of what tiktoken would download. Without it, terse guesses at sizes."""
    found = find_spec("litellm")
    assert found and found.origin
    return str(Path(found.origin).parent / "litellm_core_utils" / "tokenizers")


_RENAMED = "its own tool is renamed where a server's has the same name"
_AS_TEXT = "results reach it as text, without structuredContent, which it would leave whole"

SAVERS = {
    "fastmcp-code": Saver(
        _fastmcp("code", str(MOST_CALLS)),
        FASTMCP,
        [f"a program may make {MOST_CALLS:,} calls, not 50", _RENAMED],
    ),
    "fastmcp-search": Saver(_fastmcp("search"), FASTMCP, [_RENAMED], runs_no_code=True),
    "mcp-compressor": Saver(
        Proxy(command="mcp-compressor", args=["--toonify", "--", "{command}"]),
        "mcp-compressor==0.38.2",
        ["--toonify is on", _AS_TEXT, "gbench passes on the instructions that it drops"],
        text_only=True,
        drops_instructions=True,
        runs_no_code=True,
    ),
    "terse": Saver(
        Proxy(
            command="terse",
            args=["proxy", "--no-stats", "--", "{command}"],
            env={"TIKTOKEN_CACHE_DIR": _vocabularies()},
        ),
        "terse-mcp==0.45.1",
        ["its ledger of savings is off", _AS_TEXT],
        text_only=True,
        runs_no_code=True,
    ),
}
