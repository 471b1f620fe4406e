"""Reading a forwarded reply as it goes by, streamed or not, and adding the cost of deciding to its usage."""

import json
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from tooltriage.agents.messages import content_text, field_of
from tooltriage.integrations.proxy.exchange import parse_object
from tooltriage.integrations.proxy.usage import Counts, added
from tooltriage.models.thinking import CLOSE

ENDINGS = ("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete")

_MOST_HELD = 8_000_000
_LONGEST_TEXT = 100_000


@dataclass
class Heard:
    """One reply of the upstream."""

    text: str = ""
    calls: dict[object, str] = field(default_factory=dict)
    """The name of each tool that it calls, as far as that has come."""
    finish: str | None = None
    usage: Counts | None = None

    @property
    def answer(self) -> str:
        """Empty if the reply did not end well."""
        return self.text.rpartition(CLOSE)[2].strip() if str(self.finish).lower() in ENDINGS else ""

    @property
    def proposal(self) -> tuple[str, ...]:
        """The tools that a whole reply calls."""
        return tuple(self.calls.values()) if self.finish in ("tool_calls", "stop") else ()

    def read(self, document: dict[str, Any]) -> None:
        """Takes a whole completion, or the next chunk of one."""
        if isinstance(document.get("usage"), dict):
            self.usage = document["usage"]
        choices = document.get("choices")
        if not (isinstance(choices, list) and choices and isinstance(choice := choices[0], dict)):
            return
        if isinstance(choice.get("finish_reason"), str):
            self.finish = choice["finish_reason"]
        if isinstance(message := choice.get("message") or choice.get("delta"), dict):
            calls = message.get("tool_calls")
            for at, call in enumerate(calls if isinstance(calls, list) else ()):
                self._read_call(call, field_of(call, "index") if "delta" in choice else at)
            content = message.get("content") or message.get("refusal")
            parts = content if isinstance(content, list) else [content]
            if len(self.text) < _LONGEST_TEXT:
                self.text += "".join(content_text(part) or "" for part in parts)

    def _read_call(self, call: object, index: object) -> None:
        """A name may come in pieces. Where a server gives two calls one index, theirs run together."""
        key, name = str(index), field_of(field_of(call, "function"), "name")
        self.calls[key] = self.calls.get(key, "") + (name if isinstance(name, str) else "")


async def hold(
    chunks: AsyncIterator[bytes], public: Collection[str], *, streamed: bool
) -> tuple[Heard, AsyncIterator[bytes]]:
    """Reads a reply for as long as it may turn out to call only public tools, and gives it back whole."""
    heard, held, read = Heard(), bytearray(), 0
    async for chunk in chunks:
        held += chunk
        if streamed and (end := held.rfind(b"\n", read) + 1):
            for line in held[read:end].split(b"\n"):
                heard.read(parse_object(bytes(line).removeprefix(b"data:")) or {})
            read = end
        calls_own = any(not any(name.startswith(call) for name in public) for call in heard.calls.values())
        if calls_own or heard.text.strip() or len(held) > _MOST_HELD:
            heard.finish = None
            break
    else:
        heard.read(parse_object(bytes(held[read:]).removeprefix(b"data:")) or {})

    async def whole() -> AsyncIterator[bytes]:
        yield bytes(held)
        async for chunk in chunks:
            yield chunk

    return heard, whole()


@dataclass
class Tap:
    """Whatever it cannot read goes on as it came."""

    deciding: Counts = field(default_factory=dict)
    on_reply: Callable[[Heard], None] | None = None
    """Called before the reply's last bytes leave, since the client may answer them at once."""
    _heard: Heard = field(default_factory=Heard)

    async def through(self, chunks: AsyncIterator[bytes], *, streamed: bool) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in chunks:
            held += chunk
            if streamed and b"\n" in chunk:
                *lines, held = held.split(b"\n")
                yield b"".join(self._line(bytes(line)) + b"\n" for line in lines)
            if len(held) > _MOST_HELD:
                yield bytes(held)
                async for rest in chunks:
                    yield rest
                return
        last = self._line(bytes(held)) if streamed else self._document(bytes(held))
        self._finish()
        yield last

    def _line(self, line: bytes) -> bytes:
        data = line.removeprefix(b"data:").strip()
        if not (line.startswith(b"data:") and data):
            return line
        if data == b"[DONE]":
            self._finish()
            return line
        return line.replace(data, self._document(data))

    def _document(self, text: bytes) -> bytes:
        if (document := parse_object(text)) is None:
            return text
        self._heard.read(document)
        if not (self.deciding and isinstance(document.get("usage"), dict)):
            return text
        return json.dumps(document | {"usage": added(document["usage"], self.deciding)}).encode()

    def _finish(self) -> None:
        if self.on_reply and self._heard.finish:
            tell, self.on_reply = self.on_reply, None
            tell(self._heard)
