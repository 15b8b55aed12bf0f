import base64
import html
import json
import os
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench.errors import GbenchError
from gbench.gateway import endpoints
from gbench.study import masking, secrets
from gbench.study.params import Condition


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${HOST_URL}/mcp", "https://gateway.test/mcp"),
        ("${UNSET:-plain}", "plain"),
        ("${UNSET:-${HOST_URL}/mcp}", "https://gateway.test/mcp"),
        ("${HOST_URL:-${UNSET}}", "https://gateway.test/"),
        ("$HOST_URL costs $5", "$HOST_URL costs $5"),
    ],
)
def test_variables_are_filled_in(monkeypatch, text, expanded):
    monkeypatch.setenv("HOST_URL", "https://gateway.test/ ")
    assert secrets.expand(text) == expanded


def test_a_urls_password_is_secret_however_it_is_spelt():
    secrets.expand("postgresql://ann:p%40ss-w0rd@db.test/sales")
    assert secrets.redact("p@ss-w0rd p%40ss-w0rd sales") == "[redacted] [redacted] sales"


def test_a_placeholder_key_does_not_alter_data():
    secrets.remember("none")
    assert secrets.redact("none of them") == "none of them"


def test_a_broken_url_is_refused_without_being_shown():
    with pytest.raises(GbenchError, match="%5B") as raised:
        secrets.expand("postgresql://ann:pa[ss@db.test/sales")
    assert "pa[ss" not in str(raised.value)


@pytest.mark.parametrize(
    ("given", "secret"),
    [
        ({"env": {"DB_PASSWORD": "correct horse staple"}}, "horse"),
        ({"env": {"DB_PASSWORD": 'gr\u00fcn"4711'}}, "4711"),
        ({"env": {"PGPASSWORD": "tiger"}}, "tiger"),
        ({"env": {"DATABASE_URL": "postgresql://scott:tiger@db.test/sales"}}, "tiger"),
        ({"env": {"CONNECTION": "Server=db.test;Uid=scott;Pwd=tiger-4711;"}}, "tiger"),
        ({"args": ["--password", "tiger"]}, "tiger"),
        ({"args": ["-u", "ann", "-p", "tiger"]}, "tiger"),
        ({"args": ["-pTr0ub4dor3xyz"]}, "Tr0ub"),
        ({"args": ["--db=postgresql://scott:tiger-4711@db.test/sales"]}, "tiger"),
        ({"args": ["--header", "Authorization: Bearer tiger-4711"]}, "tiger"),
    ],
)
def test_a_password_is_not_in_a_conditions_record(tmp_path, given, secret):
    assert secret not in str(endpoints.describe(Condition(command="server", **given), tmp_path))


def test_a_databases_user_is_no_secret():
    secrets.expand("postgresql://analytics@db.test/sales")
    assert secrets.redact("analytics.orders") == "analytics.orders"


def test_a_key_mended_in_dotenv_reaches_a_running_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"SET_OUTSIDE": "kept"})
    for key in ("mistyped", "mended"):
        (tmp_path / ".env").write_text(f"MILL_KEY={key}\nSET_OUTSIDE=other\n")
        secrets.load_env(tmp_path)
        assert secrets.expand("${MILL_KEY} ${SET_OUTSIDE}") == f"{key} kept"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_an_env_file_that_is_not_utf_8_is_named(tmp_path, encoding):
    text = "MILL=harbour\n" if "16" in encoding else "MILL=café\n"
    (tmp_path / ".env").write_text(text, encoding=encoding)
    with pytest.raises(GbenchError, match=r"\.env is not UTF-8"):
        secrets.load_env(tmp_path)


def escaped(text):
    return json.dumps(text)[1:-1]


SPELLINGS = [
    str,
    escaped,
    lambda text: escaped(escaped(text)),
    lambda text: escaped(text).replace("/", "\\/").replace("&", "\\u0026"),
    lambda text: "".join(f"\\u{unit}" for unit in text.encode("utf-16-be").hex(" ", 2).split()),
    lambda text: repr(text + "'\"")[1:-4],
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe="")),
    html.escape,
    lambda text: escaped(html.escape(html.escape(text))),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]


@given(st.text("aZ7\"'\\/&<+%= @é😀", min_size=2, max_size=12), st.text("ab", max_size=3))
def test_a_password_is_masked_in_every_spelling(middle, user):
    password = secrets.remember(f"Qx{middle}9kk")
    for spell in SPELLINGS:
        assert masking.withhold(f"(1, {spell(password)}, 2)") == "(1, [redacted], 2)"
    for encode in base64.b64encode, base64.urlsafe_b64encode:
        masked = masking.withhold(encode(f"{user}:{password}".encode()).decode())
        assert len(masked.replace("[redacted]", "")) <= 10 < len(masked)
    masking._credentials = frozenset()


