"""Checking a sample of skipped turns against what the agent says."""

from dataclasses import dataclass
from functools import partial

from tooltriage.agents.messages import AgentTurn
from tooltriage.integrations.proxy.background import Background
from tooltriage.integrations.proxy.deciding import Decider
from tooltriage.integrations.proxy.drafting import answer_of
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.rewriting import REWRITERS
from tooltriage.integrations.proxy.tap import Listener
from tooltriage.integrations.proxy.turns import Asked
from tooltriage.integrations.proxy.upstream import Upstream
from tooltriage.wire.codec import parse_object


@dataclass(frozen=True)
class Auditor:
    upstream: Upstream
    loops: Loops
    background: Background
    metrics: Metrics

    def follow(self, asked: Asked, decider: Decider, ours: str) -> Listener:
        """For a turn that is forwarded in place of being skipped, so that the client runs its tools."""

        def on_end(turn: AgentTurn) -> None:
            self.background.start(partial(self._compare, asked, decider, ours, turn.answer), asked.size)

        return self.loops.follow(asked, on_end)

    def replay(self, asked: Asked, decider: Decider, ours: str) -> None:
        """Sends the skipped request after all. The client never sees the reply, so it runs no tool."""
        self.background.start(partial(self._replay, asked, decider, ours), asked.size)

    async def _replay(self, asked: Asked, decider: Decider, ours: str) -> None:
        body = REWRITERS[asked.codec].unstored(asked.unstreamed)
        _, _, content = await self.upstream.fetch(asked.call.with_body(body))
        reply = asked.codec.read_reply(parse_object(content) or {})
        self.metrics.audit_tokens.inc(reply.tokens.total if reply.tokens else 0)
        if theirs := answer_of(asked, reply):
            await self._compare(asked, decider, ours, theirs)
        else:
            self.metrics.audits.labels("needs_tools" if reply.finish == "calls" else "failed").inc()

    async def _compare(self, asked: Asked, decider: Decider, ours: str, theirs: str) -> None:
        judgement = await decider.judge_for(asked).compare(asked.question, ours, theirs)
        self.metrics.judging_tokens.inc(judgement.tokens)
        self.metrics.audits.labels("agreed" if judgement.agrees else "disagreed").inc()
        decider.audit.record(judgement)
