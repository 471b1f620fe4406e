"""Live mode: answer a turn that needs no tools, unless deciding would cost too much or add to an overload."""

import math
import re

from tooltriage.agents.gate import Verdict
from tooltriage.decide.helping import AGENT
from tooltriage.integrations.proxy.auditing import Auditor
from tooltriage.integrations.proxy.deciding import Decider, Ruling
from tooltriage.integrations.proxy.economics import Attempt, Ledger, Loop, Prices
from tooltriage.integrations.proxy.exchange import Headers, end_to_end
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.plan import Answer, Forward
from tooltriage.integrations.proxy.recent import Recent
from tooltriage.integrations.proxy.settings import Settings
from tooltriage.integrations.proxy.tap import Tap
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.usage import as_counts, count

_WORKLOADS_KEPT, _LOOPS_KEPT = 256, 2000
_WHY = {
    "other_model": "the policy was not fitted for this model",
    "busy": "too many turns are being decided",
    "too_costly": "deciding would cost more than it can save",
    "comparison": "it is forwarded to see what the agent spends without the gate",
    "breaker_open": "deciding is paused after repeated failures",
    "failed": "deciding failed or took too long",
    "audit": "it is forwarded to audit the policy",
}


class Live:
    def __init__(
        self, settings: Settings, decider: Decider, auditor: Auditor, audited: Loops, metrics: Metrics
    ) -> None:
        self._settings, self._decider, self._metrics = settings, decider, metrics
        self._auditor, self._audited = auditor, audited
        self._minds_cost = not (settings.always_decide or decider.is_free)
        self._ledgers: Recent[Ledger] = Recent(_WORKLOADS_KEPT)
        self._loops: Recent[Loop] = Recent(_LOOPS_KEPT)
        self._deciding = 0

    async def plan(self, chat: Chat) -> Forward | Answer:
        if chat.tool_results:
            if loop := self._loops.get(chat.turn_id):
                loop.requests, loop.tool_calls, loop.tokens = chat.rounds, chat.tool_results, chat.loop_tokens
            return Forward(tap=self._audited.tap_for_step(chat))
        if not chat.is_decidable:
            return Forward()
        if not self._decider.was_fitted_for(chat.model):
            return Forward(self._report(Ruling(Verdict(why="")), "other_model"))
        workload = hash((chat.model, *(tool.name for tool in chat.tools)))
        ledger = self._ledgers.keep(workload, Ledger(self._settings.prices or Prices()))
        ruling = await self._decide(chat, ledger)
        self._learn(chat, ruling, ledger)
        return self._act(chat, ruling)

    async def _decide(self, chat: Chat, ledger: Ledger) -> Ruling:
        admitted = False

        def objection() -> str | None:
            nonlocal admitted
            if (cause := self._objection(chat, ledger)) is None:
                admitted = True
                self._deciding += 1
            return cause

        most_requests = ledger.most_requests(chat.prompt_tokens) if self._minds_cost else math.inf
        try:
            return await self._decider.decide(chat, objection, most_requests)
        finally:
            self._deciding -= admitted

    def _objection(self, chat: Chat, ledger: Ledger) -> str | None:
        if self._deciding >= self._settings.max_deciding:
            return "busy"
        if self._minds_cost and not ledger.pays(chat.prompt_tokens):
            return "too_costly"
        if self._minds_cost and ledger.wants_comparison(chat.prompt_tokens):
            return "comparison"
        return None if self._decider.breaker.admits() else "breaker_open"

    def _learn(self, chat: Chat, ruling: Ruling, ledger: Ledger) -> None:
        verdict, loop = ruling.verdict, Loop()
        self._loops.take(chat.turn_id)
        if ruling.requests and not verdict.forced:
            further = (count(ruling.spent, "completion_tokens") or 0) - ruling.draft_tokens
            attempt = Attempt(verdict.skip, ruling.draft_tokens, ruling.requests - 1, max(further, 0))
            ledger.record(attempt, chat.prompt_tokens)
            if not verdict.skip:
                ledger.deferred.append(loop)
                self._loops.put(chat.turn_id, loop)
        elif ruling.stepped_aside in ("too_costly", "comparison"):
            ledger.undecided.append(loop)
            self._loops.put(chat.turn_id, loop)

    def _act(self, chat: Chat, ruling: Ruling) -> Forward | Answer:
        verdict = ruling.verdict
        audited = self._auditor.audit.wants(verdict.skip)
        if not verdict.skip or verdict.answer is None:
            cause = "failed" if verdict.failed else "screened" if verdict.forced else "unsure"
            tap = Tap(ruling.spent) if any(ruling.spent.values()) else None
            return Forward(self._report(ruling, ruling.stepped_aside or cause), tap)
        if audited and self._settings.side_effect_free:
            tap = Tap(ruling.spent, self._auditor.follow(chat, verdict.answer))
            return Forward(self._report(ruling, "audit"), tap)
        if audited and not self._decider.breaker.is_open:
            self._auditor.replay(chat, verdict.answer)
        headers = self._report(ruling, "answered")
        if ruling.drafted is None:
            completion = {"choices": [{"message": {"content": verdict.answer}}]}
            return Answer(completion, ruling.spent or as_counts(verdict.usage), headers)
        theirs = end_to_end(ruling.drafted.headers, b"content-length", b"content-type", b"etag")
        return Answer(ruling.drafted.completion, ruling.spent, theirs + headers)

    def _report(self, ruling: Ruling, cause: str) -> Headers:
        """Counts the turn, and gives the headers that tell the client about it."""
        verdict = ruling.verdict
        route = verdict.route if cause == "answered" else AGENT
        self._metrics.count("turns", route=route, cause=cause)
        values = {
            "route": route,
            # It may name one of the client's tools.
            "why": re.sub(r"[^!-~]+", " ", _WHY.get(cause, verdict.why))[:200].strip(),
            "confidence": None if verdict.confidence is None else f"{verdict.confidence:.4f}",
            "deciding-tokens": count(ruling.spent, "total_tokens"),
        }
        return [
            (f"x-tooltriage-{name}".encode(), str(value).encode()) for name, value in values.items() if value
        ]
