"""Clients' config files, as people have them, read into the servers that a run connects to."""

import json
import os
from pathlib import Path

import pytest

from gbench.errors import GbenchError, MissingVariableError
from gbench.gateway import endpoints
from gbench.gateway.protocols import Stdio
from gbench.models.providers import PROVIDERS
from gbench.study import masking, secrets
from gbench.study.client_config import read_servers
from gbench.study.params import Condition
from gbench.study.server import OAuth

KEY = "Wq7rT2mKx9Lb4Zc8Vn3Hd6Js1Pf5Gy0A"
SHOP = {"command": "shop-server", "args": ["--db", "shop.db"]}


def condition(content, name=".mcp.json", **keys):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Condition(servers=name, **keys)


def read(content, name=".mcp.json", **keys):
    return endpoints.target(condition(content, name, **keys), Path.cwd()).targets


def one(entry, name="mcp.json", **more):
    return read({"mcpServers": {"shop": entry}} | more, name)["shop"]


def described(entry, folder=None):
    given = condition({"mcpServers": {"shop": entry}})
    return endpoints.describe(given, folder or Path.cwd())


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        ("app/.cursor/mcp.json", {"mcpServers": {"shop": SHOP, "//": "a note"}}, "app"),
        ("app/.vscode/mcp.json", {"servers": {"shop": SHOP | {"type": "stdio", "dev": {}}}}, "app"),
        ("app/.vscode/settings.json", {"mcp": {"servers": {"shop": SHOP}}, "a.b": 1}, "app"),
        ("Code/User/settings.json", {"mcp.servers": {"shop": SHOP}}, ""),
        ("home/.cursor/mcp.json", {"mcpServers": {"shop": SHOP}}, ""),
        ("Claude/claude_desktop_config.json", {"mcpServers": {"shop": SHOP}}, "Claude"),
    ],
)
def test_each_clients_file_gives_the_same_server(tmp_path, name, content, start):
    os.environ["HOME"] = str(tmp_path / "home")
    assert read(content, name) == {"shop": Stdio(**SHOP, cwd=str(tmp_path / start))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_comments_commas_and_encodings(encoding):
    text = '// ours\r\n{"servers": {/* one */ "café": {"serverUrl": "http://127.0.0.1:1//a",},},}'
    Path("mcp.json").write_bytes(text.encode(encoding))
    found = endpoints.target(Condition(servers="mcp.json"), Path.cwd())
    assert found.targets["café"].url == "http://127.0.0.1:1//a"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("${REGION} ${env:REGION} ${UNSET:-west} ${UNSET:-${REGION}}", "north north west north"),
        ("${workspaceFolder}${/}a ${workspaceFolderBasename}", "ROOT/app/a app"),
        ("${CLAUDE_PROJECT_DIR:-.}/a ${workspaceFolder:app}", "ROOT/app/a ROOT/app"),
        ("~/a ${userHome}", "/home/ann/a /home/ann"),
        ("${input:db-name} ${input:path}", "sales /srv"),
        ("$REGION {database}", "$REGION {database}"),
    ],
)
def test_variables(tmp_path, written, meant):
    os.environ |= {"REGION": "north", "HOME": "/home/ann", "INPUT_DB_NAME": "sales"}
    inputs = [{"id": "db-name", "default": "test"}, {"id": "path", "default": "/srv"}]
    entry = {"command": "a", "args": [written], "env": {"A": written}}
    found = one(entry, "app/.vscode/mcp.json", inputs=inputs)
    assert found.args[0] == found.env["A"] == meant.replace("ROOT", str(tmp_path))


def test_an_input_names_the_variable_to_set():
    with pytest.raises(MissingVariableError, match=r"shop in mcp\.json: INPUT_API_KEY is not set"):
        one(SHOP | {"env": {"A": "${input:api-key}"}})


@pytest.mark.parametrize(
    ("keys", "port"),
    [
        ({"oauth": {"clientId": "app", "callbackPort": 8080, "scopes": "read list"}}, 8080),
        ({"auth": {"CLIENT_ID": "app", "scopes": ["read", "list"]}}, 8787),
    ],
)
def test_a_registered_oauth_client(keys, port):
    given = condition({"mcpServers": {"shop": {"url": "https://h.test/mcp"} | keys}})
    back = f"http://localhost:{port}/callback"
    found = read_servers(given, Path.cwd())[0]["shop"].oauth
    assert found == OAuth(client_id="app", redirect_uri=back, scopes=["read", "list"])


def test_values_that_are_not_text_and_a_whole_command_line(tmp_path):
    env = {"PORT": 5432, "SSL": True, "GONE": None}
    found = one({"command": "npx -y shop", "env": env, "cwd": "sub"}, ".mcp.json")
    env = {"PORT": "5432", "SSL": "true", "CLAUDE_PROJECT_DIR": str(tmp_path)}
    assert found == Stdio("npx", ["-y", "shop"], env, str(tmp_path / "sub"))


def test_disabled_servers_are_left_out_unless_they_are_picked():
    servers = {"a": SHOP, "b": SHOP | {"disabled": True}, "c": SHOP}
    assert list(read({"servers": servers})) == ["a", "c"]
    servers["a"] = {"command": "${UNSET}"}
    assert list(read({"servers": servers}, only_servers=["c", "b"])) == ["b", "c"]
    with pytest.raises(GbenchError, match="has no server 'd'; use a, b, c"):
        read({"servers": servers}, only_servers="d")


