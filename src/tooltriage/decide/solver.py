"""Self-DC: draft, measure confidence, then reason, decompose or get help; the same for each sub-question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tooltriage.core.errors import ContextWindowError, LimitError, ModelError, NoAnswerError, ToolOutageError
from tooltriage.core.failures import NO_ANSWER, ToolFailedError
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.core.result import Answer
from tooltriage.decide import decompose, helping
from tooltriage.decide.choice import Choice, explain
from tooltriage.decide.draft import Draft, write_drafts
from tooltriage.decide.needs import needs_computing
from tooltriage.decide.policy import Policy
from tooltriage.decide.route import Route, Shortcut
from tooltriage.decide.signals import measure
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.models.answering import answer_text
from tooltriage.models.context import Context


@dataclass(frozen=True, kw_only=True)
class Solver:
    policy: Policy
    """Routes the user's question."""
    thresholds: Policy
    """Routes sub-questions and stops sampling. Calibration leaves it alone, so that a replay stays true."""
    signals: Sequence[Signal]
    helps: Mapping[str, Route]
    unguarded: frozenset[str] = frozenset()
    """Help that may change the world without approval. It never gets a question that the model wrote."""
    shortcut: Shortcut | None = None
    generate_then_read: bool

    @property
    def routes(self) -> list[str]:
        return ["reason", "decompose", *self.helps]

    async def choose(self, question: Question, context: Context) -> Choice:
        return await self.find_shortcut(question, context) or await self._choose_route(question, context)

    async def find_shortcut(self, question: Question, context: Context) -> Choice | None:
        if self.shortcut is None or (run := await self.shortcut.find(question, context)) is None:
            return None
        choice = Choice(self.shortcut.name, "a verified tool fits it", shortcut=run)
        context.record("decide", choice.why, route=choice.route, confidence=None)
        return choice

    async def take_shortcut(self, choice: Choice | None, context: Context) -> Answer | None:
        """None if there is no shortcut, or it fails."""
        try:
            return await choice.shortcut() if choice and choice.shortcut else None
        except (NoAnswerError, ToolOutageError) as error:
            if isinstance(error, ToolOutageError) and context.scored:
                raise
            context.note(str(error))
            return None

    async def _choose_route(self, question: Question, context: Context) -> Choice:
        policy = self.thresholds if context.ancestors else self.policy
        choice = await self.forced(question, fitted=policy.fitted or policy.always is not None)
        if choice is None:
            choice = await self._choose_by_policy(question, context, policy)
            if need := helping.need_of(question):
                why = f"{choice.why}, and no tool gives it {helping.NEEDS[need]}"
                choice = replace(choice, why=why, unsure=True)
        context.record("decide", choice.why, route=choice.route, confidence=choice.confidence)
        return choice

    async def forced(self, question: Question, *, fitted: bool) -> Choice | None:
        """The route for a question not worth a draft. Only calibration can vouch for reading a table."""
        if (need := helping.need_of(question)) and (route := helping.help_for_need(self.helps, need)):
            return Choice(route.name, f"it needs {helping.NEEDS[need]}")
        if (
            question.table
            and not (fitted and question.table.fits_in_prompt)
            and (route := self.help_for(question))
        ):
            return Choice(route.name, "a table is read by a program")
        if route := await helping.help_called_for(self.helps, question):
            return Choice(route.name, f"its wording calls for the {route.name} route")
        return None

    async def draft(self, question: Question, context: Context) -> Draft:
        (draft,) = await write_drafts(question, context, logprobs=True)
        context.record("draft", draft.text, **({"working": draft.working} if draft.working else {}))
        return draft

    async def measure(self, draft: Draft, context: Context) -> Scores:
        signals = self.signals[:1] if context.ancestors else self.signals
        return await measure(signals, Probe(draft, context, self.thresholds.low, self.thresholds.high))

    async def solve(self, question: Question, context: Context) -> tuple[Choice, Answer]:
        """The last choice, and its answer. If its route fails, that is the draft, marked as unsure."""
        choice = await self.choose(question, context)
        if answer := await self.take_shortcut(choice, context):
            context.record("answer", answer.text, route=answer.route, unsure=False)
            return choice, answer
        if choice.shortcut:
            choice = await self._choose_route(question, context)
        if choice.unsure:
            taken = "Kept the draft" if choice.route == "reason" else f"Took {choice.route}"
            context.note(f"{taken}: {choice.why}.")
        answer = await self._run_or_fall_back(question, choice, context)
        unsure = answer.unsure or choice.unsure or is_refusal(answer.text, question.choices)
        if (need := helping.need_of(question)) and not choice.unsure and not helping.meets(answer, need):
            context.note(f"The question needs {helping.NEEDS[need]}, which no tool gave it.")
            unsure = True
        context.record("answer", answer.text, route=answer.route, unsure=unsure)
        return choice, replace(answer, unsure=unsure)

    async def _run_or_fall_back(self, question: Question, choice: Choice, context: Context) -> Answer:
        try:
            answer = await self.run(choice.route, question, choice.draft, context)
        except (*NO_ANSWER, ToolOutageError) as error:
            if isinstance(error, ToolFailedError) and not question.choices:
                if context.ancestors:
                    raise  # Combining the other parts would invent this one.
                return Answer(str(error), error.route, unsure=True)
            lacks_fallback = (
                choice.draft is None and choice.route == "reason" and not isinstance(error, NoAnswerError)
            )
            if lacks_fallback or (isinstance(error, ToolOutageError) and context.scored):
                raise
            context.note(str(error))
            return await self._fall_back(question, choice.draft, context)
        if (
            choice.draft
            and not (context.ancestors or answer.acted)
            and self.policy.keeps_draft(self.policy.choose(choice.signals), choice.signals, answer.signals)
        ):
            context.note(f"Kept the draft, which is better supported than {answer.text!r}.")
            return Answer(choice.draft.text, answer.route)
        return answer

    async def run(self, route: str, question: Question, draft: Draft | None, context: Context) -> Answer:
        """One route's own answer, with no falling back to the draft."""
        if route == "reason":
            return await self._reason(draft or await self.draft(question, context), context)
        try:
            if route != "decompose":
                return await self.helps[route].solve(question, context)
            parts = await decompose.split(question, context)
            return await decompose.solve_parts(question, parts, context, self._solve_part)
        except (NoAnswerError, ContextWindowError) as error:
            if not (help_ := helping.stand_in(self.helps, route, question, error)):
                raise
            context.note(f"{error} Fell back to {help_.name}.")
            if not isinstance(error, ToolFailedError):
                return await self.run(help_.name, question, None, context)
            try:
                return replace(await self.run(help_.name, question, None, context), unsure=True)
            except NO_ANSWER:
                raise error from None

    async def _solve_part(self, question: Question, context: Context) -> Answer:
        helps = {name: route for name, route in self.helps.items() if name not in self.unguarded}
        _, answer = await replace(self, helps=helps).solve(question, context)
        return answer

    async def _choose_by_policy(self, question: Question, context: Context, policy: Policy) -> Choice:
        if policy.always is not None:
            return self._available(Choice(policy.always, "the policy always takes this route"), question)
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
        choice = Choice(route, explain(policy, confidence, route), False, draft, signals, confidence)
        if (
            not policy.fitted
            and route == "decompose"
            and (help_ := self.help_for(question))
            and helping.computes(help_, question)
        ):
            # A program is a split of its own, and keeps the figures that sub-questions would lose.
            choice = replace(choice, route=policy.below)
        return self._available(choice, question)

    def _available(self, choice: Choice, question: Question) -> Choice:
        if choice.route in self.routes:
            return choice
        if help_ := self.help_for(question):
            return replace(
                choice,
                route=help_.name,
                why=choice.why + ", and it needs computing" * helping.computes(help_, question),
            )
        need = "computing" if needs_computing(question) else "looking up"
        return replace(
            choice, route="reason", why=f"{choice.why}, but there is no help with {need}", unsure=True
        )

    def help_for(self, question: Question) -> Route | None:
        return helping.help_for(self.helps, question)

    async def _reason(self, draft: Draft, context: Context) -> Answer:
        question = draft.question
        if self.generate_then_read and not needs_computing(question):
            (passage,) = await context.generate("recall", {"question": question.text})
            context.record("recall", passage.text)
            fields = {"passages": f"[1] {passage.text}", "question": question.with_choices}
            (reply,) = await context.generate("read", fields)
            text = answer_text(reply, question, "the passage that it wrote")
            return Answer(text, "reason", unsure=reply.finish == "length")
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
