"""Errors that users are meant to see. Each message is one line that names the cause."""

import re
from collections.abc import Iterable


class TooltriageError(Exception):
    """Base of every error that tooltriage raises on purpose."""


class InputError(TooltriageError, ValueError):
    """A question, file or setting is wrong. The command line exits with 2."""


class ContextWindowError(InputError):
    """The prompt does not fit in the model's context window."""


class ModelError(TooltriageError):
    """The model could not answer this request, and asking again will not help."""


class OutageError(TooltriageError):
    """A model or tool is unavailable for now. This says nothing about the question, so it is never scored."""


class ToolOutageError(OutageError):
    """A retriever or tool is unavailable, while the model may still answer without it."""


class NoAnswerError(TooltriageError):
    """A route came to no answer. The router falls back, and quotes the message in a note."""


class LimitError(NoAnswerError):
    """A question has used up its calls, tokens or time."""


class DiskFullError(TooltriageError):
    """There is no room to write a file. What it held before is intact."""


class MissingExtraError(TooltriageError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f'{feature} needs the "{extra}" extra. In the checkout, run: pip install ".[{extra}]"'
        )


def one_line(error: BaseException | str, limit: int = 300) -> str:
    """Somebody else's error text, made fit to quote in a message of ours."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= limit else text[: limit - 3] + "..."


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A dummy key such as "x" must not be struck out of every word that holds it.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "***", text)
    return text


NO_ANSWER = (NoAnswerError, ModelError, ContextWindowError)
"""The live router falls back after these. `collect` scores them 0, except NothingRelevantError."""


class ToolFailedError(NoAnswerError):
    """No tool gave a result. The message stands as the answer, since a draft would be a guess."""

    route = "tool"


class ActionFailedError(ToolFailedError):
    """What failed may have changed the world, so no other help may hide the news."""


class NothingRelevantError(NoAnswerError):
    """The documents or the tools hold no answer. That is a choice of the draft, and is scored as one."""
