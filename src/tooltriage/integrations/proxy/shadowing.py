"""Shadow mode: forward everything, and decide each turn once its tool loop has ended."""

from functools import lru_cache, partial

from tooltriage.agents.messages import AgentTurn
from tooltriage.agents.shadow import ShadowLog
from tooltriage.core.errors import InputError, OutageError
from tooltriage.core.turn import NOTHING_PUBLIC
from tooltriage.integrations.proxy.background import Background, log
from tooltriage.integrations.proxy.deciding import Decider, proxied_model
from tooltriage.integrations.proxy.loops import Loops
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.plan import Forward
from tooltriage.integrations.proxy.tap import Tap
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.readers.outcomes import read_outcomes


class Shadow:
    def __init__(
        self, outcomes: ShadowLog, decider: Decider, loops: Loops, background: Background, metrics: Metrics
    ) -> None:
        self._outcomes, self._decider, self._loops = outcomes, decider, loops
        self._background, self._metrics = background, metrics
        self._warn = lru_cache(maxsize=16)(log.warning)
        for earlier in read_outcomes(outcomes.path)[:1]:
            if (model := proxied_model(earlier.setup)) is None:
                raise InputError(f"{outcomes.path} is not a proxy's shadow log. Choose another file.")
            outcomes.check(decider.setup(model))

    async def plan(self, chat: Chat) -> Forward:
        if chat.tool_results:
            return Forward(tap=self._loops.tap_for_step(chat))
        # Turns that cannot be decided are logged too, or the share that can be saved would look larger.
        if not (chat.body.get("tools") and self._has_budget()):
            return Forward()

        def on_end(turn: AgentTurn) -> None:
            self._background.start(partial(self._record, chat, turn), chat.size)

        return Forward(tap=Tap(on_reply=self._loops.follow(chat, on_end)))

    async def _record(self, chat: Chat, turn: AgentTurn) -> None:
        if not self._has_budget():
            return
        try:
            setup = self._outcomes.check(self._decider.setup(chat.model), chat.turn)
        except InputError:
            self._leave_out("other_setup", "a log holds one model and one toolbox")
            return
        breaker = self._decider.breaker
        ruling = await self._decider.decide(
            chat, chat.turn, lambda: None if breaker.admits() else "breaker_open", shadow=setup
        )
        if ruling.decision.why == NOTHING_PUBLIC:
            self._warn("Shadow mode finds nothing to skip: %s, or as --read-only NAME.", NOTHING_PUBLIC)
        judge = self._decider.judge_for(chat)
        try:
            logged = await self._outcomes.record(chat.question, ruling.decision, turn, judge, setup=setup)
        except (InputError, OutageError) as error:
            self._leave_out("failed" if isinstance(error, OutageError) else "other_setup", str(error))
            return
        if logged:
            self._metrics.count("shadow_turns", result="logged")
        else:
            self._leave_out("failed", ruling.decision.why)

    def _has_budget(self) -> bool:
        if why := self._outcomes.why_stopped:
            self._leave_out("over_budget", why)
        return why is None

    def _leave_out(self, cause: str, why: str) -> None:
        self._metrics.count("shadow_turns", result=cause)
        self._warn("Shadow mode is leaving turns out, as /metrics counts: %s", why)
