"""Logs hold requests and replies without naming their API, or respelt. This finds the codec for each."""

import json
import re
from dataclasses import replace
from typing import Any

from tooltriage.wire import CHAT, MESSAGES, RESPONSES
from tooltriage.wire.codec import (
    Codec,
    Json,
    as_arguments,
    at,
    count_at,
    joined,
    list_at,
    object_at,
    parse_object,
    text_at,
    without,
)
from tooltriage.wire.vocabulary import Message, Reply, Request, Tokens, Tool

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "model": "assistant"}
_OWN_BLOCKS = ("tool_use", "tool_result", "server_tool_use", "thinking", "redacted_thinking")
_REPEATED_BLOCKS = ("tool_use", "tool_call", "function_call")
_SILENT_BLOCKS = ("reasoning", "thinking", "server_tool_call_response")
_KEYED_PARTS = (
    *("text", "toolUse", "toolResult"),
    *("functionCall", "function_call", "functionResponse", "function_response"),
)


def first_of(record: object, *names: str) -> Any:
    return next((value for name in names if (value := at(record, name))), None)


def decoded(value: object) -> Any:
    """Exports often hold JSON as text, and some hold that text as JSON again."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def read_request(given: object, settings: object = None) -> Request:
    """Of a request's body, or of its messages alone. `settings` are fields that the log keeps apart."""
    body = object_at(settings) | (given if isinstance(given, dict) else {"messages": given})
    said = body.get("messages") or body.get("input") or []
    said = said if isinstance(said, list) else [{"role": "user", "content": said}]
    if said and isinstance(said[0], list):  # LangChain logs a batch of one.
        said = said[0]
    # Langfuse lists LangChain's tools as messages.
    listed = [each for each in said if at(each, "role") == "tool" and _is_definition(each)]
    tools = (list_at(body, "tools") or list_at(body, "functions")) or [each["content"] for each in listed]
    codec: Codec = CHAT
    if {"input", "instructions", "previous_response_id"} & body.keys():
        codec = RESPONSES
    elif "system" in body or any(at(each, "input_schema") for each in tools):
        codec = MESSAGES
    rest = codec.read_request(without(body, "messages", "input", "tools", "functions"))
    messages = read_messages([each for each in said if each not in listed])
    return replace(rest, messages=rest.messages + messages, tools=(*map(_read_tool, tools), *rest.tools))


def read_messages(said: list[Any]) -> tuple[Message, ...]:
    if any(map(_is_respelt, said)):
        return MESSAGES.read_request({"messages": list(map(_respelt_back, said))}).messages
    if any(at(each, "type") and not at(each, "role") for each in said):
        return RESPONSES.read_request({"input": said}).messages
    if any(at(block, "type") in _OWN_BLOCKS for each in said for block in list_at(each, "content")):
        return MESSAGES.read_request({"messages": list(map(_respelt_back, said))}).messages
    return CHAT.read_request({"messages": said}).messages


def is_whole_reply(given: object) -> bool:
    return any(list_at(given, name) for name in ("choices", "output", "generations")) or bool(
        at(given, "stop_reason") and at(given, "content")
    )


def read_reply(given: Any) -> Reply:
    """Of a whole reply, a stream's events, the reply's messages, or its text."""
    if isinstance(given, str) and given.startswith(("data:", "event:")):
        given = list(filter(None, (parse_object(line.removeprefix("data:")) for line in given.split("\n"))))
    if isinstance(given, list) and given:
        kind = text_at(given[0], "type")
        if at(given[0], "choices") is not None or kind == "message_start" or kind.startswith("response."):
            codec = MESSAGES if kind == "message_start" else RESPONSES if kind else CHAT
            streamed = codec.read_stream(map(object_at, given))
            return replace(streamed, tokens=_counted(streamed.tokens))
    found = Reply(
        tokens=read_usage(at(given, "usage") or at(given, "usage_metadata")),
        model=text_at(given, "model"),
        id=text_at(given, "id") if is_whole_reply(given) or at(given, "stop_reason") else "",
    )
    if list_at(given, "choices"):
        return replace(CHAT.read_reply(given), tokens=found.tokens)
    if list_at(given, "output"):
        return replace(RESPONSES.read_reply(given), tokens=found.tokens)
    if generations := list_at(given, "generations"):
        first = generations[0][0] if generations[0] and isinstance(generations[0], list) else generations[0]
        given = _unwrapped(at(first, "message")) or {"content": at(first, "text")}
        about = object_at(given, "response_metadata")
        model = text_at(about, "model_name") or text_at(about, "model")
        found = Reply(tokens=read_usage(given.get("usage_metadata")), model=model, id=text_at(about, "id"))
    said = given if isinstance(given, list) else [given if isinstance(given, dict) else {"content": given}]
    said = [each if at(each, "type") else {"role": "assistant"} | object_at(each) for each in said]
    message = next((each for each in joined(read_messages(said)) if each.role == "assistant"), None)
    return replace(found, text=message.text, calls=message.calls) if message else found


def read_usage(usage: object) -> Tokens | None:
    return _counted(_tokens_in(_with_counts(object_at(decoded(usage)))))


def _counted(tokens: Tokens | None) -> Tokens | None:
    """No prompt is empty. Loggers write 0 where a stream gave them no count."""
    return tokens if tokens and tokens.prompt else None


