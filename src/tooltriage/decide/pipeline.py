"""The one way from a turn to a decision. docs/architecture.md draws it."""

import copy
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tooltriage.core.concurrency import call
from tooltriage.core.errors import (
    ContextWindowError,
    InputError,
    ModelError,
    NoAnswerError,
    NothingRelevantError,
    OutageError,
    ToolOutageError,
    one_line,
)
from tooltriage.core.question import Question
from tooltriage.core.result import Answer, Decision
from tooltriage.core.turn import AGENT, NOTHING_PUBLIC, Offer, Turn
from tooltriage.core.usage import Usage
from tooltriage.decide.computing import looks_computed, may_compute
from tooltriage.decide.draft import Draft, write_drafts
from tooltriage.decide.helping import NEEDS, Needs
from tooltriage.decide.need import Need, NeedCheck
from tooltriage.decide.policy import HELP, Policy
from tooltriage.decide.route import Shortcut
from tooltriage.decide.signals import measure
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.decide.snapshot import SnapshotWatch
from tooltriage.grading.judge import Judge
from tooltriage.models.answering import read_answer
from tooltriage.models.context import Context
from tooltriage.tools.route import ToolRoute


@dataclass(frozen=True, kw_only=True)
class Rules:
    policy: Policy
    """Routes the user's question."""
    thresholds: Policy
    """Routes sub-questions and stops sampling. Calibration leaves it alone, so that a replay stays true."""
    why_stopped: Callable[[Question], str | None] | None
    """The policy's gate."""
    signals: Sequence[Signal]
    need: NeedCheck
    judge: Judge
    snapshot: SnapshotWatch
    shortcut: Shortcut | None
    generate_then_read: bool


