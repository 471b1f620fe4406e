"""What `ask` may say once help has answered, or has failed."""

from contextlib import suppress
from dataclasses import replace

from tooltriage.core.answers import words
from tooltriage.core.errors import LimitError
from tooltriage.core.refusals import reports_action
from tooltriage.core.result import Answer
from tooltriage.core.turn import AGENT
from tooltriage.decide.draft import CALLS_A_TOOL, REPORTS_ACTION
from tooltriage.decide.pipeline import Pipeline

_NOT_DONE = "I could not do that. It needs an action, and no tool took it."
_NOT_RUN = "I could not answer that. The model wrote a tool call that could not be run."
_SUPPORTED = 0.5


async def last_resort(pipeline: Pipeline) -> Answer:
    """The draft, marked as unsure, unless it would mislead."""
    needs, context = pipeline.needs, pipeline.context
    with suppress(LimitError):
        if needs.found != "action":
            await pipeline.drafted()
            await needs.exist(context)
    draft = pipeline.draft
    flaw = draft and draft.flaw
    # "I Just Called" is an answer, but only the model can tell that nothing was to be done.
    is_cleared = needs.check.asks_model(context) and needs.is_checked and needs.found is None
    may_be_action = not is_cleared or any(each.may_act for each in pipeline.turn.tools)
    if needs.found == "action" or (flaw == REPORTS_ACTION and may_be_action):
        return Answer(_NOT_DONE, "tool" if "tool" in pipeline.tried else "reason", unsure=True)
    text = _NOT_RUN if flaw == CALLS_A_TOOL else draft.text if draft else ""
    return Answer(text, "reason", unsure=True)


async def vetted(pipeline: Pipeline, answer: Answer) -> Answer:
    """Help must not report an action that it did not take, nor credit the passages with a guess."""
    if answer.acted or answer.route in (AGENT, "reason"):
        return answer
    draft, support = pipeline.draft, answer.signals.get("support")
    is_own_words = support is not None and support < _SUPPORTED and not pipeline.question.choices
    claims = reports_action(answer.text) and support != 1
    if claims or is_own_words or (draft and draft.flaw == REPORTS_ACTION):
        with suppress(LimitError):
            await pipeline.needs.exist(pipeline.context)
        # A tool's result may well say that an order has been shipped.
        if pipeline.need == "action" or (claims and answer.route != "tool"):
            return Answer(_NOT_DONE, answer.route, unsure=True)
    draft_was_sure = pipeline.policy.choose(pipeline.signals or {}) == "reason" and draft
    if is_own_words and draft_was_sure and words(answer.text) not in (["yes"], ["no"]):
        pipeline.context.note("The passages do not hold most of the answer's words.")
        return replace(answer, unsure=True)
    return answer
