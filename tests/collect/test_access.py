"""Signing in to a remote gateway, and keeping the keys out of all that is stored."""

import base64
import html
import json
import os
import re
import sys
from urllib.parse import quote

import pytest
from aiohttp import web

from gbench.errors import GbenchError
from gbench.report.cautions import without_errors
from gbench_lab.gateways.process import free_port
from tests.stub.server import Stub, refusal, text, turn_of
from tests.stub.studies import model

pytestmark = pytest.mark.anyio


async def test_keys_are_sent_and_are_stored_nowhere(serve, trial, capsys):
    keys = {
        name: f"{name.lower()}-9f8e7d6c" for name in ("MODEL_KEY", "GATEWAY_KEY", "IN_URL_TOKEN")
    }
    (trial.folder / ".env").write_text(
        "".join(f"{k}={v}\r\n" for k, v in keys.items()), "utf-8-sig"
    )
    everything = " ".join([*keys.values(), "typed-in-5544"])
    stub = serve(call=lambda *_: text(everything), instructions=everything)
    script = stub.chat
    stub.chat = lambda r: refusal(400, everything) if len(r["messages"]) > 2 else script(r)
    condition = {
        "url": f"{stub.url}/mcp?v=${{IN_URL_TOKEN}}",
        "headers": {"Authorization": "Bearer ${GATEWAY_KEY}", "X-Api-Key": "typed-in-5544"},
    }
    run = await trial.one(
        stub, condition=condition, models=[model(stub.url, api_key="${MODEL_KEY}")]
    )

    assert stub.headers["/mcp"]["Authorization"] == f"Bearer {keys['GATEWAY_KEY']}"
    assert stub.headers["/v1/chat/completions"]["Authorization"] == f"Bearer {keys['MODEL_KEY']}"
    assert "[redacted]" in run.error
    seen = trial.stored_text + str(capsys.readouterr()) + str(stub.requests)
    assert [key for key in everything.split() if key in seen] == []


async def test_a_name_or_an_id_that_is_no_key_reaches_the_model(serve, trial):
    values = {
        "ACCOUNT_TABLE": "Salesforce1.Salesforce.Account",
        "MAX_TOKENS": "100000",
        "PWD": "/srv/mills",
        "PASSTHROUGH_CATALOG": "warehouse",
        "SHEET": "1BxiMVs0XRA5nFMdKvBdBZjgm",
    }
    os.environ.update(values)
    headers = {f"X-{n}": f"${{{name}}}" for n, name in enumerate(values)}
    result = " ".join(values.values())
    stub = serve(call=lambda *_: text(result))
    run = await trial.one(stub, condition={"headers": headers})
    assert stub.requests[1]["messages"][-1]["content"] == result
    assert run.calls[0].result == result


async def test_a_project_and_a_tenant_are_scored_as_the_model_saw_them(serve, trial):
    tenant = "3f2b8c1e-9a4d-4e7b-b6f0-5c1d2e3a4b5c"
    rows = f"| Name |\n|---|\n| PAYMENTS-1 |\n| {tenant} |\n| postgres |"
    (trial.folder / "issues.csv").write_text(f"Name\nPAYMENTS-1\n{tenant}\npostgres\n")
    (trial.folder / "issues.yaml").write_text("prompt: List them.\ngolden: issues.csv\n")
    stub = serve(call=lambda *_: text(rows))
    script = stub.chat
    stub.chat = lambda r: {"content": r["messages"][-1]["content"]} if turn_of(r) else script(r)
    condition = {
        "url": f"{stub.url}/mcp/{tenant}",
        "headers": {"X-Project-Key": "PAYMENTS"},
        "basic": {"user": "postgres", "password": "postgres"},
    }
    run = await trial.one(stub, condition=condition, tasks=["issues.yaml"])
    assert run.answer == rows and trial.table["exact"].all()


async def test_a_password_is_masked_wherever_a_server_echoes_it(serve, trial):
    password, key = 'Qx"7\\ü&Lantern', "Lantern-5544"
    properties = {key: {"default": password}, "password": {"enum": ["tiger"]}}
    tool = {
        "name": f"read_{key}",
        "description": "x" * 20 + password,
        "inputSchema": {"type": "object", "properties": properties},
    }
    results = [
        text(json.dumps({"config": json.dumps({"dsn": password})})),
        {"content": [], "structuredContent": {"dsn": password, "pwd": "tiger"}},
        {"error": {"code": -32000, "message": quote(password), "data": password}},
        text("x" * 190 + key),
    ]
    called = []
    stub = serve(
        pages=[[tool]],
        instructions=html.escape(password),
        call=lambda name, arguments: called.append(name) or results[arguments["page"]],
    )
    condition = {
        "headers": {"X-Api-Key": key, "X-Db-Password": "tiger"},
        "basic": {"user": "ann", "password": password},
    }
    limits = {"result_chars": 200, "description_chars": 33}
    run = await trial.one(stub, "t2-c4-l0", condition=condition, limits=limits)
    assert called == [tool["name"]] * 4
    assert all("[redacted]" in call.result for call in run.calls)
    assert not re.search("Lant|tiger|Qx", trial.stored_text + str(stub.requests))


async def test_basic_auth(serve, trial):
    stub = serve()
    await trial.one(
        stub, condition={"basic": {"user": "ann@example.com", "password": "open:sesame1"}}
    )
    token = base64.b64encode(b"ann@example.com:open:sesame1").decode()
    assert stub.headers["/mcp"]["Authorization"] == f"Basic {token}"
    assert "sesame" not in trial.stored_text


