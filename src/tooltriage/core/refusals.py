"""Telling an answer from a reply that gives none. It knows English only."""

import re
from collections.abc import Sequence

# These count only as the whole reply, since "Don't Know Why" and "The Unknown Soldier" are answers.
_WHOLE_REPLY = (
    r"unknown|unsure|unclear|not sure|no idea|no answer|n/a|unanswerable|sorry|(?:do not|don't|dont) know",
    r"not (?:known|found|available)|i (?:cannot|can't) help",
)
_OPENING = (
    r"sorry,|i(?:'m| am) sorry(?:,| but)|i apologi[sz]e|as an ai\b",
    r"(?:there is )?(?:no|not enough|insufficient) (?:information|mention)\b",
    r"not (?:mentioned|specified|stated|provided)\b",
)
_ANYWHERE = (
    r"(?:i|we) (?:really )?(?:do not|don't|dont) know\b",
    r"(?:i|we) (?:do not|don't|dont) have (?:\w+ ){0,3}(?:information|access|data|knowledge|context|details)",
    r"i(?:'m| am) (?:not (?:sure|certain|able|aware|familiar)|unsure|unable)\b",
    r"i have no (?:idea|information|way)\b",
    r"i (?:cannot|can't|can not|won't|couldn't|could not) "
    r"(?:answer|assist|provide|determine|say|tell|find|comply|access|verify"
    r"|fulfil|do that|help (?:you )?with)",
    r"(?:cannot|can't) be (?:determined|answered)",
    r"(?:passages?|text|context) (?:do|does)(?: not|n't) (?:say|mention|contain|provide|state|specify)",
)
_REFUSAL = re.compile(
    rf"^\W*(?:{'|'.join(_WHOLE_REPLY)})\W*$|^\W*(?:{'|'.join(_OPENING)})|\b(?:{'|'.join(_ANYWHERE)})"
)


def is_refusal(text: str, choices: Sequence[str] = ()) -> bool:
    """Whether a reply is empty, declines, or says that it does not know. A choice's own text never is."""
    said = _bare(text)
    if said and any(said.endswith(own) and is_refusal(own) for own in map(_bare, choices) if own):
        return False
    return not said or bool(_REFUSAL.search(said[:200]))


def _bare(text: str) -> str:
    return text.casefold().replace("\u2019", "'").strip(" \t\n.?")
