"""Trying each route on one question, to make its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tooltriage.agents.meaning import Judge
from tooltriage.core.answers import same_answer
from tooltriage.core.concurrency import call, gather
from tooltriage.core.failures import NO_ANSWER, NothingRelevantError
from tooltriage.core.grading import Grader
from tooltriage.core.outcomes import Deciding, Outcome, RouteOutcome
from tooltriage.core.question import Example, Question
from tooltriage.core.result import Answer
from tooltriage.core.usage import Usage
from tooltriage.decide.draft import Draft
from tooltriage.decide.helping import AGENT
from tooltriage.decide.policy import HELP
from tooltriage.decide.signals.signal import Scores
from tooltriage.decide.solver import Solver
from tooltriage.evaluation.scoring import scores
from tooltriage.models.context import Context


@dataclass(frozen=True)
class _Run:
    usage: Usage
    answer: Answer | None = None
    error: str | None = None
    draft: Draft | None = None
    kept_draft: bool = False


@dataclass(frozen=True)
class Trial:
    solver: Solver
    routes: Sequence[str]
    metric: Grader
    baseline: str | None
    """If set, answers are scored by agreement with this route's, not against gold answers."""

    async def outcome(self, example: Example, context: Context) -> Outcome:
        """Raises OutageError, since an outage is no score."""
        question, context = example.question, context.about(example.question)
        choice = await self.solver.forced(question, fitted=True)
        forced = choice.route if choice else None
        runs: dict[str, _Run] = {}
        signals = deciding = None
        shortcut = await self.solver.find_shortcut(question, context)
        if answer := await self.solver.take_shortcut(shortcut, context):
            forced = answer.route
            runs[forced] = _Run(context.meter.usage, answer)
        if forced is None:
            runs["reason"], signals, deciding, context = await self._draft_and_measure(question, context)
        wanted = [forced, self.baseline] if forced else self.routes
        others = [route for route in dict.fromkeys(wanted) if route and route not in runs]
        finished = await gather(self._try(route, question, runs, context) for route in others)
        runs |= dict(zip(others, finished, strict=True))
        reference = runs[self.baseline].answer if self.baseline else None
        return Outcome(
            id=example.id,
            question=question.text,
            group=example.group,
            metric="agreement" if self.baseline else "accuracy",
            baseline=self.baseline,
            signals=signals,
            deciding=deciding,
            forced_route=forced,
            routes={route: await call(self._score, run, example, reference) for route, run in runs.items()},
        )

    async def _draft_and_measure(
        self, question: Question, context: Context
    ) -> tuple[_Run, Scores, Deciding, Context]:
        """Also gives the context after deciding, so that routes meet the same limits as they would live."""
        try:
            draft = await self.solver.draft(question, context)
        except NO_ANSWER as error:
            return _Run(context.meter.usage, error=str(error)), {}, Deciding(tokens=0), context
        drafting, context = context.meter.usage, _branch(context)
        try:
            signals = await self.solver.measure(draft, context)
        except NO_ANSWER:
            signals = {}
        spent = context.meter.usage
        deciding = Deciding(
            tokens=spent.tokens, model_calls=spent.model_calls, seconds=round(spent.seconds, 3)
        )
        run = await self._run("reason", question, draft, _branch(context))
        return replace(run, usage=drafting + run.usage, draft=draft), signals, deciding, context

    async def _try(self, route: str, question: Question, done: dict[str, _Run], context: Context) -> _Run:
        if route == HELP:
            if (suited := self.solver.help_for(question)) is None:
                # With no help to take, the router keeps the answer that it has.
                return replace(next(iter(done.values())), usage=Usage())
            route = suited.name
        draft = done["reason"].draft if "reason" in done else None
        return await self._run(route, question, draft, _branch(context))

    async def _run(self, route: str, question: Question, draft: Draft | None, context: Context) -> _Run:
        try:
            answer = await self.solver.run(route, question, draft, context)
        except NO_ANSWER as error:
            if draft and isinstance(error, NothingRelevantError):
                return _Run(context.meter.usage, Answer(draft.text, "reason"), kept_draft=True)
            return _Run(context.meter.usage, error=str(error))
        return _Run(context.meter.usage, answer)

    @cached_property
    def _judge(self) -> Judge:
        return Judge()

    def _agrees(self, question: Question, text: str, reference: str) -> bool:
        """An agent answers at any length, where the other routes give a few words."""
        if self.baseline == AGENT:
            return text == reference or self._judge.agree(question, text, reference)
        return same_answer(text, reference, question.choices)

    def _score(self, run: _Run, example: Example, reference: Answer | None) -> RouteOutcome:
        text = run.answer.text if run.answer else ""
        golds = example.answers if not self.baseline else [reference.text] if reference else []
        marks = scores(text, golds, example.question.choices, self.metric)
        if self.baseline and self.metric == "auto":
            marks["score"] = float(any(self._agrees(example.question, text, gold) for gold in golds))
        return RouteOutcome(
            score=marks["score"],
            exact_match=marks["exact_match"],
            f1=marks["f1"],
            tool_calls=run.usage.tool_calls,
            tool_calls_by_kind=dict(run.usage.tool_calls_by_kind),
            tokens=run.usage.tokens,
            model_calls=run.usage.model_calls,
            seconds=round(run.usage.seconds, 3),
            answer=text if run.answer else None,
            signals=dict(run.answer.signals) or None if run.answer else None,
            error=run.error,
            kept_draft=run.kept_draft,
        )


def _branch(context: Context) -> Context:
    return replace(context, meter=context.meter.branch())
