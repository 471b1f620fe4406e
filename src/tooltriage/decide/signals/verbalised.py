"""The score that the model gives its own answer, after it has said what it recalls."""

import re

from tooltriage.decide.signals.signal import Probe, Scores, Signal

_MOST_BARE_WORDS = 8
_SCALE = re.compile(r"\b0 ?(?:-|to|and) ?100\b")
_SCORE = re.compile(
    r"(?<![\w.,-])(\d{1,3}(?:\.\d+)?|\.\d+)(?![,.]?\d|[a-z]) ?(%|(?:/|out of) ?(100|10|5)\b)?"
)


async def _measure(probe: Probe) -> Scores:
    fields = {"question": probe.draft.question.in_full, "answer": probe.draft.text}
    (reply,) = await probe.context.generate("verbalised", fields)
    _, labelled, text = reply.text.lower().replace("*", "").rpartition("confidence:")
    if not labelled and len(text.split()) > _MOST_BARE_WORDS:
        return {"verbalised": None}  # Any number here belongs to what it recalls.
    if reply.finish == "length":
        text = text.rstrip("0123456789.")  # The "9" at the end may be the start of "95".
    return {"verbalised": read_score(text)}


def read_score(text: str) -> float | None:
    scores = set()
    for digits, unit, scale in _SCORE.findall(_SCALE.sub("", text)):
        is_fraction = "." in digits and float(digits) <= 1 and not unit
        scores.add(float(digits) / (1 if is_fraction else float(scale or 100)))
    return scores.pop() if len(scores) == 1 and max(scores) <= 1 else None


VERBALISED = Signal(("verbalised",), _measure)
