"""The last step of most routes: the model's reply as an answer."""

from collections.abc import Collection

from tooltriage.core.errors import NoAnswerError
from tooltriage.core.failures import NothingRelevantError
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal, is_tool_call
from tooltriage.core.result import Answer
from tooltriage.models.context import Context
from tooltriage.models.protocol import Completion
from tooltriage.models.scores import token_scores


def read_answer(
    reply: Completion, question: Question, context: Context, route: str, tools: Collection[str] = ()
) -> Answer:
    source = _SOURCES[route]
    if reply.calls or is_tool_call(reply.text, tools):
        raise NoAnswerError(f"The model wrote a tool call in place of an answer from {source}.")
    if reply.finish == "refusal" or is_refusal(reply.text, question.choices):
        # A tool that ran was thought to be needed, so its silence does not vouch for a draft.
        kind = NothingRelevantError if route == "retrieve" else NoAnswerError
        raise kind(f"The model found no answer in {source}.")
    if cut_short := reply.finish == "length":
        context.note("The answer was cut short at its token limit.")
    text = question.as_choice(reply.text.strip())
    return Answer(text, route, signals=token_scores(reply.tokens), unsure=cut_short)


_SOURCES = {
    "reason": "the passage that it wrote",
    "decompose": "the answers to its sub-questions",
    "retrieve": "the passages",
    "tool": "the tool results",
}
