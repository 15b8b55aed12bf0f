"""Structured content reaches the model when the text lacks it, and only then."""

import csv
import io
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import types
from mcp.server import MCPServer
from pydantic import BaseModel

from gbench.gateway.content import flatten
from gbench.gateway.session import connect

CELL = st.one_of(
    st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
)
ROWS = st.lists(st.fixed_dictionaries({"id": st.integers(), "value": CELL}), min_size=1)


def shown(data, *texts):
    content = [types.TextContent(type="text", text=text) for text in texts]
    return flatten(types.CallToolResult(content=content, structured_content=data))


def as_csv(rows):
    csv.writer(file := io.StringIO()).writerows([rows[0], *map(dict.values, rows)])
    return [file.getvalue()]


LAYOUTS = [
    lambda rows: [json.dumps(rows, indent=2)],
    lambda rows: [json.dumps(row, indent=2) for row in rows],
    lambda rows: [f"Found these:\n```json\n{json.dumps(rows)}\n```"],
    lambda rows: [
        "|Id|Value|\n" + "\n".join(f"| {row['id']:,} | {row['value']} |" for row in rows)
    ],
    as_csv,
]


@settings(derandomize=True, deadline=None)
@given(ROWS, st.sampled_from(LAYOUTS), st.sampled_from(["result", "rows"]))
def test_the_same_data_is_sent_once_and_more_data_is_never_lost(rows, layout, key):
    texts = layout(rows)
    assert shown({key: rows}, *texts) == "\n".join(texts)
    more = {key: [*rows, {"id": 0, "value": "unheardof"}]}
    assert json.loads(shown(more, *texts).rpartition("\n")[2]) == more


MILLS = [{"name": f"Mill {n}", "sacks": 1200.0 + n, "open": True} for n in range(3)]
TABLE = "| Name | Sacks | Open |\n" + "\n".join(f"| Mill {n} | 1,20{n} | Yes |" for n in range(3))
DUE = "| Due at | N |\n|-|-|\n| 2026-01-02 | 1,234.50 |"


@pytest.mark.parametrize(
    ("data", "text", "added"),
    [
        ({"rows": MILLS}, TABLE, None),
        ({"rows": MILLS}, yaml.safe_dump(MILLS), None),
        ({"mills": MILLS}, TABLE, None),
        ({"old": MILLS, "new": [{"a": 1}]}, TABLE, {"old": MILLS, "new": [{"a": 1}]}),
        ({"rye": 2, "spelt": 1}, "2 bins, 1 query", {"rye": 2, "spelt": 1}),
        ({"delta": -50}, "delta: 50", {"delta": -50}),
        ({"delta": -50}, "delta: -50", None),
        ({"rows": [["Ann", None, 3], ["Bob", 4, None]]}, "Ann,,3\nBob,4,", None),
        ({"rows": [{"dueAt": "2026-01-02T00:00:00Z", "n": 1234.5}]}, DUE, None),
        ({"dueAt": "2026-01-02T09:30:00Z"}, DUE, {"dueAt": "2026-01-02T09:30:00Z"}),
        ({"result": []}, "[]", None),
        ({"rows": MILLS, "next": "p2"}, TABLE, {"next": "p2"}),
        ({"open": 3, "total": 3}, "3 mills", {"open": 3, "total": 3}),
        ({"sacks": [1, 0, 0, 1]}, "1 page, 0 errors", {"sacks": [1, 0, 0, 1]}),
        ({"sacks": 12}, "120 mills", {"sacks": 12}),
        ({"rye": {}, "spelt": {}}, "Two bins", {"rye": {}, "spelt": {}}),
    ],
)
def test_only_what_the_text_lacks_is_added(data, text, added):
    rest = shown(data, text).removeprefix(text)
    assert (json.loads(rest) if rest else None) == added


class Sack(BaseModel):
    name: str
    share: float


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("kind", "value", "added"),
    [
        (list[list[str | int | None]], [["Ann", None, 3], ["Bob", 4, None]], True),
        (list[list[int]], [[1, 2], [3], [4, 5]], True),
        (list[int | None], [1, None, 2], True),
        (list[str], ["rye", "spelt"], False),
        (list[Sack], [Sack(name="rye", share=0.00002), Sack(name="spelt", share=1e21)], False),
    ],
)
async def test_an_sdks_list_keeps_its_shape_and_is_sent_once(kind, value, added):
    server = MCPServer("mill")

    @server.tool()
    def get_list() -> kind:
        return value

    async with connect(server) as session:
        *_, last = flatten(await session.call("get_list", {})).splitlines()
    assert json.loads(last) == {"result": value} if added else "result" not in last