def _tokens_in(usage: Json) -> Tokens | None:
    if "prompt_tokens" in usage:
        return CHAT.read_usage(usage)
    if details := object_at(usage, "input_token_details"):  # LangChain's
        cached = {
            "cached_tokens": details.get("cache_read"),
            "cache_write_tokens": details.get("cache_creation"),
        }
        return RESPONSES.read_usage(usage | {"input_tokens_details": cached})
    if "input" not in usage:
        return (RESPONSES if "input_tokens_details" in usage else MESSAGES).read_usage(usage)

    def total(*words: str) -> int:
        """Langfuse's counts have free names, and none includes another."""
        return sum(count_at(usage, name) or 0 for name in usage if any(word in name for word in words))

    return Tokens(total("input"), total("output"), total("cache_read", "cached"), total("cache_creation"))


def _with_counts(usage: Json) -> Json:
    """Databases export large integers as text, and data frames as floats."""

    def count(value: object) -> object:
        is_whole = isinstance(value, str | float) and re.fullmatch(r"\d{1,12}(\.0)?", str(value))
        return int(float(str(value))) if is_whole else value

    return {key: _with_counts(each) if isinstance(each, dict) else count(each) for key, each in usage.items()}


def _is_definition(message: Json) -> bool:
    content = message.get("content")
    return not message.get("tool_call_id") and bool(at(content, "function") or at(content, "input_schema"))


def _read_tool(tool: object) -> Tool:
    kind, has_name = text_at(tool, "type"), at(tool, "name")
    if at(tool, "input_schema") or (has_name and kind[-1:].isdigit()):
        return MESSAGES.read_request({"tools": [tool]}).tools[0]
    codec = CHAT if kind in ("", "function", "custom") else RESPONSES
    return codec.read_request({"tools": [tool]}).tools[0]


def _is_respelt(message: object) -> bool:
    """By OpenTelemetry's conventions or LangChain, or in the parts of another SDK."""
    return isinstance(message, dict) and (
        not message.keys().isdisjoint(("parts", "kwargs", "additional_kwargs", "data"))
        or message.get("type") in ("human", "ai", "system", "tool")
        or message.get("status") == "error"
        or any(at(call, "args") is not None for call in list_at(message, "tool_calls"))
        or any(_from_other_sdk(part) is not part for part in list_at(message, "content"))
    )


def _unwrapped(message: object) -> Json:
    return object_at(message, "kwargs") or object_at(message, "data") or object_at(message)


def _respelt_back(given: object) -> Json:
    """In the shape of the Messages API, which has a place for all that the others say."""
    message = _unwrapped(given)
    role = text_at(message, "role") or text_at(message, "type")
    content = message.get("content") or []
    content = list(map(_from_other_sdk, content)) if isinstance(content, list) else content
    if "parts" in message:
        blocks = list(map(_block, list_at(message, "parts")))
    elif role == "tool" and not any(at(each, "type") == "tool_result" for each in content):
        call, failed = message.get("tool_call_id"), message.get("status") == "error"
        blocks = [{"type": "tool_result", "tool_use_id": call, "content": content, "is_error": failed}]
    else:
        blocks = content if isinstance(content, list) else [content]
    if calls := list_at(message, "tool_calls"):
        blocks = [each for each in blocks if at(each, "type") not in _REPEATED_BLOCKS]
        for call in calls:
            inner = object_at(call, "function") or object_at(call)
            blocks.append(_block(inner | {"type": "tool_call", "id": at(call, "id")}))
    kept = [each for each in blocks if at(each, "type") not in _SILENT_BLOCKS]
    return {"role": _ROLES.get(role, role), "content": kept}


def _block(part: object) -> object:
    kind, call = text_at(part, "type"), at(part, "id")
    if kind == "text":
        return text_at(part, "content")
    if kind in ("tool_call", "server_tool_call"):
        arguments = at(part, "arguments") or at(part, "args") or at(part, "server_tool_call")
        use = "server_tool_use" if kind != "tool_call" or at(part, "builtin") else "tool_use"
        return {"type": use, "id": call, "name": at(part, "name"), "input": arguments}
    if kind == "tool_call_response":
        if at(part, "builtin"):
            return ""
        result = at(part, "response") or at(part, "result")
        return {"type": "tool_result", "tool_use_id": call, "content": as_arguments(result)}
    return _from_other_sdk(part)


def _from_other_sdk(part: object) -> object:
    """Tracers pass on the parts of Vercel's AI SDK, of Gemini and of Bedrock as they find them."""
    if not isinstance(part, dict):
        return part
    kind, inner = part.get("type"), part
    if kind is None:
        kind, inner = next(((name, part[name]) for name in _KEYED_PARTS if part.get(name)), ("", part))
        if kind == "text":
            return "" if part.get("thought") else inner
    elif kind not in ("tool-call", "tool-result"):
        return part
    call = first_of(inner, "toolCallId", "toolUseId", "id")
    if kind in ("tool-call", "toolUse", "functionCall", "function_call"):
        name, arguments = first_of(inner, "toolName", "name"), first_of(inner, "input", "args")
        return {"type": "tool_use", "id": call, "name": name, "input": arguments}
    if kind:
        result = as_arguments(first_of(inner, "output", "result", "response", "content"))
        failed = at(inner, "status") == "error" or text_at(inner, "output", "type").startswith("error")
        return {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}
    return part
