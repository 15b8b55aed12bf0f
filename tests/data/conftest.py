import os
import shutil
import uuid
from pathlib import Path

import pytest
import sqlalchemy as sa

from gbench_lab.generate import generate, write_dataset
from tests.data.connect_ai import EMAIL, TOKEN, ConnectAi
from tests.stub.postgres import INITDB, running


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    """No .env of the developer's is read, and no lock is shared with another test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A dataset of 40 accounts. Tests that change it take `copy`."""
    folder = tmp_path_factory.mktemp("small")
    write_dataset(generate(3, 40), folder)
    return folder


@pytest.fixture
def copy(small, tmp_path):
    return Path(shutil.copytree(small, tmp_path / "copy"))


@pytest.fixture(scope="session")
def postgres_server():
    if not INITDB:
        pytest.skip("PostgreSQL is not installed")
    with running() as url:
        yield url


class Database:
    def __init__(self, url):
        self.url = url
        self._engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def __call__(self, sql, *values):
        with self._engine.connect() as connection:
            result = connection.exec_driver_sql(sql, values or None)
            return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture
def postgres(postgres_server):
    """An empty database: call it with SQL."""
    name = f"t{uuid.uuid4().hex}"
    Database(postgres_server.format("postgres"))(f"CREATE DATABASE {name}")
    return Database(postgres_server.format(name))


@pytest.fixture
def connect_ai(monkeypatch):
    """The stand-in for CData's query API, and the variables of its users' .env."""
    for name in list(os.environ):
        if name.startswith(("MCP_", "CONNECT_AI_")) or name.endswith(("_TABLE", "_CONNECTION")):
            monkeypatch.delenv(name)
    with ConnectAi() as api:
        monkeypatch.setenv("CDATA_QUERY_API", api.url)
        monkeypatch.setenv("CDATA_EMAIL", EMAIL)
        monkeypatch.setenv("CDATA_ACCESS_TOKEN", TOKEN)
        monkeypatch.setenv("WH_CONN", "Snowflake_WH")
        monkeypatch.setenv("REVIEW_QUEUE_TABLE", "Snowflake_WH.WH_DATA.REVIEW_QUEUE")
        monkeypatch.setattr("gbench.retry.FIRST_WAIT_S", 0)
        yield api