def test_servers_written_in_place_have_their_keys_checked(tmp_path):
    found = endpoints.target(Condition(servers={"shop": SHOP}), tmp_path)
    assert found.targets == {"shop": Stdio(**SHOP, cwd=str(tmp_path))}
    with pytest.raises(GbenchError, match="unknown key 'arg'; did you mean 'args'"):
        endpoints.target(Condition(servers={"shop": {"command": "a", "arg": []}}), tmp_path)


def test_an_env_file_that_is_gbenchs_own_does_not_hand_over_the_providers_keys(tmp_path):
    names = [name for provider in PROVIDERS.values() for name in provider.key_names]
    lines = [f"{name}=sk-{KEY}" for name in names] + ["SHOP_API_KEY=k", "A=file", "B=${A}"]
    for name in (".env", "shop.env"):
        Path(name).write_text("\n".join(lines))
    secrets.load_env(tmp_path)
    env = one(SHOP | {"envFile": "${workspaceFolder}/.env", "env": {"A": "own"}}).env
    assert env == {"SHOP_API_KEY": "k", "A": "own", "B": "${A}"}
    assert set(names) < one(SHOP | {"envFile": "shop.env"}).env.keys()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{{"servers": {{\n"a": {{"env": {{"K": "{KEY}" "B": 1}}', r"json, line 2, column 55: "),
        (f'{{"servers": {{"a": {{"command": {KEY}}}}}}}', "line 1, column 31: this is not valid"),
        ("", "not valid JSON"),
        ("[" * 5_000, "not valid JSON"),
        (" " * 300_000, "over the limit"),
        ("[]", "names no server"),
        ({"servers": {"a": {"args": [KEY]}}}, r"server a in \.mcp\.json: give a command or a url"),
        ({"servers": {"a": {"comand": "a"}}}, "give a command or a url; it has only comand"),
        ({"servers": {"a": {"command": "a", "args": KEY}}}, "args: Input should be a valid list"),
        ({"servers": {"a": {"url": f"ws://h.test/{KEY}"}}}, "must start with http"),
        ({"servers": {"a": {"command": "${command:pick}"}}}, "only VS Code can fill in"),
        ({"servers": {"a": SHOP | {"envFile": "none.env"}}}, r"none\.env does not exist"),
        ({"servers": {"a": SHOP | {"disabled": True}}}, "every server in .mcp.json is disabled"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_gets_one_line_that_quotes_no_key(content, message):
    with pytest.raises(GbenchError, match=message) as raised:
        read(content)
    assert KEY[:8] not in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "a", "env": {"SHOP_TOKEN": "KEY"}},
        {"command": "a", "env": {"SHOP": "KEY"}},
        {"command": "a", "args": ["-y", "shop", "KEY"]},
        {"command": "a", "env": {"HEADERS": '{"Authorization": "Bearer KEY"}'}},
        {"command": "a", "env": {"DSN": "ann:KEY@tcp(db.test:3306)/sales"}},
        {"command": "a", "args": ["--api-key", "KEY"], "env": {"A": "${UNSET}"}, "disabled": True},
        {"command": "a", "args": ["postgresql://ann:KEY@db.test/sales"]},
        {"command": "a", "env": {"A": "${input:login}"}},
        {"url": "https://h.test/mcp?apiKey=KEY"},
        {"url": "https://h.test/mcp", "headers": {"X-Shop": "Bearer KEY"}},
        {"url": "https://h.test/mcp", "auth": {"CLIENT_SECRET": "KEY"}, "disabled": True},
    ],
)
def test_a_key_in_the_file_is_masked(monkeypatch, entry):
    monkeypatch.setattr(masking, "_credentials", frozenset())
    os.environ["INPUT_LOGIN"] = KEY
    content = {"servers": {"a": entry, "b": SHOP}, "inputs": [{"id": "login", "password": True}]}
    read(json.dumps(content).replace("KEY", KEY))
    assert KEY not in masking.withhold(KEY)


def test_harmless_values_are_left_in_results():
    env = {"USE_AUTH": True, "TABLE": "order_items_2026", "MAX_TOKENS": 100000, "AUTH": "none"}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": "/srv/shop/account.json", "SSH_KEY": "./keys/shop"}
    env |= {"VIEW": "dbo.FactSales2024Q1Archive", "SPREADSHEET": KEY.swapcase()}
    one({"command": "a", "args": ["-y", "/srv/shop", "--key", "customer_id"], "env": env})
    said = f"true /srv/shop customer_id {' '.join(map(str, env.values()))}"
    assert masking.withhold(said) == said


def test_the_record_shows_no_value_and_notices_a_change_but_not_a_new_key(tmp_path):
    def entry(key=KEY, region="north", word="hunter2"):
        args = ["${workspaceFolder}/a", word]
        return {"command": "/bin/shop", "args": args, "env": {"API_KEY": key, "REGION": region}}

    record = described(entry())
    assert record["server shop"].startswith("shop (command ")
    assert not any(value in str(record) for value in (KEY, "north", "hunter2"))
    assert described(entry(key=KEY[::-1])) == record
    assert described(entry(region="south")) != record != described(entry(word="other"))
    (tmp_path / "moved").mkdir()
    os.chdir("moved")
    assert described(entry()) == record
