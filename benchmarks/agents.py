"""Six real agents each do a lab task under two conditions, with tokens counted on both sides.

    python -m benchmarks.agents [FOLDER]

Installs them from npm and PyPI into FOLDER, by default a temporary one. The provider is a stand-in
that takes a scripted agent's path, so this shows nothing about any language model.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from tests.programs.installed import installed
from tests.programs.lab_task import complete, recorded_paths

PAIRS = [
    ("codex", "openai/gpt-6-luna"),  # it calls tools from JavaScript
    ("codex", "openai/stand-in"),
    ("gemini-cli", "gemini/gemini-3.8-flash"),
    ("opencode", "openai/gpt-6-luna"),
    ("opencode", "anthropic/claude-sonnet-5-5"),
    ("opencode", "gemini/gemini-3.8-flash"),
    ("opencode", "together_ai/stand-in"),
    ("openai_agents_sdk", "openai/stand-in"),
    ("pydantic_ai_agent", "openai/stand-in"),
    ("langchain_agent", "openai/stand-in"),
]


async def main(scratch: Path) -> int:
    os.environ["XDG_CACHE_HOME"] = sys.argv[1] if sys.argv[1:] else str(scratch)
    paths, failed = await recorded_paths(scratch / "paths"), 0
    print("agent, model, condition, requests, calls, tokens on both counts, instructions")
    for number, (name, model) in enumerate(PAIRS):
        try:
            runs = await complete(installed(name), model, paths, scratch / str(number))
        except AssertionError as error:
            print(f"{name}, {model}: FAILED: {error}", flush=True)
            failed += 1
            continue
        for run in runs:
            turns = run.conversation.turns
            counts = len(turns), len(run.server_calls), sum(turn.usage.total for turn in turns)
            print(
                name, model, run.condition, *counts, run.client.instructions, sep=", ", flush=True
            )
    return failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder))))
