import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types

from gbench.gateway.layers.find_run import signatures
from gbench.gateway.layers.find_run.session import as_record
from gbench.records import Tool
from gbench_lab.studies.catalog import tools


def tool_with(properties, **schema):
    parameters = {"type": "object", "properties": properties} | schema
    return Tool(name="crm_log", description="Log a\n  call.", parameters=parameters)


def test_the_notation():
    tool = tool_with(
        {
            "id": {"type": "string", "title": "Id", "description": "Record id"},
            "kind": {"type": "string", "enum": ["call", "note"]},
            "on": {"type": "string", "format": "date"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "limit": {"type": "integer", "default": 5},
        },
        required=["id"],
    )
    assert signatures.write(tool) == (
        'crm_log(id:str(Record id),kind?:call|note,on?:date,tags?:str[],limit?:int{"default":5})'
        " Log a call."
    )


@pytest.mark.parametrize(
    ("inner", "word"),
    [
        ({"type": "string"}, "str"),
        ({"type": "array", "items": {"type": "integer"}}, "int[]"),
        ({"type": "string", "enum": ["C", "P"]}, "C|P"),
    ],
)
def test_a_value_that_may_be_null(inner, word):
    tool = tool_with({"a": {"anyOf": [inner, {"type": "null"}]}})
    assert signatures.write(tool) == f"crm_log(a?:{word}|null) Log a call."


def test_real_descriptors_read_back_from_the_notation(published):
    for row in (published / "livemcpbench/tools.jsonl").read_bytes().splitlines():
        tool = as_record(types.Tool.model_validate_json(row))
        (line,) = signatures.write(tool).splitlines()
        assert line.startswith(f"{tool.name}(")
        assert signatures.read(line) == signatures.essentials(tool)


def test_every_bundled_tool_reads_back_from_a_short_line():
    for tool in map(as_record, tools.catalog()):
        line = signatures.write(tool)
        assert line.startswith(f"{tool.name}(")
        assert signatures.read(line) == signatures.essentials(tool)


def test_references_and_a_parameter_called_title_survive():
    definitions = {"Row": {"type": "object", "properties": {"n": {"type": "integer"}}}}
    tool = tool_with({"title": {"$ref": "#/$defs/Row"}}, **{"$defs": definitions})
    read = signatures.read(signatures.write(tool)).parameters
    assert read["properties"] == {"title": {"$ref": "#/$defs/Row"}}
    assert read["$defs"] == definitions


awkward = st.text('ab_ (){}[]|:?,"\n\u2028é', max_size=6)
leaves = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["string", "integer", "object", ["string", "null"]]),
        "description": awkward | st.none(),
        "enum": st.lists(awkward | st.sampled_from(["str", "null", 1]), max_size=3),
        "format": st.sampled_from(["date", "uuid"]),
    },
)
schemas = st.recursive(
    leaves | st.booleans(),
    lambda inner: (
        inner.map(lambda s: {"type": "array", "items": s})
        | inner.map(lambda s: {"anyOf": [s, {"type": "null"}]})
    ),
)
names = awkward | st.sampled_from(["a", "b"])


@given(names, awkward, st.dictionaries(names, schemas, max_size=3), st.lists(names, max_size=2))
def test_any_descriptor_reads_back_from_one_line(name, description, properties, required):
    parameters = {"type": "object", "properties": properties, "required": required}
    tool = Tool(name=name, description=description, parameters=parameters)
    line = signatures.write(tool)
    assert "\n" not in line
    assert signatures.read(line) == signatures.essentials(tool)


@pytest.mark.parametrize("line", ["No more tools.", "", "f(a:str", "{broken"])
def test_other_text_is_no_signature(line):
    with pytest.raises(ValueError):
        signatures.read(line)
