import io
import json
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import chain, repeat
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage.sandbox.decode import _BUILDERS, decode
from tooltriage.sandbox.encode import encode
from tooltriage.sandbox.reply import CHUNK_BYTES, Reply

text = st.text(st.characters(exclude_categories=()) | st.sampled_from('"\\[]{}\ud83d\ude00'), max_size=8)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers().map(lambda n: n * 10**5000),
    st.floats(),
    st.complex_numbers(),
    text,
    st.binary(max_size=8),
    st.fractions(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.datetimes(timezones=st.none() | st.just(UTC)),
    st.times(),
    st.timedeltas(),
)
keys = scalars | st.tuples(scalars, scalars) | st.frozensets(scalars, max_size=2)
values = st.recursive(
    keys | st.lists(st.dates() | st.none(), max_size=3),
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        st.lists(inner, max_size=4).map(tuple),
        st.sets(keys, max_size=3),
        st.dictionaries(keys | st.sampled_from(list(_BUILDERS)), inner, max_size=3),
        st.lists(st.fixed_dictionaries({"a": inner, "b": scalars}), max_size=3),
    ),
    max_leaves=8,
)
tagged_nonsense = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "0x0", "1", "sNaN", "2024-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(
            lambda tag, content: {tag: content}, st.sampled_from([*_BUILDERS, "rows", "other"]), inner
        )
    ),
    max_leaves=8,
)


