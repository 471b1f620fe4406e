"""The ways in which a route can fail without ending the run."""

from tooltriage.core.errors import ContextWindowError, ModelError, NoAnswerError

NO_ANSWER = (NoAnswerError, ModelError, ContextWindowError)
"""The live router falls back after these. `collect` scores them 0, except NothingRelevantError."""


class ToolFailedError(NoAnswerError):
    """No tool gave a result. The message stands as the answer, since a draft would be a guess."""

    route = "tool"


class ActionFailedError(ToolFailedError):
    """What failed may have changed the world, so no other help may hide the news."""


class NothingRelevantError(NoAnswerError):
    """The documents or the tools hold no answer. That is a choice of the draft, and is scored as one."""
