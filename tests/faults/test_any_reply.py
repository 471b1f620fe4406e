"""Nothing that a model or its server says gives a traceback."""

import contextlib
import json

import pytest
from chat_server import Response, choice, completion
from families import load_question, loads, maker
from fuzzing import edits_of, json_values, seeded, texts
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scripts import LOST, MIDDLING, calls, scripted

from tooltriage import Router, Toolbox, TooltriageError, tool
from tooltriage.core.errors import NoAnswerError
from tooltriage.decide.decompose import MAX_PARTS, _references, read_split
from tooltriage.decide.signals.reported import read_score
from tooltriage.models import ScriptedModel
from tooltriage.models.openai import OpenAIModel
from tooltriage.models.openai.rejection import Rejection
from tooltriage.models.protocol import Completion
from tooltriage.sandbox import Sandbox
from tooltriage.toolmaker.code import completed, extract_code, parse_code
from tooltriage.tools.calls import BadCallsError, read_calls

PROSE = [
    "Answer: ",
    "####",
    "(A)",
    "B.",
    "Ada",
    "true",
    "I don't know",
    "85",
    "0.9",
    ".",
    "%",
    "/10",
    "1/0",
    "**",
]
SPLITS = [
    "\n1. Who is Ada?",
    "\n2. Where was she born?",
    "\n- ",
    "#1",
    "#0",
    "#",
    "[",
    "]",
    '"Why?"',
    ",",
    "simple",
]
CALLS = ['[{"name": "add", "arguments": ', '{"a": 1}', '{"a": "', "$", "#", "1", *"[]{}\":,'\\", "```", "/*"]
CODE = [
    "```python\n",
    "\n```",
    "~~~",
    "f(",
    ")",
    "[",
    "]",
    "1",
    "a=",
    "rows",
    ",",
    "**",
    "+1j",
    "print(",
    "\t",
    "$",
]
DEEP = "+1" * 1500
LINES = [
    "crates, kg = 14, 25",
    "print(14 * 25)",
    "print(f'{14 * 25}', *[], end='')",
    "print()",
    "def f(a, b=25, *c, d=1, **e):\n    return a * b",
    "def f(a, /, b):\n    global x\n    return a * b",
    "async def g(): yield",
    "class f: pass",
    "print(f(14, 25))",
    "f(14, b=25); f(3, 8)",
    "f(*[14, 25], **{})",
    "from math import *",
    "from __future__ import annotations",
    "if __name__ == '__main__':\n    print((x := 14) * 25)",
    "match 14:\n    case 14: print(14 * 25)",
    "'\\ud83d' * 0 or 14 * 25",
    "# \ud83d",
    f"print(14 * 25 + 0 * 0x{'f' * 4000})",
    f"print(14 * 25 + 0 * (1{DEEP[:800]}))",
]


@tool
def add(a: int) -> int:
    """Add one to a number."""
    return a + 1


@settings(seeded, max_examples=50)
@given(
    texts(*PROSE), texts(*SPLITS), st.sampled_from([LOST, MIDDLING]), st.sampled_from([None, ["1", "Ada"]])
)
def test_any_draft_confidence_or_reading(reply, split, chance, choices):
    lines = dict.fromkeys(("work", "recall", "read", "combine", "verbalised", "p_true"), reply)
    model = scripted(draft=[(reply, chance), split], split=split, **lines)
    signals = "probability,agreement,verbalised,p_true"
    router = Router(model, confidence=signals, retriever=lambda query: ["Ada"], programs=False)
    for question in ("Who is the heir of the father of Ada?", "What is 2 + 2?"):
        assert json.dumps(router.ask(question, choices=choices).to_dict(), allow_nan=False)


@seeded
@given(texts(*PROSE, most=4))
def test_any_score(reply):
    assert 0 <= (read_score(reply) or 0) <= 1


@seeded
@given(texts(*SPLITS))
def test_any_split(reply):
    with contextlib.suppress(NoAnswerError):
        parts = read_split(reply, ["Why?"])
        assert 2 <= len(parts) <= MAX_PARTS
        assert all(_references(part, "") <= set(range(1, at)) for at, part in enumerate(parts, start=1))


@seeded
@given(texts(*CALLS) | edits_of(json.loads(calls(("add", {"a": 1})))).map(json.dumps), st.booleans())
@example(calls(("add", {"a": "$" + "1" * 5000}), ("add", {"a": "#" + "1" * 5000})), True)
@example(CALLS[0] + '{"a": ' + "[" * 900 + "]" * 900 + "}}]", True)
def test_any_tool_call(reply, may_refer):
    with contextlib.suppress(BadCallsError):
        for call in read_calls(Completion(reply), {"add": add}, references=may_refer):
            assert str(call).startswith("add(a=")


@seeded
@given(texts(*CODE))
@example(f"f({'9' * 400}+1j)")
@example(f"f(0x{'f' * 4000})")
@example(f"f(a=0x{'f' * 4000})")
@example(f"f(1{DEEP})")
def test_any_program(reply):
    code = extract_code(reply)
    if parse_code(code):
        assert parse_code(completed(code))


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as box:
        yield box


@settings(seeded, max_examples=15)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=3).map("\n".join))
@example(LINES[-1])
@example(LINES[-2])
@example(f"{LINES[4]}\n{LINES[8]}")
def test_any_reply_to_the_toolmaker(tmp_path_factory, sandbox, reply):
    box = Toolbox(tmp_path_factory.mktemp("box"), sandbox=sandbox)
    for name in box.make(loads()[:4], ScriptedModel(lambda *_: reply)).made:
        assert box.verify(name) == {name: None}
        assert Router(maker(), toolbox=box).ask(load_question(2, 4, "Ines")).answer == "8"


TOKEN = {"token": "Ada", "logprob": -0.1, "bytes": [65, 100, 97]}
COMPLETION = completion(
    choice(
        "Ada",
        tokens=[TOKEN | {"top_logprobs": [dict(TOKEN), {"token": "Bo", "logprob": -3}]}],
        tool_calls=[{"function": {"name": "add", "arguments": "{}"}}],
        refusal=None,
    ),
    usage={"prompt_tokens": 5, "completion_tokens": 1, "completion_tokens_details": {"reasoning_tokens": 0}},
).body


@settings(seeded, max_examples=60)
@given(edits_of(json.loads(json.dumps(COMPLETION))))
@example(COMPLETION | {"usage": {"prompt_tokens": 10**400, "completion_tokens": -1}})
def test_any_completion(server, body):
    if not hasattr(server, "router"):  # One for all examples, since a client takes long to set up.
        server.router = Router(OpenAIModel("x", prompt_price=1, completion_price=1), programs=False)
    server.script(Response(200, body))
    with contextlib.suppress(TooltriageError):
        assert json.dumps(server.router.decide("Who?").to_dict(), allow_nan=False)


ERROR = {
    "error": {"message": "Unknown n.", "param": "n", "code": 1},
    "detail": [{"loc": ["n"], "msg": "No."}],
}


@seeded
@given(st.integers(200, 599), (edits_of(ERROR) | json_values).map(json.dumps) | texts(*CALLS))
@example(400, "[" * 100_000)
def test_any_error(status, body):
    rejection = Rejection.parse(status, body)
    assert rejection.refused_field(["n"]) in ("n", None)
    assert "\n" not in str(rejection.to_error("x", "URL", ["key"], "Set it."))