def exactly(value):
    """A form that tells 1 from 1.0 and True, and in which NaN equals itself."""
    if isinstance(value, dict):
        return "dict", [exactly(item) for item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [exactly(item) for item in value]
    if isinstance(value, set | frozenset):
        return type(value), sorted(str(exactly(item)) for item in value)
    if type(value) is int:
        return hex(value)
    return type(value), value.isoformat() if hasattr(value, "isoformat") else repr(value)


def result_of(body):
    reply = Reply()
    reply.read_from(io.BytesIO(b"\xff" + body).read)
    return reply.result(lambda: 0)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(values)
def test_values_survive_the_crossing_both_ways(box, value):
    result = box.call("def same(x): return x", "same", value)
    assert result.ok
    assert exactly(result.value) == exactly(value)


@settings(derandomize=True, deadline=None)
@given(values, st.data())
def test_a_truncated_reply_is_an_error(value, data):
    body = encode((None, value))
    assert result_of(body[: data.draw(st.integers(0, len(body) - 1))]).error.startswith("ReplyError")


@settings(derandomize=True, deadline=None)
@given(values, st.integers(0), st.binary(min_size=1, max_size=3))
def test_a_corrupted_reply_never_raises(value, position, noise):
    body = bytearray(encode((None, value)))
    position %= len(body)
    body[position : position + 1] = noise
    result = result_of(bytes(body))
    assert result.ok == (result.error is None)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(tagged_nonsense)
def test_misused_tags_never_raise(content):
    result = result_of(json.dumps({"tuple": [None, content]}).encode())
    assert result.ok or result.error.startswith("ReplyError")


fragments = st.sampled_from(
    [b"\xff", b'{"tuple":[', b"null,", b"null]}", b'"\\ud800",', b"[" * 500, b"9" * 5000]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(fragments | st.binary(min_size=1), max_size=6), st.booleans(), st.sampled_from([None, 0, -9]))
def test_any_stream_from_a_child_ends_in_a_printable_result(chunks, endless, status):
    stream = chain(chunks, repeat(b"x" * CHUNK_BYTES if endless else b""))
    reply = Reply()
    with mock.patch("tooltriage.sandbox.reply.MAX_REPLY_BYTES", CHUNK_BYTES):  # Quicker to fill.
        reply.read_from(lambda size: next(stream))
        result = reply.result(lambda: status)
    assert result.ok == (result.error is None)
    assert f"{result.stdout}{result.error}".encode()
    assert not endless or result.error.startswith("OutputLimitError")


@pytest.mark.parametrize(
    "body", [pickle.dumps((None, 1)), b"1", b'{"tuple":[1,2]}', b'{"tuple":["",null]}', b"{}"]
)
def test_a_reply_of_the_wrong_shape_is_an_error(body):
    assert result_of(body).error.startswith("ReplyError")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: '["]]",' * 100_000, "nested too deeply"),
        (lambda: "[" + "[]," * 2_000_001 + "0]", "too many containers"),
        (lambda: json.dumps({"rows": [["a"], [[0] * 2_000_001]]}), "too many containers"),
        (lambda: json.dumps({"set": [n * (2**61 - 1) for n in range(1000)]}), "share a hash"),
        (lambda: json.dumps({"fraction": ["f" * 10**5, "e" * 10**5]}), "fraction too large"),
        (lambda: json.dumps([{"array": ["b", 3]}] * 2) + "\0abcd", "malformed array"),
    ],
)
def test_data_that_would_stall_the_host_is_refused(make, reason):
    with pytest.raises(ValueError, match=reason):
        decode(make().encode())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "from collections import *; Counter('aa'), deque([1]), namedtuple('P', 'x')(1)",
            ({"a": 2}, [1], (1,)),
        ),
        ("range(2), {1: 2}.items(), bytearray(b'a')", ([0, 1], [(1, 2)], b"a")),
        ("import numpy as n; n.int64(1), n.float32(.5), n.bool_(1), n.longdouble(2)", (1, 0.5, True, 2.0)),
        ("import numpy as n; n.eye(2, dtype=int), n.array(['a'])", ([[1, 0], [0, 1]], ["a"])),
        ("import numpy as n; n.array(['2024-01-02', 'NaT'], 'M8[ns]')", [datetime(2024, 1, 2), None]),
        (
            "from sympy import *; S(2), S(1) / 3, S(.5), oo, S(1) > 0",
            (2, Fraction(1, 3), 0.5, float("inf"), True),
        ),
        (
            "from sympy import *; x = Symbol('x'); solve(x**2 - 2), solveset(x - 1)",
            (["-sqrt(2)", "sqrt(2)"], {1}),
        ),
        ("from sympy import *; Matrix([[1, pi]])", [[1, "pi"]]),
        (
            "import pandas as p; p.Series({'a': 1}), p.Series([1, 2], ['a', 'a'])",
            ({"a": 1}, [("a", 1), ("a", 2)]),
        ),
        ("import pandas as p; p.Series(['a', 'a']).unique(), p.NA, p.NaT", (["a"], None, None)),
        (
            "import pandas as p; p.Timestamp('2024'), p.Timedelta(days=1)",
            (datetime(2024, 1, 1), timedelta(1)),
        ),
        ("import pandas as p; p.DataFrame({'k': [1, 2], 'v': [.5, 1]})[1:]", [{"k": 2, "v": 1.0}]),
        (
            "import pandas as p; p.DataFrame({'k': [7, 7], 'v': [1, 2]}).groupby('k').sum()",
            [{"k": 7, "v": 3}],
        ),
    ],
)
def test_other_types_come_back_as_plain_data(box, source, expected):
    result = box.run(source)
    assert result.error is None
    assert exactly(result.value) == exactly(expected)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("map(str, [1])", "TypeError: a value of type map cannot enter or leave the sandbox; convert it"),
        ("x = []; x.append(x); x", "ValueError: the value contains itself"),
        ("x = {}; x['a'] = [x, x]; x", "ValueError: the value contains itself"),
        (
            "import pandas; pandas.DataFrame([[1, 2]], columns=['a', 'a'])",
            "ValueError: the DataFrame has two",
        ),
    ],
)
def test_a_value_that_cannot_cross_is_an_error(box, source, error):
    assert box.run(source).error.startswith(error)


def test_an_argument_that_cannot_cross_is_the_callers_mistake(box):
    with pytest.raises(TypeError, match="object cannot enter"):
        box.run("x", {"x": object()})


def test_a_large_table_crosses_as_rows_and_as_columns(box):
    columns = {"n": list(range(100_000)), "day": [date(2024, 1, 1), None] * 50_000, "text": ["é"] * 100_000}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows[0]["n"] = columns["n"][0] = Decimal("0.5")
    assert box.run("rows", {"rows": rows}).value == rows
    assert box.run("import pandas; pandas.DataFrame(t).count()", {"t": columns}).value["day"] == 50_000
