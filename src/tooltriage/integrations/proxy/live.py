"""Live mode: answer a turn that needs no tools, unless deciding would cost too much or add to an overload."""

import math
import re
from dataclasses import dataclass, replace
from functools import partial

from tooltriage.core.result import Decision
from tooltriage.core.turn import AGENT, Turn
from tooltriage.integrations.proxy.auditing import Auditor
from tooltriage.integrations.proxy.deciding import Decider, Ruling
from tooltriage.integrations.proxy.economics import Attempt, Ledger, Loop, Prices
from tooltriage.integrations.proxy.exchange import Headers, end_to_end
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.plan import Answer, Forward
from tooltriage.integrations.proxy.recent import Recent
from tooltriage.integrations.proxy.settings import Settings
from tooltriage.integrations.proxy.tap import Heard, Tap
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.usage import Counts, added, as_counts, count

_WORKLOADS_KEPT, _LOOPS_KEPT = 256, 2000
_WHY = {
    "other_model": "the policy was not fitted for this model",
    "busy": "too many turns are being decided",
    "too_costly": "deciding would cost more than it can save",
    "comparison": "it is forwarded to see what the agent spends without the gate",
    "breaker_open": "deciding is paused after repeated failures",
    "failed": "deciding failed or took too long",
    "audit": "it is forwarded to audit the policy",
    "drifted": "skipping has stopped, because audits show that the policy has drifted",
}


@dataclass(frozen=True)
class _Followed:
    """A forwarded request, and the loop that it has led to so far."""

    loop: Loop
    rounds: int
    tool_results: int
    tokens: float
    one_step: bool


class Live:
    def __init__(
        self, settings: Settings, decider: Decider, auditor: Auditor, audited: Loops, metrics: Metrics
    ) -> None:
        self._settings, self._decider, self._metrics = settings, decider, metrics
        self._auditor, self._audited = auditor, audited
        self._minds_cost = not (settings.always_decide or decider.is_free)
        self._ledgers: Recent[Ledger] = Recent(_WORKLOADS_KEPT)
        self._loops: Recent[_Followed] = Recent(_LOOPS_KEPT)
        self._deciding = 0

    async def plan(self, chat: Chat) -> Forward | Answer:
        if chat.tool_results:
            self._follow_step(chat)
            # A turn under audit must run as it would without the gate.
            if tap := self._audited.tap_for_step(chat):
                return Forward(tap=tap)
        if chat.turn.question is None:
            return Forward()
        has_drifted = self._auditor.audit.drifted
        if has_drifted or not self._decider.was_fitted_for(chat.model):
            cause = "drifted" if has_drifted else "other_model"
            return Forward(self._report(Ruling(Decision(route=AGENT, why="")), cause))
        return await self._plan(chat, chat.turn, {})

    async def _judge(self, chat: Chat, heard: Heard) -> Forward | Answer:
        return await self._plan(chat, replace(chat.turn, proposed=heard.proposal), heard.usage or {})

    async def _plan(self, chat: Chat, turn: Turn, proposing: Counts) -> Forward | Answer:
        """`proposing` is what the reply that a draft would replace has used."""
        judges = turn.proposed is not None
        workload = hash((chat.model, judges, *(tool.name for tool in turn.tools)))
        ledger = self._ledgers.keep(workload, Ledger(self._settings.prices or Prices(), judges))
        ruling = await self._decide(chat, turn, ledger)
        if ruling.decision.awaits_proposal:
            return Forward(judge=partial(self._judge, chat))
        self._learn(chat, ruling, ledger)
        return self._act(chat, ruling, proposing, judges)

    def _follow_step(self, chat: Chat) -> None:
        if followed := self._loops.get(chat.turn_id):
            followed.loop.requests = max(chat.rounds - followed.rounds, 0)
            followed.loop.tool_calls = max(chat.tool_results - followed.tool_results, 0)
            followed.loop.tokens = max(chat.loop_tokens - followed.tokens, 0)
            if followed.one_step:
                self._loops.take(chat.turn_id)

    async def _decide(self, chat: Chat, turn: Turn, ledger: Ledger) -> Ruling:
        admitted = False

        def objection() -> str | None:
            nonlocal admitted
            if (cause := self._objection(chat, ledger)) is None:
                admitted = True
                self._deciding += 1
            return cause

        most_requests = ledger.most_requests(chat.prompt_tokens) if self._minds_cost else math.inf
        try:
            return await self._decider.decide(chat, turn, objection, most_requests)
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
        decision = ruling.decision
        if not chat.tool_results:
            self._loops.take(chat.turn_id)
        if ruling.requests and decision.route != "toolbox":
            further = max((count(ruling.spent, "completion_tokens") or 0) - ruling.draft_tokens, 0)
            attempt = Attempt(
                decision.skip, ruling.draft_tokens, ruling.requests - 1, further, ruling.check_tokens
            )
            ledger.record(attempt, chat.prompt_tokens)
            loops = None if decision.skip else ledger.deferred
        else:
            loops = ledger.undecided if ruling.stepped_aside in ("too_costly", "comparison") else None
        if loops is not None:
            loops.append(Loop())
            start = (chat.rounds, chat.tool_results, chat.loop_tokens)
            self._loops.put(chat.turn_id, _Followed(loops[-1], *start, ledger.judges_proposals))

    def _act(self, chat: Chat, ruling: Ruling, proposing: Counts, judges: bool) -> Forward | Answer:
        decision = ruling.decision
        if chat.tool_results and decision.forced and decision.draft is None:
            return Forward()  # A step that passes is no turn to count or to report.
        audited = self._auditor.audit.wants(decision.skip)
        if not decision.skip or decision.answer is None:
            cause = "failed" if decision.failed else "screened" if decision.forced else "unsure"
            tap = Tap(ruling.spent) if any(ruling.spent.values()) else None
            return Forward(self._report(ruling, ruling.stepped_aside or cause), tap)
        if audited and self._settings.side_effect_free:
            tap = Tap(ruling.spent, self._auditor.follow(chat, decision.answer))
            return Forward(self._report(ruling, "audit"), tap)
        if audited and judges:
            self._metrics.count("audits", result="needs_tools")
        elif audited and not self._decider.breaker.is_open:
            self._auditor.replay(chat, decision.answer)
        headers = self._report(ruling, "answered")
        usage = added(proposing, ruling.spent or as_counts(decision.usage))
        if ruling.drafted is None:
            return Answer({"choices": [{"message": {"content": decision.answer}}]}, usage, headers)
        theirs = end_to_end(ruling.drafted.headers, b"content-length", b"content-type", b"etag")
        return Answer(ruling.drafted.completion, usage, theirs + headers)

    def _report(self, ruling: Ruling, cause: str) -> Headers:
        """Counts the turn, and gives the headers that tell the client about it."""
        decision = ruling.decision
        route = decision.route if cause == "answered" else AGENT
        self._metrics.count("turns", route=route, cause=cause)
        values = {
            "route": route,
            # It may quote an error.
            "why": re.sub(r"[^!-~]+", " ", _WHY.get(cause, decision.why))[:200].strip(),
            "confidence": None if decision.confidence is None else f"{decision.confidence:.4f}",
            "deciding-tokens": count(ruling.spent, "total_tokens"),
        }
        return [
            (f"x-tooltriage-{name}".encode(), str(value).encode()) for name, value in values.items() if value
        ]
