"""A stdio MCP server that passes each message to a run's session, for proxies that take a command.

It is run as a script, on the standard library alone. Its argument is a file that holds the URL,
since any user of the machine can read a process's arguments.
"""

import base64
import http.client
import json
import os
import sys
import threading

_WRITING = threading.Lock()


def _post(url: str, line: bytes) -> None:
    message = json.loads(line)
    params = message.get("params") or {}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    # The stateless revision repeats these in headers.
    if version := (params.get("_meta") or {}).get("io.modelcontextprotocol/protocolVersion"):
        headers |= {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
        if name := params.get("name"):
            headers["Mcp-Name"] = f"=?base64?{base64.b64encode(name.encode()).decode()}?="
    _, _, host, path = url.split("/", 3)
    connection = http.client.HTTPConnection(host)
    connection.request("POST", f"/{path}", line, headers)
    body = connection.getresponse().read()
    if "id" in message and "method" in message:
        reply = json.loads(body) | {"id": message["id"]}
        with _WRITING:
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    threading.excepthook = lambda _: os._exit(1)  # or the proxy would wait for the reply
    with open(sys.argv[1]) as file:  # noqa: PTH123
        address = file.read()
    for each in filter(bytes.strip, sys.stdin.buffer):
        threading.Thread(target=_post, args=(address, each), daemon=True).start()
