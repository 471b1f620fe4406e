"""Reading a forwarded reply as it goes by, streamed or not, and adding the cost of deciding to its usage."""

import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from tooltriage.integrations.proxy.exchange import parse_object
from tooltriage.integrations.proxy.usage import Counts, added
from tooltriage.models.openai.reading import CLOSE

_MOST_HELD = 8_000_000
_LONGEST_TEXT = 100_000


@dataclass
class Heard:
    """One reply of the upstream."""

    text: str = ""
    calls_tools: bool = False
    finish: str | None = None
    usage: Counts | None = None

    @property
    def answer(self) -> str:
        return self.text.rpartition(CLOSE)[2].strip()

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
            self.calls_tools |= bool(message.get("tool_calls"))
            text = message.get("content") or message.get("refusal")
            if isinstance(text, str) and len(self.text) < _LONGEST_TEXT:
                self.text += text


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