@dataclass
class Pipeline:
    """For one turn. After `rule_out` it decides again, without asking the model anything twice."""

    rules: Rules
    turn: Turn
    context: Context
    routes: Collection[str]
    """Those that the caller can take, besides keeping the draft."""
    tool_route: ToolRoute | None = None
    certified: bool = False
    calibrating: bool = False
    """Measure all that a certified policy could go by, whatever this one does."""

    draft: Draft | None = field(default=None, init=False)
    signals: Scores | None = field(default=None, init=False)
    needs: Needs = field(init=False)
    answer: Answer | None = field(default=None, init=False)
    """Set by `settle` where no help is needed."""
    drafting: Usage = field(default_factory=Usage, init=False)
    """What had been spent once the draft was written."""
    tried: frozenset[str] = field(default=frozenset(), init=False)
    _before_check: Usage | None = field(default=None, init=False)
    _why_help: str | None = field(default=None, init=False)
    _why_stopped: str | None = field(default=None, init=False)
    _tools_are_declined: bool = field(default=False, init=False)
    _failed: bool = field(default=False, init=False)
    _made_tool: Callable[[], Awaitable[Answer]] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        # Calibration finds out for itself where a program pays.
        prefers_programs = not (self.policy.fitted or self.policy.always or self.calibrating)
        prefers_programs &= "program" in self.routes
        self.needs = Needs(self.rules.need, self.turn, self.routes, prefers_programs, self.calibrating)

    @property
    def need(self) -> Need | None:
        return self.needs.found

    @property
    def check_failed(self) -> bool:
        return self.needs.check_failed

    @property
    def question(self) -> Question:
        return self.turn.question or Question("")

    @property
    def policy(self) -> Policy:
        return self.rules.thresholds if self.context.ancestors else self.rules.policy

    @property
    def confidence(self) -> float | None:
        return self.policy.confidence(self.signals) if self.signals else None

    async def decide(self) -> Decision:
        """It calls no tool."""
        decision = await self._without_draft() or await self._with_draft()
        if self.certified and not self.rules.snapshot.holds(self.context.answered_by):
            self.certified = False
            return await self.decide()
        if self.tried <= {"toolbox"}:
            self.context.record("decide", decision.why, route=decision.route, confidence=decision.confidence)
        return decision

    async def decide_after_made_tool(self) -> Decision:
        """As `decide`, but a made tool that fits is run, and ruled out if it fails."""
        decision = await self.decide()
        if decision.route != "toolbox" or self._made_tool is None:
            return decision
        try:
            self.answer = self._admitted(await self._made_tool())
        except (NoAnswerError, ToolOutageError) as error:
            if isinstance(error, ToolOutageError) and self.context.scored:
                raise
            self.context.note(str(error))
            self.tried |= {"toolbox"}
            return await self.decide()
        return replace(decision, answer=self.answer.text)

    async def settle(self) -> Decision:
        """The decision, and where no help is needed, the answer."""
        decision = await self.decide_after_made_tool()
        is_kept = decision.route == "reason" and not decision.unsure
        is_scored = self.calibrating and not decision.forced and self.draft and not self.draft.flaw
        if not (is_kept or is_scored):
            return decision
        try:
            answer = self._admitted(await self.reason())
        except NoAnswerError as error:
            self.context.note(str(error))
            return await self._get_help("its own answer is not fit to show")
        self.answer = answer if is_kept else None
        return replace(decision, answer=answer.text)

    def _admitted(self, answer: Answer) -> Answer:
        if not self.turn.admits(answer.text):
            raise NoAnswerError("The answer would break the request's limits.")
        return answer

    def rule_out(self, *routes: str, error: Exception) -> None:
        """These came to no answer. Only finding nothing relevant leaves a confident draft standing."""
        self.tried |= set(routes)
        if not isinstance(error, NothingRelevantError):
            self._why_help = self._why_help or f"{routes[0]} failed"

    def wanting_help(self, context: Context) -> "Pipeline":
        """A copy for trying one route as if the policy had chosen it."""
        fork = copy.copy(self)
        fork.needs = copy.copy(self.needs)
        fork.context, fork.answer, fork._why_help = context, None, "the policy chose help"
        return fork

    async def may_keep_draft(self) -> bool:
        """In place of an answer that help gave."""
        is_fit = self.draft is not None and not (self.draft.flaw or self.context.ancestors)
        return is_fit and not self._unskippable and not await self.needs.exist(self.context, self.draft)

    def decision(self, route: str, why: str, **fields: Any) -> Decision:
        return Decision(
            route=route,
            why=why,
            draft=self.draft.text if self.draft else None,
            confidence=self.confidence,
            signals=self.signals or {},
            failed=self._failed,
            answered_by=tuple(self.context.answered_by),
            before_check=self._before_check,
            **fields,
        )

    # What the turn itself shows.

    async def _without_draft(self) -> Decision | None:
        turn, question = self.turn, self.question
        if self._why_help:
            return await self._get_help(self._why_help)
        if turn.question is None:
            return self.decision(AGENT, "only the agent can read the turn", forced=True)
        if turn.proposed is not None and not (turn.proposed and all(map(turn.is_public, turn.proposed))):
            return self.decision(AGENT, "the agent's model answers, or calls a tool of your own", forced=True)
        self.needs.found = self.need or self.rules.need.sign(question)
        if self.need in NEEDS and await self._next_help():
            return await self._get_help(f"it needs {NEEDS[self.need]}", forced=True)
        if await self._finds_made_tool():
            return self.decision("toolbox", "a verified tool fits it", forced=True)
        # Only calibration can vouch for reading a table.
        is_vouched = self.calibrating or self.policy.fitted or self.policy.always is not None
        if question.table and not (is_vouched and question.table.fits_in_prompt) and await self._next_help():
            return await self._get_help("a table is read by a program", forced=True)
        if self.tool_route and "tool" not in self.tried and await self.tool_route.fits_closely(question):
            return self.decision("tool", "one of the tools fits it closely", forced=True)
        return await self._by_scope()

    async def _finds_made_tool(self) -> bool:
        shortcut = self.rules.shortcut
        if shortcut is None or self.tried or self.question.steps or self.turn.proposed:
            return False
        # The model's word that a tool fits is not enough to withhold one of the user's own.
        verified_only = any(each.may_act or each.route == AGENT for each in self._unskippable)
        self._made_tool = await shortcut.find(self.question, self.context, verified_only=verified_only)
        return self._made_tool is not None

    async def _by_scope(self) -> Decision | None:
        turn = self.turn
        own = [each for each in self._unskippable if each.route == AGENT and AGENT not in self.tried]
        if own and not (turn.watched and len(own) < len(turn.tools)):
            why = NOTHING_PUBLIC if self._saves_nothing else f"the tool {own[0].name} is not public"
            self._note_lost_saving()
            return await self._get_help(why, forced=True) if await self._next_help() else None
        if not turn.watched or turn.proposed:
            return None
        if self._skips_read_only:
            why = "the policy is certified for whole turns, not for steps"
            return self.decision(AGENT, why, forced=True) if self.question.steps else None
        if own or self.question.steps:
            return self.decision(AGENT, "the agent's model speaks first", forced=True, awaits_proposal=True)
        return None

    @property
    def _skips_read_only(self) -> bool:
        return (self.certified or self.calibrating) and not self.context.ancestors

    @property
    def _unskippable(self) -> list[Offer]:
        """The tools that no draft may stand in for. A table brings its own data."""
        only_actions = self._skips_read_only or self.question.table
        return [each for each in self.turn.tools if (each.may_act if only_actions else not each.public)]

    @property
    def own_route(self) -> str | None:
        """What comes before a draft is kept, unless the policy is certified."""
        read_only = [each for each in self.turn.tools if not (each.public or each.may_act)]
        own = set() if self.question.table else {each.route for each in read_only}
        return next((route for route in ("tool", AGENT, "retrieve") if route in own), None)

    @property
    def _saves_nothing(self) -> bool:
        return len(self._unskippable) == len(self.turn.tools) and not self.context.ancestors

    # What the model shows.

    async def _with_draft(self) -> Decision:
        policy = self.policy
        if self.signals is None:
            self._why_stopped = self._why_stopped or await self._ask_gate()
            if self.calibrating or (policy.always in (None, "reason") and not self._why_stopped):
                await self._draft_and_measure()
        route = policy.fallback if self._why_stopped else policy.choose(self.signals or {})
        why = self._why_stopped or policy.explain(self.signals or {})
        if not 0 <= (confidence := self.confidence or 0) <= 1:
            self.context.note(
                f"Confidence {confidence:g} is outside 0 to 1. Rescale the signal, or calibrate it."
            )
        if self.draft and self.draft.flaw:
            route, why = HELP if route == "reason" else route, self.draft.flaw
        # A program is a split of its own, and keeps the figures that sub-questions would lose.
        if route == "decompose" and self.needs.prefers_programs and await self.needs.computing(self.context):
            route = HELP
        if route != "reason" and (route not in self.routes or route in self.tried):
            route = await self._next_help() or HELP
        if route != "tool" and await self._own_tool_is_wanted():
            return self._own_first("tool", why)
        if route == "reason" or self.calibrating:
            must_search = "retrieve" not in self.tried and any(
                each.route == "retrieve" for each in self._unskippable
            )
            # Documents that answer make the check needless, unless it is a program that is due.
            is_due = self.need or not must_search or may_compute(self.question)
            if not ("program" in self.routes and may_compute(self.question)):  # Or help needs it too.
                self._before_check = self.context.meter.usage
            if is_due and await self.needs.exist(self.context, self.draft):
                return await self._get_help(f"it needs {NEEDS.get(self.need, 'computing')}", forced=True)
            if must_search:
                return self._own_first("retrieve", why)
        if route == "reason":
            return self.decision(route, why)
        return await self._get_help(why, None if route == HELP else route)

    async def _ask_gate(self) -> str | None:
        if self.rules.why_stopped is None or self.context.ancestors:
            return None
        try:
            async with self.context.time_limit():
                why: str | None = await call(self.rules.why_stopped, self.question)
        except (InputError, ModelError, OutageError) as error:
            self._failed, why = not self.calibrating, f"the gate failed: {one_line(error)}"
            self.context.note(f"The gate failed, so the question gets help: {error}")
        return why

    async def _draft_and_measure(self) -> None:
        rules, context = self.rules, self.context
        self.signals = {}
        try:
            draft = await self.drafted()
            if self.calibrating or self.policy.signals:
                signals = rules.signals[:1] if context.ancestors else rules.signals
                probe = Probe(draft, context, rules.thresholds.low, rules.thresholds.high, rules.judge)
                self.signals = await measure(signals, probe)
        except (ModelError, ContextWindowError) as error:
            if self.draft is None and not (self.policy.fitted or self.calibrating):
                raise
            # As in a replay, the question is routed as one without signals.
            context.note(str(error))
            self._failed = True

    async def drafted(self) -> Draft:
        if self.draft:
            return self.draft
        # The router's own tools are offered by their route, which can also run them.
        own = [each for each in self._unskippable if self.turn.watched]
        (draft,) = await write_drafts(self.question, self.context, self.turn.tools, own, logprobs=True)
        self.draft, self.drafting = draft, self.context.meter.usage
        self.context.record("draft", draft.text, **({"working": draft.working} if draft.working else {}))
        return draft

    async def _own_tool_is_wanted(self) -> bool:
        own = [each.name for each in self._unskippable if each.route == "tool"]
        if not (self.tool_route and own) or "tool" in self.tried or self._tools_are_declined:
            return False
        # Offered beside the others, they would draw the very calls that can be saved.
        has_others = self.calibrating or len(own) < len(self.tool_route.tools)
        if has_others:
            self._tools_are_declined = not await self.tool_route.wants(self.question, self.context, own)
        return not self._tools_are_declined

    def _note_lost_saving(self) -> None:
        if self._saves_nothing and not self.tried:
            self.context.note(f"Your own sources are always tried: {NOTHING_PUBLIC}.")

    def _own_first(self, route: str, why: str) -> Decision:
        self._note_lost_saving()
        first = "your own tools are offered" if route == "tool" else "your own documents are searched"
        return self.decision(route, f"{why}, but {first} before a draft is kept", forced=True)

    async def reason(self) -> Answer:
        """The model's own answer."""
        question, context = self.question, self.context
        draft = await self.drafted()
        if not self.rules.generate_then_read or looks_computed(question):
            if partly_read := question.table is not None and not question.table.fits_in_prompt:
                context.note("The draft saw only the first rows of the table.")
            return Answer(draft.text, "reason", unsure=partly_read)
        (passage,) = await context.generate("recall", {"question": question.text})
        context.record("recall", passage.text)
        fields = {"passages": f"[1] {passage.text}", "question": question.in_full}
        (reply,) = await context.generate("read", fields)
        if reply.finish == "length":
            raise NoAnswerError("The answer was cut short.")
        return read_answer(reply, question, context, "reason", [each.name for each in self.turn.tools])

    async def _next_help(self) -> str | None:
        return await self.needs.next_help(self.context, self.tried)

    async def _get_help(self, why: str, route: str | None = None, *, forced: bool = False) -> Decision:
        self._why_help = why
        if route := route or await self._next_help():
            return self.decision(
                route, why + ", and it needs computing" * (route == "program" and not forced), forced=forced
            )
        if forced or self.need in NEEDS:
            lack = "no tool gives it that" if forced else f"no tool gives it {NEEDS[self.need]}"
        else:
            lack = f"there is no help with {'computing' if looks_computed(self.question) else 'looking up'}"
        return self.decision("reason", f"{why}, but {lack}", unsure=True)