KEY, UUID = "Zk3pQ9vLx2Tn8RwYb5Hd7MfJ4sGc6Ae1", "3f2b8c1e-9a4d-4e7b-b6f0-5c1d2e3a4b5c"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"env": {"JIRA_PROJECT_KEY": "PAYMENTS2"}}, '{"key": "PAYMENTS2", "id": "PAYMENTS2-1"}'),
        ({"env": {"TENANT_KEY": UUID, "AUTH_TENANT_ID": KEY}}, f"{UUID} {KEY}"),
        ({"env": {"REGION_KEY": "north-west"}}, '{"key": "north-west"}'),
        ({"env": {"INDEX_KEY": "library_catalog"}}, "library_catalog"),
        ({"env": {"S3_KEY": "reports/2026/q3"}}, "reports/2026/q3"),
        ({"args": ["-u", "ann", "-p", "8080:80", "-p", "@mill/mcp-2"]}, "8080:80 @mill/mcp-2"),
        ({"args": ["-u", "server.py", "-p", "sales_2026"]}, "sales_2026"),
        ({"env": {"SECRET_NAME": "prod-db-1"}}, "prod-db-1"),
        ({"args": [f"https://mcp.test/{UUID}/mcp"]}, f"https://mcp.test/{UUID}/mcp"),
        ({"args": ["https://mcp.test/${BASE_ID}/mcp"]}, KEY),
        ({"args": [f"https://sheets.test/d/{KEY}/edit"]}, f"https://sheets.test/d/{KEY}/edit"),
        ({"env": {"PGPASSWORD": "postgres"}}, "user,password\npostgres,x\nmailto:postgres@a.test"),
        ({"env": {"PGPASSWORD": "123456"}}, '{"total": 123456, "token": 1234567}'),
        ({"env": {"DB_PASSWORD": "sales_2026", "DB_USER": "sales_2026"}}, "sales_2026.orders"),
        ({"args": ["postgresql://app_user1:app_user1@db.test/a"]}, "owner: app_user1"),
    ],
)
def test_data_is_left_alone(tmp_path, monkeypatch, given, said):
    monkeypatch.setenv("BASE_ID", KEY)
    endpoints.target(Condition(command="server", **given), tmp_path)
    assert masking.withhold(said) == said


@pytest.mark.parametrize(
    ("given", "said", "left"),
    [
        ({"env": {"GATEWAY_KEY": UUID}}, UUID, "*"),
        ({"env": {"MILL_API_KEY": "open_sesame_42"}}, "open_sesame_42", "*"),
        ({"env": {"MILL_KEY": "sk_test_1234"}}, "sk_test_1234", "*"),
        ({"args": ["-p", "Summer2024!"]}, "bad: Summer2024!", "bad: *"),
        ({"args": ["-pTr0ub4dor3xyz"]}, "mysql -pTr0ub4dor3xyz", "mysql -p*"),
        ({"env": {"TOKEN_FOR_CI": KEY}}, f"bad: {KEY[:24]}…", "bad: *…"),
        ({"env": {"PROJECT_KEY": f"sk-{KEY}"}}, f"sk-{KEY}", "*"),
        ({"env": {"COOKIE": f"theme=dark; session={KEY}"}}, f"dark {KEY}", "dark *"),
        ({"args": [f"https://mcp.test/s/{KEY}/mcp"]}, KEY, "*"),
        ({"args": [f"https://{KEY}@git.test"]}, KEY, "*"),
        ({"args": ["pg://postgres:postgres@h"]}, "pg://postgres:postgres@h", "pg://postgres:*@h"),
        ({"args": ["pg://ann:tiger@h"]}, "pg%3A%2F%2Fann%3Atiger%40h", "pg%3A%2F%2Fann%3A*%40h"),
        ({"args": ["pg://ann:tiger@h"]}, "Basic YW5uOnRpZ2Vy", "Basic *"),
        ({"env": {"PGPASSWORD": "tiger"}}, "user=tiger password=tiger", "user=tiger password=*"),
        ({"env": {"PGPASSWORD": "tiger"}}, r"{\"Pwd\": \"tiger\"}", r"{\"Pwd\": \"*\"}"),
    ],
)
def test_a_credential_is_masked(tmp_path, given, said, left):
    endpoints.target(Condition(command="server", **given), tmp_path)
    assert masking.withhold(said) == left.replace("*", "[redacted]")


def test_a_key_in_dotenv_is_masked_though_the_study_does_not_use_it(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_text(f"DEPLOY_TOKEN={KEY}\nTENANT={UUID}\n")
    secrets.load_env(tmp_path)
    assert masking.withhold(f"{KEY} {UUID}") == f"[redacted] {UUID}"


def test_a_conditions_record_is_as_older_folders_have_it(tmp_path):
    headers = {"X-Project-Key": "PAYMENTS", "X-Tenant": UUID, "X-Team": "PAYMENTS and more"}
    condition = Condition(url=f"https://mcp.test/{UUID}/mcp?key=a", headers=headers)
    assert endpoints.describe(condition, tmp_path) == {
        "url": "https://mcp.test/[redacted]/mcp (000d8169)",
        "headers": '{"X-Project-Key": "[redacted]", "X-Team": "[redacted] and more", '
        '"X-Tenant": "[redacted]"}',
    }
