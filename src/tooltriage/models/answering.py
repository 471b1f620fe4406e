"""The last step of most routes: the model's reply as an answer."""

from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.models.protocol import Completion


def answer_text(reply: Completion, question: Question, source: str) -> str:
    """`source` names what the model answered from, for the note if it could not."""
    if reply.finish == "refusal" or is_refusal(reply.text, question.choices):
        raise NoAnswerError(f"The model found no answer in {source}.")
    return question.as_choice(reply.text.strip())
