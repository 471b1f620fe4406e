"""Self-DC: draft, measure confidence, then reason, decompose or get help; the same for each sub-question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tooltriage.core.errors import ContextWindowError, LimitError, ModelError, NoAnswerError, ToolOutageError
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.core.result import Answer
from tooltriage.decide import decompose
from tooltriage.decide.draft import Draft, write_drafts
from tooltriage.decide.needs import needs_computing
from tooltriage.decide.policy import Policy
from tooltriage.decide.route import Route
from tooltriage.decide.signals import measure
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.models.answering import answer_text
from tooltriage.models.context import Context


@dataclass(frozen=True)
class Choice:
    """A route, and what it was chosen on."""

    route: str
    why: str
    unsure: bool = False
    draft: Draft | None = None
    signals: Scores = field(default_factory=dict)
    confidence: float | None = None


@dataclass(frozen=True, kw_only=True)
class Solver:
    policy: Policy
    """Routes the user's question."""
    thresholds: Policy
    """Routes sub-questions and stops sampling. Calibration leaves it alone, so that a replay stays true."""
    signals: Sequence[Signal]
    helps: Mapping[str, Route]
    generate_then_read: bool

    @property
    def routes(self) -> list[str]:
        return ["reason", "decompose", *self.helps]

    async def choose(self, question: Question, context: Context) -> Choice:
        policy = self.thresholds if context.ancestors else self.policy
        if route := self.forced_route(question, fitted=policy.fitted or policy.always is not None):
            choice = Choice(route, "a table is read by a program")
        elif policy.always is not None:
            choice = self._available(Choice(policy.always, "the policy always takes this route"), question)
        else:
            choice = await self._choose_by_confidence(question, context, policy)
        context.record("decide", choice.why, route=choice.route, confidence=choice.confidence)
        return choice

    def forced_route(self, question: Question, *, fitted: bool) -> str | None:
        """The route for a question not worth a draft. Only calibration can vouch for reading a table."""
        if (
            question.table
            and not (fitted and question.table.fits_in_prompt)
            and (route := self.help_for(question))
        ):
            return route.name
        return None

    async def draft(self, question: Question, context: Context) -> Draft:
        (draft,) = await write_drafts(question, context, logprobs=True)
        context.record("draft", draft.text, **({"working": draft.working} if draft.working else {}))
        return draft

    async def measure(self, draft: Draft, context: Context) -> Scores:
        signals = self.signals[:1] if context.ancestors else self.signals
        return await measure(signals, Probe(draft, context, self.thresholds.low, self.thresholds.high))

    async def act(self, question: Question, choice: Choice, context: Context) -> Answer:
        """Take the chosen route. If that fails, return the draft, marked as unsure."""
        if choice.unsure:
            context.note(f"Kept the draft: {choice.why}.")
        try:
            answer = await self.run(choice.route, question, choice.draft, context)
        except (NoAnswerError, ModelError, ContextWindowError, ToolOutageError) as error:
            lacks_fallback = (
                choice.draft is None and choice.route == "reason" and not isinstance(error, NoAnswerError)
            )
            if lacks_fallback or (isinstance(error, ToolOutageError) and not context.survives_outages):
                raise
            context.note(str(error))
            answer = await self._fall_back(question, choice.draft, context)
        else:
            if (
                choice.draft
                and not context.ancestors
                and self.policy.keeps_draft(choice.route, choice.signals, answer.signals)
            ):
                context.note(f"Kept the draft, which is better supported than {answer.text!r}.")
                answer = Answer(choice.draft.text, answer.route)
        answer = replace(
            answer, unsure=answer.unsure or choice.unsure or is_refusal(answer.text, question.choices)
        )
        context.record("answer", answer.text, route=answer.route, unsure=answer.unsure)
        return answer

    async def run(self, route: str, question: Question, draft: Draft | None, context: Context) -> Answer:
        """One route's own answer, with no falling back to the draft."""
        if route == "reason":
            return await self._reason(draft or await self.draft(question, context), context)
        if route != "decompose":
            return await self.helps[route].solve(question, context)
        try:
            parts = await decompose.split(question, context)
            return await decompose.solve_parts(question, parts, context, self._solve_part)
        except (NoAnswerError, ContextWindowError) as error:
            if isinstance(error, LimitError) or not (help_ := self.help_for(question)):
                raise
            context.note(f"{error} Fell back to {help_.name}.")
            return await help_.solve(question, context)

    async def _solve_part(self, question: Question, context: Context) -> Answer:
        return await self.act(question, await self.choose(question, context), context)

    async def _choose_by_confidence(self, question: Question, context: Context, policy: Policy) -> Choice:
        draft = None
        try:
            draft = await self.draft(question, context)
            signals = await self.measure(draft, context)
        except LimitError as error:
            context.note(str(error))
            return Choice("reason", "a limit was reached before its confidence was known", True, draft)
        except (ModelError, ContextWindowError) as error:
            if draft is None and not policy.fitted:
                raise
            # As in a replay, the question is routed as one without signals.
            context.note(str(error))
            signals = {}
        confidence, route = policy.confidence(signals), policy.choose(signals)
        if confidence is not None and not 0 <= confidence <= 1:
            context.note(f"Confidence {confidence:g} is outside 0 to 1. Rescale the signal, or calibrate it.")
        choice = Choice(route, _explain(policy, confidence, route), False, draft, signals, confidence)
        if (
            not policy.fitted
            and route == "decompose"
            and (help_ := self.help_for(question))
            and help_.computes
        ):
            # A program is a split of its own, and keeps the figures that sub-questions would lose.
            choice = replace(choice, route=policy.below)
        return self._available(choice, question)

    def _available(self, choice: Choice, question: Question) -> Choice:
        if choice.route in self.routes:
            return choice
        if help_ := self.help_for(question):
            return replace(
                choice, route=help_.name, why=choice.why + ", and it needs computing" * help_.computes
            )
        need = "computing" if needs_computing(question) else "looking up"
        return replace(
            choice, route="reason", why=f"{choice.why}, but there is no help with {need}", unsure=True
        )

    def help_for(self, question: Question) -> Route | None:
        """Looking up may stand in for computing, but a program would only make up facts."""
        kinds = [True] if question.table else [True, False] if needs_computing(question) else [False]
        return next(
            (route for kind in kinds for route in self.helps.values() if route.computes == kind), None
        )

    async def _reason(self, draft: Draft, context: Context) -> Answer:
        question = draft.question
        if self.generate_then_read and not needs_computing(question):
            (passage,) = await context.generate("recall", {"question": question.text})
            context.record("recall", passage.text)
            fields = {"passages": f"[1] {passage.text}", "question": question.with_choices}
            (reply,) = await context.generate("read", fields)
            return Answer(answer_text(reply, question, "the passage that it wrote"), "reason")
        if draft.cut_short:
            context.note("The draft was cut short at its token limit.")
        partly_read = question.table is not None and not question.table.fits_in_prompt
        if partly_read:
            context.note("The draft saw only the first rows of the table.")
        return Answer(draft.text, "reason", unsure=partly_read)

    async def _fall_back(self, question: Question, draft: Draft | None, context: Context) -> Answer:
        try:
            draft = draft or await self.draft(question, context)
        except LimitError:
            if context.ancestors:
                raise
            return Answer("", "reason", unsure=True)
        return Answer(draft.text, "reason", unsure=True)


def _explain(policy: Policy, confidence: float | None, route: str) -> str:
    if confidence is None:
        return "its confidence could not be read"
    if policy.gains:
        pays = "no help is expected to pay" if route == policy.draft else f"{route} is expected to pay best"
        return f"at confidence {confidence:.2f}, {pays}"
    if confidence >= policy.high:
        return f"confidence {confidence:.2f} is at least {policy.high:.2f}"
    if confidence > policy.low:
        return f"confidence {confidence:.2f} is between {policy.low:.2f} and {policy.high:.2f}"
    return f"confidence {confidence:.2f} is at most {policy.low:.2f}"
