"""Real agents at the versions that the manual names, installed from their packages."""

import shutil
import subprocess

from filelock import FileLock

from gbench import paths
from gbench.gateway.install import environment

NPM = {
    "codex": ("@openai/codex@0.177.4", ".bin/codex"),
    "gemini-cli": ("@google/gemini-cli@0.72.0", ".bin/gemini"),
    # Its install script would put this program in .bin.
    "opencode": ("opencode-ai@1.19.5", "opencode-*/bin/opencode"),
}
PYPI = {
    "openai_agents_sdk": "openai-agents==0.30.0",
    "pydantic_ai_agent": "pydantic-ai-slim[openai,mcp]==2.85.0",
    "langchain_agent": "langchain==1.7.1 langchain-openai==1.8.11 langchain-mcp-adapters==0.3.2",
}


def installed(name):
    """What to give as `agent`. It is installed once, into gbench's cache."""
    if name in PYPI:
        python = environment(PYPI[name], "3.11") / "python"
        return {"command": str(python), "args": [str(paths.BUNDLED / f"examples/agents/{name}.py")]}
    package, program = NPM[name]
    folder = paths.cache_folder() / package.lstrip("@").replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "package-lock.json").exists():  # npm writes it last
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
            subprocess.run([shutil.which("npm"), "install", *flags, package], check=True)
    return {"preset": name, "command": str(min((folder / "node_modules").glob(program)))}
