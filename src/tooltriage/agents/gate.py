"""The pipeline in front of an agent, which is then the only help."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import JsonValue

from tooltriage.core.errors import one_line
from tooltriage.core.result import Decision
from tooltriage.core.tracing import traced
from tooltriage.core.turn import AGENT, Scope, Turn
from tooltriage.decide.pipeline import Pipeline, Rules
from tooltriage.decide.policy import Policy
from tooltriage.grading.judge import Judge
from tooltriage.models.context import Context
from tooltriage.models.protocol import Model


@dataclass(frozen=True)
class Gate:
    rules: Rules
    scope: Scope
    new_context: Callable[[bool], Context]
    read_setup: Callable[[], dict[str, JsonValue]]
    is_certified: Callable[[], bool]

    @property
    def policy(self) -> Policy:
        return self.rules.policy

    @property
    def setup(self) -> dict[str, JsonValue]:
        """What a shadow log records, and the policy fitted to it is later checked against."""
        return self.read_setup() | {"collected": {"signals": [each.name for each in self.rules.signals]}}

    @property
    def certified(self) -> bool:
        """Handing another route's turns to the agent can cost accuracy, but never agreement with it."""
        fit = self.policy.fit
        if fit is None or fit.baseline != AGENT or not self.is_certified():
            return False
        return fit.metric == "agreement" or self.policy.routes <= {"reason", AGENT}

    @traced("gate")
    async def decide(
        self, turn: Turn, model: Model | None = None, judge: Judge | None = None, *, shadow: bool = False
    ) -> Decision:
        """Calls neither the agent nor its tools. `model` and `judge` stand in for the router's own."""
        rules = replace(self.rules, judge=judge) if judge else self.rules
        context = self.new_context(shadow)
        context = replace(
            context.about(turn.question) if turn.question else context, model=model or context.model
        )
        pipeline = Pipeline(rules, turn, context, [AGENT], None, self.certified, shadow)
        try:
            decision = await pipeline.settle()
        except Exception as error:  # The user's own backend or signal may raise anything.
            decision = Decision(route=AGENT, why=f"deciding failed: {one_line(error)}", failed=True)
        meter = context.meter
        return replace(decision, certified=pipeline.certified, usage=meter.usage, tokens=meter.tokens)
