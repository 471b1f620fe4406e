"""What the proxy is to do with one request, and the answers that it writes itself."""

import json
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from tooltriage.integrations.proxy.exchange import Headers, Send, send_whole
from tooltriage.integrations.proxy.tap import Heard, Tap
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.usage import Counts


@dataclass(frozen=True)
class Forward:
    headers: Headers = field(default_factory=list)
    """Added to the upstream's."""
    tap: Tap | None = None
    judge: "Callable[[Heard], Awaitable[Forward | Answer]] | None" = None
    """Makes the final plan, once the reply shows which tools it calls."""


@dataclass(frozen=True)
class Answer:
    completion: dict[str, Any]
    usage: Counts
    headers: Headers


async def send_answer(send: Send, chat: Chat, answer: Answer) -> None:
    completion, usage, headers = answer.completion, answer.usage, answer.headers
    envelope = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": chat.model}
    envelope |= {name: value for name, value in completion.items() if name not in ("choices", "usage")}
    message = {"role": "assistant", **completion["choices"][0]["message"]}
    message.pop("tool_calls", None)  # Some servers give an empty list, which others refuse to be sent.

    def document(kind: str, *choices: dict[str, Any], **fields: Any) -> bytes:
        listed = [{"index": 0, "logprobs": None, **choice} for choice in choices]
        return json.dumps(envelope | {"object": kind, "choices": listed, **fields}).encode()

    if not chat.body.get("stream"):
        body = document("chat.completion", {"message": message, "finish_reason": "stop"}, usage=usage or None)
        await send_whole(send, 200, b"application/json", body, headers)
        return
    kind = "chat.completion.chunk"
    events = [
        document(kind, {"delta": message, "finish_reason": None}),
        document(kind, {"delta": {}, "finish_reason": "stop"}),
    ]
    if (chat.body.get("stream_options") or {}).get("include_usage"):
        events.append(document(kind, usage=usage or None))
    body = b"".join(b"data: %b\n\n" % event for event in [*events, b"[DONE]"])
    await send_whole(send, 200, b"text/event-stream", body, headers)
