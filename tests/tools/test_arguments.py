"""The schema dialects that servers send, and arguments in text form."""

import json

import pytest

from tooltriage import InputError
from tooltriage.models import Completion, ToolCall
from tooltriage.tools import Tool
from tooltriage.tools.calls import BadCallsError, read_calls
from tooltriage.tools.schemas import check_schema

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
PAIR = {"type": "array", "items": [INTEGER, INTEGER]}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def passed(schema, value, **root):
    tool = Tool("stock", "Count.", {"type": "object", "properties": {"x": schema}, **root})
    check_schema(tool)
    (call,) = read_calls(
        Completion("", calls=(ToolCall("stock", json.dumps({"x": value})),)), {"stock": tool}
    )
    return call.arguments["x"]


@pytest.mark.parametrize(
    ("schema", "root", "right", "wrong"),
    [
        (PAIR, DRAFT_7, [1, 4], [1, "many"]),
        (PAIR, {}, [1, 4], [1, "many"]),
        ({"$ref": "#/definitions/pair"}, DRAFT_7 | {"definitions": {"pair": PAIR}}, [1, 4], ["many"]),
        ({"type": "array", "prefixItems": [INTEGER]}, DRAFT_7, [1], ["many"]),
        (INTEGER | {"minimum": 0, "exclusiveMinimum": True}, {}, 1, 0),
        (TEXT | {"nullable": True}, {}, None, 4),
        (TEXT | {"pattern": r"^[\p{L} ]+$"}, {}, "bouilloire à thé", "4"),
        (TEXT | {"pattern": r"^(?<year>\d{4})$"}, {}, "2024", "24"),
    ],
)
def test_each_dialect_is_read_and_enforced(schema, root, right, wrong):
    assert passed(schema, right, **root) == right
    with pytest.raises(BadCallsError):
        passed(schema, wrong, **root)


def test_a_broken_pattern_is_no_schema():
    with pytest.raises(InputError, match="no JSON schema"):
        passed(TEXT | {"pattern": "("}, "a")


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (INTEGER, "4", 4),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "boolean"}, "false", False),
        ({"type": "boolean"}, "True", True),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "4", 4),
        ({"type": "array", "items": TEXT}, '["kettle", "4"]', ["kettle", "4"]),
        ({"type": "array", "items": TEXT}, "['kettle']", ["kettle"]),
        ({"type": "object", "properties": {"n": INTEGER}}, '{"n": "4"}', {"n": 4}),
        (TEXT, "4", "4"),
        ({"type": ["integer", "string"]}, "4", "4"),
    ],
)
def test_a_value_in_text_form_gets_the_type_that_the_schema_asks_for(schema, text, value):
    assert repr(passed(schema, text)) == repr(value)


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (INTEGER, "4.5"),
        (INTEGER, "four"),
        (INTEGER, "true"),
        (INTEGER | {"maximum": 3}, "4"),
        ({"type": "number"}, "NaN"),
        ({"type": "boolean"}, "1"),
        ({"type": "array"}, "1,500"),
        ({"type": "array"}, '["kettle"'),
    ],
)
def test_a_text_that_is_not_plainly_the_value_goes_back(schema, text):
    with pytest.raises(BadCallsError):
        passed(schema, text)
