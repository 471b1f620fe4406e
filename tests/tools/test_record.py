import asyncio
from datetime import date
from typing import Literal

import pytest

from tooltriage import InputError, Router, Tool, tool
from tooltriage.models import ScriptedModel
from tooltriage.tools.loading import load_tools


def test_the_schema_comes_from_the_types_and_the_docstring():
    @tool(kind="computes", price=0.5)
    async def shift(day: date, unit: Literal["day", "week"] = "day"):
        """Move a date.

        Args:
            day: Where to start.
        """
        return day.year

    assert (shift.name, shift.description, shift.kind, shift.price) == (
        "shift",
        "Move a date.",
        "computes",
        0.5,
    )
    assert shift.parameters["required"] == ["day"]
    assert shift.parameters["properties"] == {
        "day": {"type": "string", "format": "date", "description": "Where to start."},
        "unit": {"type": "string", "enum": ["day", "week"], "default": "day"},
    }
    assert asyncio.run(shift("2024-02-29")) == 2024


def takes_a_lock(lock: asyncio.Lock):
    """Documented."""


def routed(*tools):
    return Router(ScriptedModel([]), tools=tools)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tool(lambda: 1), "needs a docstring"),
        (lambda: tool(takes_a_lock), "type that JSON cannot hold"),
        (lambda: tool(lambda *parts: 1, description="d"), "cannot be passed by keyword"),
        (lambda: Tool("t", "d", kind="writes"), "kind must be one of"),
        (lambda: Tool("t", "d", price=-1), "price must be"),
        (lambda: Tool("t", "d", kind="acts", cache_seconds=5), "cannot be cached"),
        (lambda: routed("calculator"), "from a function, not str"),
        (lambda: routed(Tool("t", "d")), "has no function"),
        (lambda: routed(*[Tool("t", "d", function=print)] * 2), "2 tools are named 't'"),
        (lambda: routed(Tool("t", "d", {"properties": {"a": {"type": "float"}}}, print)), "no JSON schema"),
    ],
)
def test_a_mistake_in_a_tool_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_tools_load_by_name_reference_and_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    plain = 'from os.path import join\ndef {0}():\n    "Doc."\ndef helper(): pass\nALL = [{0}]\n'
    (tmp_path / "listed_tools.py").write_text(plain.format("one"))
    (tmp_path / "a,b.py").write_text(plain.format("two"))
    loaded = load_tools(["calculator, listed_tools:ALL", str(tmp_path / "a,b.py")])
    assert [each.name for each in loaded] == ["calculator", "one", "two"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [("calc", "Choose from calculator"), ("none.py", "no Python file"), ("os:nil", "Cannot load")],
)
def test_a_wrong_spec_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        load_tools([spec])


def test_tools_from_one_def_share_cached_results_only_if_built_alike():
    def built_with(source, **options):
        def orders() -> str:
            """List the orders."""
            return str(source)

        return tool(orders, kind="perceives", cache_seconds=60, **options).cache_identity

    assert built_with("ana") == built_with("ana") != built_with("bob")
    assert built_with(object()) != built_with(object())
    assert built_with(object(), cache_scope="ana") == built_with(object(), cache_scope="ana")
    edits = [Tool("t", "d", function=each) for each in (lambda: 1, lambda: 2, lambda user="ana": 2)]
    assert len({each.cache_identity for each in edits}) == 3
