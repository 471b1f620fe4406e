"""What each API's codec does, and the reading of JSON that may have any shape."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from tooltriage.wire.vocabulary import Message, Reply, Request, Tokens

Json = dict[str, Any]
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


class Codec(ABC):
    """Reading never raises: whatever has the wrong shape is read as absent, or as opaque."""

    name: str
    path: str
    """After the base URL's /v1."""

    @abstractmethod
    def read_request(self, body: Json) -> Request: ...

    @abstractmethod
    def write_request(self, request: Request) -> Json:
        """With its text and function calls. Sampling and the like are for the caller to add."""

    @abstractmethod
    def read_reply(self, document: Json) -> Reply:
        """Of a whole reply, or of as much as `join` has gathered."""

    @abstractmethod
    def write_reply(self, reply: Reply) -> Json: ...

    @abstractmethod
    def read_usage(self, usage: object) -> Tokens | None: ...

    @abstractmethod
    def write_usage(self, tokens: Tokens) -> Json: ...

    @abstractmethod
    def join(self, document: Json, event: Json) -> None:
        """Adds a stream's next event to the reply so far, which starts as `{}`."""

    @abstractmethod
    def events(self, document: Json) -> Iterator[Json]:
        """The stream that would have brought this whole reply."""

    @abstractmethod
    def shows_thinking(self, event: Json) -> bool:
        """Whether an event of a stream brings reasoning that can be read."""

    def read_stream(self, events: Iterable[Json]) -> Reply:
        document: Json = {}
        for event in events:
            self.join(document, event)
        return self.read_reply(document)

    def write_stream(self, document: Json) -> bytes:
        return b"".join(server_sent(json.dumps(each), each["type"]) for each in self.events(document))

    def write_error(self, status: int, code: str, message: str) -> Json:
        return {"error": {"message": message, "type": "tooltriage_error", "param": None, "code": code}}


def server_sent(data: str, event: str | None = None) -> bytes:
    lines = [f"event: {event}"] if event else []
    return "\n".join([*lines, *(f"data: {line}" for line in data.split("\n")), "\n"]).encode()


def parse_object(text: str | bytes) -> Json | None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def at(value: object, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    return found if isinstance(found := at(value, *path), str) else ""


def object_at(value: object, *path: str) -> Json:
    return found if isinstance(found := at(value, *path), dict) else {}


def list_at(value: object, *path: str) -> list[Any]:
    return found if isinstance(found := at(value, *path), list) else []


def count_at(value: object, *path: str) -> int | None:
    return found if type(found := at(value, *path)) is int and 0 <= found < 10**12 else None


def texts(value: object) -> tuple[str, ...]:
    return tuple(
        each for each in (value if isinstance(value, list) else [value]) if each and type(each) is str
    )


def as_arguments(value: object) -> str:
    """Some APIs and servers give an object, and others its text."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def read_content(role: object, content: object, joint: str = "\n") -> Message:
    """Of a text, or a list of parts."""
    role = {"developer": "system", "function": "tool"}.get(str(role), role)
    parts = content if isinstance(content, list) else [] if content is None else [content]
    found = [
        at(part, _TEXT_PARTS[kind]) if (kind := text_at(part, "type")) in _TEXT_PARTS else part
        for part in parts
    ]
    text = joint.join(each for each in found if isinstance(each, str))
    if role not in ("system", "user", "assistant", "tool"):
        return Message("user", text, opaque=True)
    return Message(role, text, opaque=not all(isinstance(each, str) for each in found))


def joined(messages: Iterable[Message]) -> tuple[Message, ...]:
    """With an assistant's neighbouring pieces as one message."""
    whole: list[Message] = []
    for each in messages:
        if whole and each.role == (last := whole[-1]).role == "assistant":
            text, opaque = "\n\n".join(filter(None, (last.text, each.text))), last.opaque or each.opaque
            whole[-1] = replace(last, text=text, calls=last.calls + each.calls, opaque=opaque)
        else:
            whole.append(each)
    return tuple(whole)


def full_name(call: object, group: str) -> str:
    """A member of a group of tools is not the lone tool of the same name."""
    return ".".join(filter(None, (text_at(call, group), text_at(call, "name"))))


def binding_field(body: Json, free_values: Mapping[str, object]) -> str | None:
    """The first of these fields that is set to anything but its free value."""
    return next((name for name, free in free_values.items() if body.get(name) and body[name] != free), None)


def openai_tokens(usage: object, prompt: str, completion: str) -> Tokens | None:
    """OpenAI's two APIs differ only in these names."""
    read, written = count_at(usage, prompt), count_at(usage, completion)
    if read is None or written is None:
        return None
    cached = min(count_at(usage, f"{prompt}_details", "cached_tokens") or 0, read)
    stored = min(count_at(usage, f"{prompt}_details", "cache_write_tokens") or 0, read - cached)
    reasoning = count_at(usage, f"{completion}_details", "reasoning_tokens") or 0
    # Gemini counts its thinking in the total only.
    hidden = max((count_at(usage, "total_tokens") or 0) - read - written, 0)
    return Tokens(read, written + hidden, cached, stored, max(reasoning, hidden))


def openai_usage(tokens: Tokens, prompt: str, completion: str) -> Json:
    return {
        prompt: tokens.prompt,
        completion: tokens.completion,
        "total_tokens": tokens.total,
        f"{prompt}_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        f"{completion}_details": {"reasoning_tokens": tokens.reasoning},
    }


def present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def without(document: Json, *names: str) -> Json:
    return {name: value for name, value in document.items() if name not in names}
