"""OpenAI's Chat Completions, as its many compatible servers speak it."""

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace

from tooltriage.wire.codec import (
    Codec,
    Json,
    as_arguments,
    at,
    binding_field,
    count_at,
    list_at,
    object_at,
    openai_tokens,
    openai_usage,
    present,
    read_content,
    server_sent,
    text_at,
    texts,
    without,
)
from tooltriage.wire.vocabulary import Call, Finish, Message, Reply, Request, Tokens, Tool

_FREE_VALUES = {
    "tool_choice": "auto",
    "n": 1,
    "modalities": ["text"],
    **dict.fromkeys(("logprobs", "audio", "functions", "web_search_options")),
    # Other servers' ways to force a shape on the text, or to give it sources.
    **dict.fromkeys(("guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs")),
    **dict.fromkeys(("grammar", "json_schema", "documents", "data_sources")),
}
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete"), "stop"),
    **dict.fromkeys(("tool_calls", "function_call"), "stop"),
    "content_filter": "refusal",
    "error": "error",
}
_REASONS = {"calls": "tool_calls", "refusal": "content_filter"}
_STREAMED_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")


class Chat(Codec):
    name, path = "chat", "/chat/completions"

    def read_request(self, body: Json) -> Request:
        caps = (count_at(body, name) for name in ("max_tokens", "max_completion_tokens"))
        shape = object_at(body, "response_format")
        return Request(
            text_at(body, "model"),
            tuple(map(_read_message, list_at(body, "messages"))),
            tuple(map(_read_tool, list_at(body, "tools") or list_at(body, "functions"))),
            max_tokens=min((cap for cap in caps if cap is not None), default=None),
            stops=texts(body.get("stop")),
            schema=None if shape.get("type", "text") == "text" else object_at(shape, "json_schema", "schema"),
            stream=bool(body.get("stream")),
            binding=binding_field(body, _FREE_VALUES),
        )

    def write_request(self, request: Request) -> Json:
        functions = [
            {"name": t.name, "description": t.description, "parameters": t.parameters} for t in request.tools
        ]
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
        return {"model": request.model, "messages": list(map(_write_message, request.messages))} | present(
            tools=[{"type": "function", "function": each} for each in functions],
            max_tokens=request.max_tokens,
            stop=list(request.stops),
            response_format=request.schema and shape,
            stream=request.stream,
        )

    def read_reply(self, document: Json) -> Reply:
        choice = _first_choice(document)
        message = object_at(choice, "message")
        said = _read_message(message | {"role": "assistant"}, joint="")
        reason = text_at(choice, "finish_reason").lower()
        finish = _FINISHES.get(reason, "length") if reason else None
        if finish == "stop":
            finish = "refusal" if message.get("refusal") else "calls" if said.calls else "stop"
        return Reply(
            said.text,
            said.calls,
            "error" if document.get("error") else finish,
            self.read_usage(document.get("usage")),
            text_at(document, "model"),
            text_at(document, "id"),
            tuple(each for each in list_at(choice, "logprobs", "content") if isinstance(each, dict)),
            thought=bool(said.opaque or message.get("reasoning") or message.get("reasoning_content")),
        )

    def write_reply(self, reply: Reply) -> Json:
        choice = {
            "index": 0,
            "message": _write_message(reply.message),
            "finish_reason": _REASONS.get(str(reply.finish), reply.finish),
            "logprobs": {"content": list(reply.logprobs)} if reply.logprobs else None,
        }
        return {
            "id": reply.id or f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": reply.model,
            "choices": [choice],
            "usage": reply.tokens and self.write_usage(reply.tokens),
        }

    def read_usage(self, usage: object) -> Tokens | None:
        return openai_tokens(usage, "prompt_tokens", "completion_tokens")

    def write_usage(self, tokens: Tokens) -> Json:
        return openai_usage(tokens, "prompt_tokens", "completion_tokens")

    def join(self, document: Json, event: Json) -> None:
        document |= present(**without(event, "choices")) | {"object": "chat.completion"}
        (choice,) = document.setdefault("choices", [{"index": 0, "message": {"role": "assistant"}}])
        piece = _first_choice(event)
        delta, message = object_at(piece, "delta"), choice["message"]
        choice |= present(finish_reason=at(piece, "finish_reason"))
        if logprobs := list_at(piece, "logprobs", "content"):
            choice.setdefault("logprobs", {"content": []})["content"] += logprobs
        for name in _STREAMED_TEXTS:
            if text := read_content("assistant", delta.get(name), "").text:
                message[name] = message.get(name, "") + text
        for part in list_at(delta, "tool_calls"):
            _join_call(message.setdefault("tool_calls", []), part)

    def shows_thinking(self, event: Json) -> bool:
        return any(
            text_at(_first_choice(event), "delta", name) for name in ("reasoning", "reasoning_content")
        )

    def events(self, document: Json) -> Iterator[Json]:
        envelope = without(document, "choices", "usage") | {"object": "chat.completion.chunk"}
        choice = _first_choice(document)
        delta = object_at(choice, "message")
        calls = [{**call, "index": index} for index, call in enumerate(list_at(delta, "tool_calls"))]
        first: Json = {"delta": delta | present(tool_calls=calls), "logprobs": choice.get("logprobs")}
        last: Json = {"delta": {}, "finish_reason": choice.get("finish_reason")}
        for piece in (first, last):
            yield envelope | {"choices": [{"index": 0, "logprobs": None, "finish_reason": None} | piece]}
        if document.get("usage"):
            yield envelope | {"choices": [], "usage": document["usage"]}

    def write_stream(self, document: Json) -> bytes:
        return b"".join(map(server_sent, [*map(json.dumps, self.events(document)), "[DONE]"]))


def _first_choice(document: Json) -> Json:
    choices = list_at(document, "choices")
    return next((each for each in choices if isinstance(each, dict) and not each.get("index")), {})


def _read_message(message: object, joint: str = "\n") -> Message:
    read = read_content(at(message, "role"), at(message, "content") or at(message, "refusal"), joint)
    listed = list_at(message, "tool_calls") or filter(None, [at(message, "function_call")])
    calls, call_id = tuple(map(_read_call, listed)), text_at(message, "tool_call_id")
    return replace(read, calls=calls, call_id=call_id, opaque=read.opaque or bool(at(message, "tools")))


def _read_call(call: object) -> Call:
    inner = at(call, "function") or at(call, "custom") or call
    arguments = at(inner, "input") or at(inner, "arguments")
    return Call(text_at(inner, "name"), as_arguments(arguments), text_at(call, "id"))


def _read_tool(tool: object) -> Tool:
    inner = at(tool, "function") or at(tool, "custom") or tool
    name = text_at(inner, "name")
    description, parameters = text_at(inner, "description"), object_at(inner, "parameters")
    return Tool(name or text_at(tool, "type"), description, parameters, hosted=not name)


def _write_message(message: Message) -> Json:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    content = message.text or (None if calls else "")
    return {"role": message.role, "content": content} | present(
        tool_calls=calls, tool_call_id=message.call_id
    )


def _join_call(calls: list[Json], part: object) -> None:
    """A name may come in pieces. Some servers give every call one index, and only a new id parts them."""
    index, id_ = at(part, "index"), text_at(part, "id")
    call = next((each for each in reversed(calls) if each["index"] == index), None)
    if call is None or (id_ and id_ != call["id"]):
        call = {"index": index, "id": id_, "type": "function", "function": {"name": "", "arguments": ""}}
        calls.append(call)
    piece = _read_call(part)
    call["function"]["name"] += piece.name
    call["function"]["arguments"] += piece.arguments
