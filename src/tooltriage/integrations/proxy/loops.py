"""Following a turn through the several requests of its tool loop."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tooltriage.agents.messages import AgentTurn
from tooltriage.integrations.proxy.economics import Prices
from tooltriage.integrations.proxy.recent import Recent
from tooltriage.integrations.proxy.tap import Heard, Tap
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.usage import Counts, added, count

ROOM = 32_000_000
"""Bytes of the requests that opened them. Loops that clients abandon are pushed out by newer ones."""


@dataclass(repr=False)
class _Open:
    opening: Chat
    on_end: Callable[[AgentTurn], None]
    started: float = field(default_factory=time.monotonic)
    requests: int = 0
    usage: Counts | None = field(default_factory=dict)
    """None once a reply has come without it."""


class Loops:
    def __init__(self, prices: Prices | None) -> None:
        self._prices = prices
        # A list, because one client may be asking the same thing several times at once.
        self._waiting: Recent[list[_Open]] = Recent(ROOM)

    def __len__(self) -> int:
        return len(self._waiting)

    def follow(self, chat: Chat, on_end: Callable[[AgentTurn], None]) -> Callable[[Heard], None]:
        """What to tell of the reply to a turn's first request."""
        return partial(self._advance, chat, _Open(chat, on_end))

    def tap_for_step(self, chat: Chat) -> Tap | None:
        """The loop stays waiting until a reply comes, so that the client can retry a step that fails."""
        key = (chat.turn_id, chat.rounds)

        def on_reply(heard: Heard) -> None:
            if loops := self._waiting.take(key):
                loop = loops.pop()
                self._wait(key, loops)
                self._advance(chat, loop, heard)

        return Tap(on_reply=on_reply) if key in self._waiting else None

    def _advance(self, chat: Chat, loop: _Open, heard: Heard) -> None:
        loop.requests += 1
        loop.usage = None if loop.usage is None or heard.usage is None else added(loop.usage, heard.usage)
        if heard.calls:
            key = (chat.turn_id, chat.rounds + 1)
            self._wait(key, [*(self._waiting.take(key) or ()), loop])
        elif heard.answer:
            prompt, written = count(loop.usage, "prompt_tokens"), count(loop.usage, "completion_tokens")
            turn = AgentTurn(
                answer=heard.answer,
                tool_calls=chat.tool_results,
                tokens=None if prompt is None or written is None else prompt + written,
                model_calls=loop.requests,
                seconds=time.monotonic() - loop.started,
                cost=self._prices.of(loop.usage) if self._prices else None,
            )
            loop.on_end(turn)

    def _wait(self, key: tuple[str, int], loops: list[_Open]) -> None:
        if loops:
            self._waiting.put(key, loops, sum(loop.opening.size for loop in loops))
