"""Deciding whether a turn can be answered without the agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from tooltriage.agents.fitness import flaw
from tooltriage.agents.screening import reason_for_tools, reason_to_defer
from tooltriage.core.errors import one_line
from tooltriage.core.question import Question
from tooltriage.core.tracing import traced
from tooltriage.core.usage import Usage
from tooltriage.decide.choice import explain
from tooltriage.decide.helping import AGENT
from tooltriage.decide.policy import Policy
from tooltriage.decide.signals.signal import Scores
from tooltriage.decide.solver import Solver
from tooltriage.models.context import Context
from tooltriage.models.protocol import Model
from tooltriage.tools.record import Tool


@dataclass(frozen=True, kw_only=True)
class Verdict:
    why: str
    route: str = AGENT
    """`reason` or `toolbox` for a skip."""
    answer: str | None = None
    """What a skip would say. None if there is no draft, or none that is fit to show."""
    confidence: float | None = None
    signals: Scores = field(default_factory=dict)
    forced: bool = False
    """Confidence had no say: the turn was screened out, or a made tool answered it."""
    failed: bool = False
    """The model could not be asked, which says nothing about the turn."""
    usage: Usage = field(default_factory=Usage)
    tokens: int = 0
    """As in `usage`, but estimated where the backend gives no count."""

    @property
    def skip(self) -> bool:
        return self.route != AGENT


@dataclass(frozen=True)
class Gate:
    solver: Solver
    new_context: Callable[[bool], Context]
    read_setup: Callable[[], dict[str, JsonValue]]
    is_certified: Callable[[], bool]

    @property
    def policy(self) -> Policy:
        return self.solver.policy

    @property
    def setup(self) -> dict[str, JsonValue]:
        """What a shadow log records, and the policy fitted to it is later checked against."""
        return self.read_setup() | {"collected": {"signals": [each.name for each in self.solver.signals]}}

    @property
    def certified(self) -> bool:
        """Handing another route's turns to the agent can cost accuracy, but never agreement with it."""
        fit = self.policy.fit
        if fit is None or fit.baseline != AGENT or not self.is_certified():
            return False
        return fit.metric == "agreement" or self.policy.routes <= {"reason", AGENT}

    @traced("gate")
    async def consider(
        self,
        question: Question,
        tools: Sequence[Tool] = (),
        model: Model | None = None,
        *,
        shadow: bool = False,
    ) -> Verdict:
        """Calls neither the agent nor its tools. `model` stands in for the router's own.

        With `shadow`, it drafts and measures even where the policy would not, and changes no toolbox.
        """
        context = self.new_context(shadow).about(question)
        context = replace(context, model=model or context.model)
        try:
            verdict = await self._without_draft(question, tools, context)
            verdict = verdict or await self._by_policy(question, context, shadow)
        except Exception as error:  # The user's own backend or signal may raise anything.
            verdict = Verdict(why=f"deciding failed: {one_line(error)}", failed=True)
        return replace(verdict, usage=context.meter.usage, tokens=context.meter.tokens)

    async def _without_draft(
        self, question: Question, tools: Sequence[Tool], context: Context
    ) -> Verdict | None:
        # A made tool knows the wording that it fits, so that need not look like a general question.
        if not reason_for_tools(question, tools):
            shortcut = await self.solver.find_shortcut(question, context)
            if shortcut and (answer := await self.solver.take_shortcut(shortcut, context)):
                return Verdict(why=shortcut.why, route=answer.route, answer=answer.text, forced=True)
        if why := reason_to_defer(question, tools):
            return Verdict(why=why, forced=True)
        choice = await self.solver.forced(question, fitted=self.policy.fitted)
        return Verdict(why=choice.why, forced=True) if choice else None

    async def _by_policy(self, question: Question, context: Context, shadow: bool) -> Verdict:
        policy, always = self.policy, "the policy always takes this route"
        if policy.always not in (None, "reason") and not shadow:
            return Verdict(why=always)
        draft = await self.solver.draft(question, context)
        if why := flaw(draft):
            return Verdict(why=why)
        signals = await self.solver.measure(draft, context) if shadow or policy.signals else {}
        confidence, route = policy.confidence(signals), policy.choose(signals)
        why = always if policy.always else explain(policy, confidence, route)
        verdict = Verdict(why=why, answer=draft.text, confidence=confidence, signals=signals)
        if route != "reason" and not shadow:
            return verdict
        answer = await self.solver.run("reason", question, draft, context)
        if answer.unsure:
            return Verdict(why="the draft is incomplete")
        return replace(verdict, answer=answer.text, route=route if route == "reason" else AGENT)
