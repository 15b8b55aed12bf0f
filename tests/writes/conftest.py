from contextlib import closing

import pytest

from gbench.study.database import locate
from tests.data.conftest import postgres, postgres_server  # noqa: F401
from tests.stub.sql_server import connect

SHOP = """
CREATE TABLE customers (id {serial}, name TEXT, credit DOUBLE PRECISION, photo {blob});
CREATE TABLE orders (id {serial}, customer_id INTEGER, note TEXT, token TEXT DEFAULT ({random}),
                     placed TIMESTAMP DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE lines (id {serial}, order_id INTEGER REFERENCES orders (id), item TEXT);
CREATE TABLE visits (day TEXT, page TEXT);
CREATE VIEW names AS SELECT name FROM customers;
INSERT INTO customers (name, credit) VALUES ('Ann', 19.99), ('Bo', 5), ('Cy', NULL);
INSERT INTO orders (customer_id, note) VALUES (1, 'first');
INSERT INTO lines (order_id, item) VALUES (1, 'tea');
INSERT INTO visits VALUES ('mon', 'a'), ('mon', 'a'), ('mon', 'b'), ('tue', NULL)
"""
DIALECTS = {
    "sqlite": ("INTEGER PRIMARY KEY", "BLOB", "hex(randomblob(8))"),
    "duckdb": ("INTEGER PRIMARY KEY DEFAULT nextval('s')", "BLOB", "uuid()::TEXT"),
    "postgresql": ("SERIAL PRIMARY KEY", "BYTEA", "gen_random_uuid()::TEXT"),
}


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def execute(address, sql):
    with closing(connect(address)) as connection:
        if sql.startswith("SELECT"):
            return connection.execute(sql).fetchall()
        return getattr(connection, "executescript", connection.execute)(sql)


@pytest.fixture
def make_shop(request, tmp_path):
    def make(kind="sqlite", more=""):
        serial, blob, random = DIALECTS[kind]
        sql = SHOP.format(serial=serial, blob=blob, random=random)
        if kind == "duckdb":
            first, *rest = sql.split("nextval('s')")
            sql = "".join(f"CREATE SEQUENCE s{n};" for n in range(len(rest))) + first
            sql += "".join(f"nextval('s{n}'){part}" for n, part in enumerate(rest))
        is_file = kind != "postgresql"
        address = f"{tmp_path}/shop.{kind}" if is_file else request.getfixturevalue("postgres").url
        execute(address, f"{sql}; {more}")
        return locate(address, tmp_path)

    return make
