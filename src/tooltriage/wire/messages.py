"""Anthropic's Messages API."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from tooltriage.wire.codec import (
    Codec,
    Json,
    as_arguments,
    at,
    binding_field,
    count_at,
    full_name,
    joined,
    list_at,
    object_at,
    parse_object,
    present,
    read_content,
    text_at,
    texts,
)
from tooltriage.wire.vocabulary import Call, Finish, Message, Reply, Request, Tokens, Tool

THINKING = ("thinking", "redacted_thinking")
# A thread hides its history and would keep a draft's. A draft would use up a credit token.
_FREE_VALUES = dict.fromkeys(("thread", "compaction", "fallback_credit_token"))
_CLIENTS_KINDS = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_FINISHES: dict[str, Finish | None] = {
    "": None,
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "calls",
    "refusal": "refusal",
}
_REASONS = {"stop": "end_turn", "calls": "tool_use", "refusal": "refusal"}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    413: "request_too_large",
    504: "timeout_error",
}
_DELTAS = {"text": "text_delta", "thinking": "thinking_delta", "signature": "signature_delta"}


class Messages(Codec):
    name, path = "messages", "/messages"

    def read_request(self, body: Json) -> Request:
        system = [read_content("system", body["system"])] if body.get("system") else []
        said = (each for message in list_at(body, "messages") for each in _read_message(message))
        servers = [Tool(text_at(each, "name"), hosted=True) for each in list_at(body, "mcp_servers")]
        shape = object_at(body, "output_config", "format") or object_at(body, "output_format")
        is_free = not body.get("tool_choice") or at(body, "tool_choice", "type") == "auto"
        return Request(
            text_at(body, "model"),
            (*system, *joined(said)),
            (*map(_read_tool, list_at(body, "tools")), *servers),
            max_tokens=count_at(body, "max_tokens"),
            stops=texts(body.get("stop_sequences")),
            schema=object_at(shape, "schema") if shape else None,
            stream=bool(body.get("stream")),
            binding=binding_field(body, _FREE_VALUES) if is_free else "tool_choice",
        )

    def write_request(self, request: Request) -> Json:
        turns = (each for each in request.messages if each.role != "system")
        messages = [
            {"role": role, "content": [block for each in run for block in _write_blocks(each)]}
            for role, run in groupby(turns, lambda each: "assistant" if each.role == "assistant" else "user")
        ]
        return {"model": request.model, "messages": messages} | present(
            system="\n\n".join(each.text for each in request.messages if each.role == "system"),
            tools=[
                {
                    "name": t.name,
                    "description": t.description,
                    "input_schema": {"type": "object", **t.parameters},
                }
                for t in request.tools
            ],
            max_tokens=request.max_tokens,
            stop_sequences=list(request.stops),
            output_config=request.schema and {"format": {"type": "json_schema", "schema": request.schema}},
            stream=request.stream,
        )

    def read_reply(self, document: Json) -> Reply:
        *_, said = _read_message({"role": "assistant", "content": document.get("content")})
        finish = _FINISHES.get(text_at(document, "stop_reason"), "length")
        return Reply(
            said.text,
            said.calls,
            "error" if document.get("error") else finish,
            self.read_usage(document.get("usage")),
            text_at(document, "model"),
            text_at(document, "id"),
            thought=any(at(block, "type") in THINKING for block in list_at(document, "content")),
        )

    def write_reply(self, reply: Reply) -> Json:
        return {
            "id": reply.id or f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": _write_blocks(reply.message),
            "stop_reason": _REASONS.get(str(reply.finish), "max_tokens"),
            "stop_sequence": None,
            "usage": self.write_usage(reply.tokens or Tokens()),
        }

    def read_usage(self, usage: object) -> Tokens | None:
        fresh, written = count_at(usage, "input_tokens"), count_at(usage, "output_tokens")
        if fresh is None or written is None:
            return None
        cached, stored = (count_at(usage, f"cache_{each}_input_tokens") or 0 for each in ("read", "creation"))
        thinking = count_at(usage, "output_tokens_details", "thinking_tokens") or 0
        for_an_hour = count_at(usage, "cache_creation", "ephemeral_1h_input_tokens") or 0
        return Tokens(fresh + cached + stored, written, cached, stored, thinking, for_an_hour)

    def write_usage(self, tokens: Tokens) -> Json:
        return {
            "input_tokens": tokens.prompt - tokens.cache_read - tokens.cache_write,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
            "output_tokens": tokens.completion,
        } | present(output_tokens_details=present(thinking_tokens=tokens.reasoning))

    def join(self, document: Json, event: Json) -> None:
        kind, delta = event.get("type"), object_at(event, "delta")
        blocks = document.setdefault("content", [])
        index = count_at(event, "index") or 0
        block = blocks[index] if index < len(blocks) else {}
        if kind == "message_start":
            document |= object_at(event, "message") | {"content": blocks}
        elif kind == "content_block_start":
            blocks.append(dict(object_at(event, "content_block")))
        elif kind == "content_block_delta":
            for name in (*_DELTAS, "partial_json"):
                if name in delta:
                    block[name] = text_at(block, name) + text_at(delta, name)
            if "citation" in delta:
                block["citations"] = [*list_at(block, "citations"), delta["citation"]]
        elif kind == "content_block_stop" and "partial_json" in block:
            block["input"] = parse_object(str(block.pop("partial_json"))) or {}
        elif kind == "message_delta":
            totals = {name: value for name, value in object_at(event, "usage").items() if value is not None}
            document |= delta | {"usage": object_at(document, "usage") | totals, "content": blocks}
        elif kind == "error":
            document["error"] = event.get("error") or event

    def shows_thinking(self, event: Json) -> bool:
        return bool(text_at(event, "delta", "thinking"))

    def events(self, document: Json) -> Iterator[Json]:
        ending = {name: document.get(name) for name in ("stop_reason", "stop_sequence")}
        usage = object_at(document, "usage")
        opening: Json = {"content": [], "usage": usage | {"output_tokens": 0}, **dict.fromkeys(ending)}
        yield {"type": "message_start", "message": document | opening}
        for index, block in enumerate(list_at(document, "content")):
            pieces = {name: block[name] for name in _DELTAS if text_at(block, name)}
            deltas = [{"type": _DELTAS[name], name: text} for name, text in pieces.items()]
            begun = object_at(block) | dict.fromkeys(pieces, "")
            if "input" in begun:
                deltas.append({"type": "input_json_delta", "partial_json": as_arguments(begun["input"])})
                begun["input"] = {}
            yield {"type": "content_block_start", "index": index, "content_block": begun}
            yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}

    def write_error(self, status: int, code: str, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _read_message(message: object) -> Iterator[Message]:
    """Results travel in a user's message, and come out of it as messages of their own."""
    role, content = at(message, "role"), at(message, "content")
    rest, calls, has_results = [], [], False
    for block in content if isinstance(content, list) else [content or ""]:
        kind = text_at(block, "type")
        if kind == "tool_result":
            result, has_results = read_content("tool", at(block, "content")), True
            yield replace(result, call_id=text_at(block, "tool_use_id"), failed=bool(at(block, "is_error")))
        elif kind.endswith("tool_use"):
            name, arguments = full_name(block, "toolset_name"), as_arguments(at(block, "input"))
            calls.append(Call(name, arguments, text_at(block, "id"), hosted=kind != "tool_use"))
        elif kind not in THINKING and not kind.endswith("_tool_result"):
            rest.append(block)
    if rest or role == "assistant" or not has_results:
        yield replace(read_content(role, rest, "" if role == "assistant" else "\n"), calls=tuple(calls))


def _read_tool(tool: object) -> Tool:
    kind = text_at(tool, "type")
    return Tool(
        text_at(tool, "name") or kind,
        text_at(tool, "description"),
        object_at(tool, "input_schema"),
        hosted=bool(kind) and not kind.startswith(_CLIENTS_KINDS),
        sites=texts(at(tool, "allowed_domains")),
    )


def _write_blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
        return [result | present(is_error=message.failed)]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": parse_object(call.arguments) or {}}
        for call in message.calls
    ]
    return [{"type": "text", "text": message.text}, *calls] if message.text else calls
