"""A few clear signs, in English, that a message needs help. Their absence says nothing."""

import re
from typing import Literal

_MESSAGE_END, _INSTRUCTIONS_END = 1_000, 10_000
_QUOTED = re.compile(r'```.*?```|"[^"\n]{1,300}"|\u201c[^\u201d\n]{1,300}\u201d', re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_ASKS = r"(?:^\W*|\b(?:please|(?:can|could|would) you) )"
_GAP = r"(?:\S+ ){0,3}"

SIGNS = {
    "action": rf"{_ASKS}(?:(?:cancel|book|reschedule|refund|e-?mail|send) (?:it|an?|the|my|our)\b(?! of\b)"
    r"|remind me to\b|set (?:an alarm|a reminder|a timer)\b)",
    "private": r"\b(?:on|in|check) (?:my|our) (?:calendar|inbox)\b|\bmy (?:account|bank) balance\b"
    r"|\b(?:order|ticket|invoice|booking) (?:#|number )?\d{4,}\b",
    "fresh": r"\bweather (?:in|forecast|today|tomorrow)\b|\bnear me\b"
    r"|\b(?:today's|latest|current) (?:news|weather|(?:stock |share )?prices?|exchange rates?)\b",
    "sources": rf"{_ASKS}(?:(?:search|browse|check) (?:the (?:web|internet)|online)\b|google (?:it|this)\b"
    rf"|look {_GAP}up {_GAP}online\b)|(?:{_ASKS}|\band )(?:cite|link to) (?:\w+ )?sources?\b",
    "always": rf"\b(?:always|must) (?:first )?(?:search|cite|(?:use|call) {_GAP}\S*(?:tools?|search)\b)"
    r"|\b(?:never|not|don't) (?:answer from|rely on) (?:your )?(?:own )?(?:memory|knowledge(?! base))",
    "condition": r"(?<!even )\b(?:if|when|whenever|unless)\b|\b(?:not|n't) always\b|\bas needed\b",
}
_SIGNS = {name: re.compile(pattern) for name, pattern in SIGNS.items()}
_NEEDS: tuple[Literal["action", "private", "fresh"], ...] = ("action", "private", "fresh")


def outside_need(text: str) -> Literal["fresh", "private", "action"] | None:
    """What a message plainly needs that no model has. None is no reason to withhold a tool."""
    sentences = _sentences(text, _MESSAGE_END)
    return next((need for need in _NEEDS if any(map(_SIGNS[need].search, sentences))), None)


def demands_sources(text: str) -> bool:
    """Whether a user's message plainly asks to search, to look something up online, or to cite."""
    return any(map(_SIGNS["sources"].search, _sentences(text, _MESSAGE_END)))


def always_demands_sources(instructions: str) -> bool:
    """Whether instructions plainly demand a search, a tool or citations for every answer."""
    return any(
        _SIGNS["always"].search(sentence) and not _SIGNS["condition"].search(sentence)
        for sentence in _sentences(instructions, _INSTRUCTIONS_END)
    )


def _sentences(text: str, end: int) -> list[str]:
    """Those at the two ends. Code and quotations are what a text is about, not what it asks."""
    if len(text) > 2 * end:
        text = f"{text[:end]}\n{text[-end:]}"
    own_words = _QUOTED.sub("that", text.lower().replace("\u2019", "'").replace("*", ""))
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(own_words)]