async def test_oauth_signs_in_once_for_all_runs(trial):
    stub, grants = Stub(call=lambda *_: text("grant-7")), []

    @web.middleware
    async def authority(request, handler):
        if request.path == "/.well-known/oauth-authorization-server":
            urls = {"issuer": stub.url, "token_endpoint": f"{stub.url}/token"}
            return web.json_response(urls | {"response_types_supported": ["code"]})
        if request.path == "/token":
            grants.append((await request.post())["grant_type"])
            return web.json_response({"access_token": "grant-7", "token_type": "Bearer"})
        if request.path == "/mcp" and request.headers.get("Authorization") != "Bearer grant-7":
            return web.Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    stub.app.middlewares.append(authority)
    with stub:
        oauth = {"issuer": stub.url, "client_id": "bench", "client_secret": "s3cret-of-bench"}
        summary = await trial(
            stub, runs=3, conditions={"a": {"url": f"{stub.url}/mcp", "oauth": oauth}}
        )
    assert (summary.scored, grants) == (3, ["client_credentials"])
    assert not re.search("s3cret|grant-7", trial.stored_text + str(stub.requests))


@pytest.mark.parametrize(
    "keys", ["", "client_id", "client_id issuer client_secret redirect_uri", None]
)
async def test_oauth_in_the_browser_asks_the_person_once(trial, tmp_path, keys):
    stub, approvals, secrets = Stub(), [], []

    @web.middleware
    async def authority(request, handler):
        match request.path:
            case "/.well-known/oauth-protected-resource/mcp":
                about = {"resource": f"{stub.url}/mcp", "authorization_servers": [stub.url]}
                return web.json_response(about)
            case "/.well-known/oauth-authorization-server":
                places = ("authorization", "token", "registration")
                about = {f"{place}_endpoint": f"{stub.url}/{place}" for place in places}
                methods = {"code_challenge_methods_supported": ["S256"]}
                return web.json_response(
                    about | methods | {"issuer": stub.url, "response_types_supported": ["code"]}
                )
            case "/registration":
                return web.json_response(await request.json() | {"client_id": "new"}, status=201)
            case "/authorization":
                approvals.append(request.query)
                back = f"{request.query['redirect_uri']}?code=yes&state={request.query['state']}"
                raise web.HTTPFound(back)
            case "/token":
                basic = request.headers.get("Authorization", "").removeprefix("Basic ")
                secrets.append(base64.b64decode(basic).decode().partition(":")[2] or None)
                return web.json_response({"access_token": "granted", "token_type": "Bearer"})
            case "/mcp" if request.headers.get("Authorization") != "Bearer granted":
                return web.Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    # The stand-in for a browser follows the redirects, as a person who approves would.
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
    )
    browser.chmod(0o755)
    os.environ["BROWSER"] = str(browser)
    stub.app.middlewares.append(authority)
    with stub:
        known = {
            "client_id": "registered",
            "issuer": stub.url,
            "client_secret": "s3cret-of-bench",
            "redirect_uri": f"http://127.0.0.1:{free_port()}/back",
        }
        oauth, server = {}, {"url": f"{stub.url}/mcp"}
        if keys is None:  # a listed server gets a sign-in if it asks, and no worker asks again
            study = {"conditions": {"a": {"servers": {"mills": server}}}, "workers": 1}
        else:
            oauth = {key: known[key] for key in keys.split()} | {"scopes": ["mills:read"]}
            study = {"conditions": {"a": server | {"oauth": oauth}}}
        summary = await trial(stub, runs=3, **study)
    (asked,) = approvals
    assert (summary.scored, secrets) == (3, [oauth.get("client_secret")])
    assert asked["client_id"] == oauth.get("client_id", "new")
    assert asked.get("scope", "").split() == oauth.get("scopes", [])
    assert asked["redirect_uri"].endswith(oauth.get("redirect_uri", "/callback"))
    assert "s3cret" not in trial.stored_text


async def test_a_condition_without_its_variable_is_left_out(serve, trial, capsys):
    stub = serve()
    conditions = {"a": {"url": f"{stub.url}/mcp"}, "b": {"url": "${UNSET_GATEWAY}/mcp"}}
    summary = await trial(stub, conditions=conditions)
    assert (summary.scored, summary.unfinished) == (1, None)
    assert "b is left out: UNSET_GATEWAY is not set" in capsys.readouterr().err

    with pytest.raises(GbenchError, match=r"no condition is left.*UNSET_GATEWAY"):
        await trial(stub, conditions={"b": conditions["b"]})


async def test_a_line_break_cannot_add_a_header(serve, trial):
    os.environ["TENANT"] = "north\r\nX-Admin: yes"
    with pytest.raises(GbenchError, match="'X-Tenant' holds a line break"):
        await trial.one(serve(), condition={"headers": {"X-Tenant": "${TENANT}"}})


async def test_a_write_task_on_a_remote_condition_needs_a_verifier(serve, trial):
    (trial.folder / "mills.yaml").write_text(
        "prompt: Add the mills.\ngolden: golden.csv\nwrites: {table: mills, columns: [Name]}\n"
    )
    stub = serve()
    with pytest.raises(GbenchError, match="needs a `verifier:`"):
        await trial.one(stub)
    assert not stub.requests


@pytest.mark.parametrize(("status", "left"), [(400, "2 broke"), (401, "v1) refused")])
async def test_a_report_says_why_a_study_stopped_and_quotes_no_error(serve, trial, status, left):
    stub = serve()
    script = stub.chat
    stub.chat = lambda r: refusal(status, "Tern Mills. Owes: 4") if turn_of(r) else script(r)
    why = (await trial(stub)).unfinished
    assert "Tern" in why and "Tern" not in without_errors(why) and "Owes" not in without_errors(why)
    assert left in without_errors(why)
