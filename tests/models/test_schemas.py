"""A union at the top of a tool's schema."""

import pytest

from gbench.models.schemas import without_top_level_union

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
BY_NAME = {"type": "object", "properties": {"id": TEXT, "name": TEXT}, "required": ["id", "name"]}
BY_SIZE = {"type": "object", "properties": {"id": NUMBER, "size": NUMBER}, "required": ["id"]}


@pytest.mark.parametrize(
    ("union", "required"), [("anyOf", ["id"]), ("oneOf", ["id"]), ("allOf", ["id", "name"])]
)
def test_branches_become_one_object(union, required):
    definitions = {"$defs": {"by/size": {"anyOf": [BY_SIZE]}}}
    schema = definitions | {union: [BY_NAME, {"$ref": "#/$defs/by~1size"}], "not": {}}
    assert without_top_level_union(schema) == definitions | {
        "type": "object",
        "properties": {"id": TEXT, "name": TEXT, "size": NUMBER},
        "required": required,
    }


@pytest.mark.parametrize(
    "schema",
    [
        BY_NAME,
        {"type": "array", "anyOf": [BY_NAME]},
        {"anyOf": [BY_NAME, True]},
        {"anyOf": [{"$ref": "other.json"}]},
        {"anyOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}},
    ],
)
def test_a_schema_that_cannot_or_need_not_be_merged_is_left_alone(schema):
    assert without_top_level_union(schema) is schema
