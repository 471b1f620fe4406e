"""Telling a model's thinking from its answer, by the marks that model families put around it."""

from dataclasses import dataclass

CLOSE = "</think>"
# A chat template may supply the opening mark, so the closing one counts alone.
_CONTROL_MARKS = (
    ("<think>", CLOSE),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<|channel|>analysis", "assistantfinal"),  # The same, from a server that drops special tokens.
)
# An answer can hold these too, so they count only at its very start.
_ELEMENTS = tuple((f"<{name}>", f"</{name}>") for name in ("thinking", "thought", "reasoning"))
MARKS = _CONTROL_MARKS + _ELEMENTS


@dataclass(frozen=True)
class Split:
    answer: str
    """The end of the text, without leading whitespace. Empty if the thinking never closed."""
    closed: bool = False
    unclosed: bool = False
    unopened: bool = False


def split_thinking(text: str) -> Split:
    ends = [
        (at + len(closing), opening)
        for opening, closing in MARKS
        if (at := text.rfind(closing)) >= 0
        and ((opening, closing) in _CONTROL_MARKS or text.lstrip().startswith(opening))
    ]
    end, opened_by = max(ends, default=(0, ""))
    answer = text[end:].lstrip()
    unclosed = answer.startswith(tuple(opening for opening, _ in MARKS))
    return Split("" if unclosed else answer, bool(ends), unclosed, opened_by not in text[:end])
