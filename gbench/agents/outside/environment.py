"""A program's environment: the meters' addresses, and what a launcher needs with an empty home."""

import os
import shutil
import subprocess
from pathlib import Path

from gbench.gateway.install import bare_environment

# What a `command` is told. The SDKs differ in whether an address includes the API's version.
WIRED = {
    "GBENCH_MODEL": "{model}",
    "GBENCH_MCP_URL": "{mcp_url}",
    **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], "{base_url}/v1"),
    **dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], "{base_url}"),
    **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], "{key}"),
    "GOOGLE_API_KEY": "{key}",
}
QUIET = {
    "PYTHON_DOTENV_DISABLED": "1",  # the .env beside a script has the real keys
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "NO_COLOR": "1",
    "npm_config_update_notifier": "false",
}
# Where launchers keep what they have installed, unless the user has moved it.
_INSTALLED = {
    "UV_CACHE_DIR": ".cache/uv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
    "PYTHONUSERBASE": ".local",
    "npm_config_cache": ".npm",
    "VOLTA_HOME": ".volta",
}
_OWN_PATH = {
    "python3": ["-c", "import sys; print(sys.executable)"],
    "node": ["-p", "process.execPath"],
}


def search_path(folder: Path) -> str:
    """The user's PATH. A version manager's shims need the home, so what they choose goes first."""
    entries = [str(Path(entry).absolute()) for entry in os.get_exec_path()]
    for name, args in _OWN_PATH.items():
        if (found := shutil.which(name)) and (shims := Path(found).parent).name == "shims":
            asked = subprocess.run([found, *args], cwd=folder, capture_output=True, text=True)
            if not asked.returncode:
                entries.insert(entries.index(str(shims)), str(Path(asked.stdout.strip()).parent))
    return os.pathsep.join(entries)


def environment(home: Path, path: str) -> dict[str, str]:
    installed = {
        name: os.environ.get(name, str(Path.home() / usual)) for name, usual in _INSTALLED.items()
    }
    there = {name: place for name, place in installed.items() if Path(place).is_dir()}
    return bare_environment(home) | QUIET | there | {"PATH": path}


def as_if_in(folder: Path, args: list[str]) -> dict[str, str]:
    """What lets `uv run` and `python -m` find the project in `folder` from elsewhere."""
    found = {"UV_PROJECT": str(folder)}
    if (folder / ".venv").is_dir():  # without the user's settings, uv would rewrite its lock
        found |= {"VIRTUAL_ENV": str(folder / ".venv"), "UV_NO_SYNC": "1"}
    return found | ({"PYTHONPATH": str(folder)} if "-m" in args else {})
