import os

import pytest

from gbench.errors import GbenchError
from gbench.gateway import endpoints
from gbench.study import secrets
from gbench.study.params import Condition


@pytest.fixture(autouse=True)
def _no_secrets_yet(monkeypatch):
    monkeypatch.setattr(secrets, "_known", {})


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
