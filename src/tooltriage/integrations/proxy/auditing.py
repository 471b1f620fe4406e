"""Checking a sample of skipped turns against what the agent says."""

from collections.abc import Callable
from functools import partial

from tooltriage.agents.audit import Audit
from tooltriage.agents.messages import AgentTurn
from tooltriage.integrations.proxy.background import Background
from tooltriage.integrations.proxy.deciding import Decider
from tooltriage.integrations.proxy.exchange import parse_object
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.tap import Heard
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.upstream import Upstream
from tooltriage.integrations.proxy.usage import count


class Auditor:
    def __init__(
        self,
        audit: Audit,
        decider: Decider,
        upstream: Upstream,
        loops: Loops,
        background: Background,
        metrics: Metrics,
    ) -> None:
        self.audit, self._decider = audit, decider
        self._upstream, self._loops, self._background, self._metrics = upstream, loops, background, metrics

    def follow(self, chat: Chat, ours: str) -> Callable[[Heard], None]:
        """For a turn that is forwarded in place of being skipped, so that the client runs its tools."""

        def on_end(turn: AgentTurn) -> None:
            self._background.start(partial(self._compare, chat, ours, turn.answer), chat.size)

        return self._loops.follow(chat, on_end)

    def replay(self, chat: Chat, ours: str) -> None:
        """Sends the skipped request after all. The client never sees the reply, so it runs no tool."""
        self._background.start(partial(self._replay, chat, ours), chat.size)

    async def _replay(self, chat: Chat, ours: str) -> None:
        _, _, content = await self._upstream.fetch(chat.call.with_body(chat.unstreamed))
        heard = Heard()
        heard.read(parse_object(content) or {})
        self._metrics.count("audit_tokens", count(heard.usage, "total_tokens") or 0)
        if heard.answer and not heard.calls:
            await self._compare(chat, ours, heard.answer)
        else:
            self._metrics.count("audits", result="needs_tools" if heard.calls else "failed")

    async def _compare(self, chat: Chat, ours: str, theirs: str) -> None:
        judgement = await self._decider.judge_for(chat).compare(chat.question, ours, theirs)
        self._metrics.count("judging_tokens", judgement.tokens)
        self._metrics.count("audits", result="agreed" if judgement.agrees else "disagreed")
        self.audit.record(judgement)
