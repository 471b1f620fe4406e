"""Each codec against itself, and against the types and stream helpers of the providers' SDKs."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage.core.turn import Scope
from tooltriage.wire import CHAT, CODECS, MESSAGES, RESPONSES
from tooltriage.wire.vocabulary import Call, Message, Reply, Request, Tokens, Tool

each_codec = pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.name)
CALLS = (Call("web_search", '{"q": "Peru"}', "call_1"), Call("mail", "{}", "call_2"))
REQUEST = Request(
    "m",
    (
        Message("system", "Be kind."),
        Message("user", "Hello"),
        Message("assistant", "Hi."),
        Message("user", "Where is Lima?"),
        Message("assistant", "One moment.", CALLS),
        Message("tool", "In Peru", call_id="call_1"),
        Message("tool", "Sent", call_id="call_2"),
    ),
    (Tool("web_search", "Searches.", {"type": "object"}), Tool("mail", "", {"type": "object"})),
    max_tokens=50,
    schema={"type": "object"},
    stream=True,
)
REPLY = Reply("One moment.", CALLS, "calls", Tokens(100, 20, 60, 30, 5), "m", "id_1")


@each_codec
def test_a_request_survives_writing_and_reading(codec):
    assert codec.read_request(json.loads(json.dumps(codec.write_request(REQUEST)))) == REQUEST


def test_a_request_is_a_turn():
    turn = REQUEST.turn(Scope())
    question = turn.question
    assert (question.text, question.instructions, len(question.history)) == ("Where is Lima?", "Be kind.", 2)
    assert [step.calls for step in question.steps] == [("web_search", "mail"), (), ()]
    assert [tool.public for tool in turn.tools] == [True, False]
    assert replace(REQUEST, previous="resp_1").turn(Scope()).question is None


@each_codec
@pytest.mark.parametrize("finish", ["calls", "stop", "length", "refusal"])
def test_a_reply_survives_whole_and_streamed(codec, finish):
    reply = replace(REPLY, finish=finish, calls=CALLS if finish == "calls" else ())
    document = codec.write_reply(reply)
    events = list(codec.events(document))
    assert codec.read_reply(document) == codec.read_stream(events) == reply
    begun = codec.read_stream(events[: -1 if codec is RESPONSES else -2])
    assert (begun.text, begun.finish) == (reply.text, None)


def test_what_is_written_fits_the_sdks_types():
    from anthropic.types import Message, RawMessageStreamEvent
    from openai.types.chat import ChatCompletion, ChatCompletionChunk
    from openai.types.responses import Response, ResponseStreamEvent
    from pydantic import TypeAdapter

    types = [
        (CHAT, ChatCompletion, ChatCompletionChunk),
        (RESPONSES, Response, ResponseStreamEvent),
        (MESSAGES, Message, RawMessageStreamEvent),
    ]
    for codec, whole, event in types:
        document = codec.write_reply(REPLY)
        assert whole.model_validate(document).id == "id_1"
        assert TypeAdapter(list[event]).validate_python(list(codec.events(document)))


def test_hosted_search_is_public_unless_it_is_limited_to_sites():
    tools = {
        RESPONSES: [
            {"type": "web_search_2025_08_26"},
            {"type": "web_search", "filters": {"allowed_domains": ["a"]}},
        ],
        MESSAGES: [
            {"type": "web_search_20260209", "name": "web_search", "allowed_domains": d} for d in ([], ["a"])
        ],
    }
    for codec, listed in tools.items():
        request = codec.read_request({"tools": listed})
        assert [(each.name, each.hosted) for each in request.tools] == [("web_search", True)] * 2
        assert [each.public for each in request.turn(Scope()).tools] == [True, False]


def test_reasoning_and_hosted_calls_belong_to_the_answer_that_they_led_to():
    items = [
        {"type": "reasoning", "encrypted_content": "x"},
        {"type": "web_search_call", "id": "1", "action": {"query": "Lima"}},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "In Peru."}]},
    ]
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "x"},
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "Lima"}},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": []},
        *({"type": "text", "text": text} for text in ("In ", "Peru.")),
    ]
    expected = Reply("In Peru.", (Call("web_search", '{"query": "Lima"}', "1", hosted=True),), thought=True)
    for codec, document in [
        (RESPONSES, {"output": items, "status": "completed"}),
        (MESSAGES, {"content": blocks, "stop_reason": "end_turn"}),
    ]:
        assert codec.read_reply(document) == expected
        rebuilt = {}
        for event in codec.events(document):
            codec.join(rebuilt, event)
        assert document.items() <= rebuilt.items()


def test_calls_that_share_an_index_are_parted_by_their_ids():
    pieces = [("a", "web_", ""), (None, "search", "{}"), ("b", "mail", "{}")]
    calls = [{"index": 0, "id": id_, "function": {"name": n, "arguments": a}} for id_, n, a in pieces]
    reply = CHAT.read_stream({"choices": [{"delta": {"tool_calls": [call]}}]} for call in calls)
    assert reply.calls == (Call("web_search", "{}", "a"), Call("mail", "{}", "b"))


def _damaged(value, draw):
    if draw(st.integers(0, 11)) == 0:
        return draw(st.sampled_from([None, 3, -1, True, "", "x", [], [None], [[]], {}, {"type": []}]))
    if isinstance(value, dict):
        return {name: _damaged(each, draw) for name, each in value.items()}
    return [_damaged(each, draw) for each in value] if isinstance(value, list) else value


@each_codec
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_reading_never_raises(codec, data):
    reply = codec.write_reply(REPLY)
    request, whole, *events = (
        {name: _damaged(value, data.draw) for name, value in document.items()}
        for document in (codec.write_request(REQUEST), reply, *codec.events(reply))
    )
    assert codec.read_request(request).turn(Scope()).watched
    assert isinstance(codec.read_reply(whole).text + codec.read_stream(events).text, str)
