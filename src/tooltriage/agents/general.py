"""Whether a message looks like a general question: one that a stranger could answer, from its words alone."""

import re

from tooltriage.core.question import Question
from tooltriage.decide.needs import needs_computing
from tooltriage.tools.awareness.wording import either, rule

_QUOTED = re.compile(
    r"""["\u201c][^"\u201d\n]{1,300}["\u201d]|(?<!\w)['\u2018][^\n]{1,200}?['\u2019](?!\w)"""
)
_IDENTIFIER = re.compile(
    r"\w@\w|(?<!\w)[@#][A-Za-z]\w|#\d{3}|\b[A-Za-z]{2,}[-_]?\d{3,}|\b\d{3}[- ]\d{3}[- ]\d{4}\b"
    r"|\b[a-z]+_[a-z]+\b"
    r"|\b[0-9a-f]{8}-|(?<!\S)[~.]?/\w+/|\w\.(?:pdf|docx?|xlsx?|csv|txt|json|ya?ml|py|log|png|jpe?g)\b"
)
_ASKING = either("what what's whats which who who's whom whose when where why how")
_EXPLAINING = either(
    """name define explain describe translate spell calculate compute solve evaluate simplify convert multiply
    divide sort compare complete"""
)
_POLITE = re.compile(
    r"^(?:(?:hi|hello|hey|ok|okay|so|and|please|thanks|quick question)\b\W*)*"
    r"(?:(?:can|could|would) you (?:please )?|do you know |i wonder |i(?: want|'d like) to know )?"
    r"(?:tell me (?:about )?)?"
)
_QUESTION = rule(
    rf"^(?:\w+ )?{_ASKING}|^{_EXPLAINING}|^(?:is|are|was|were|does|do|did|can) ", r"which|what|who|whom"
)
_PERSONAL = rule(r"me|my|mine|myself|we|our|ours|your|yours|u|ur|i'm|i've|i'd|i'll")
# With their capitals these are a numeral and a country.
_PERSONAL_AS_WRITTEN = re.compile(r"\b(?:us|i)\b|(?:^|\b[a-z]+,? |[.?!] )I\b")
_GENERIC_YOU = rule(r"(?:would|do|might|could|can|will) you (?:\w+ )?(?:find|call|get|be|see|say|spell|make)")
_HERE_AND_NOW = rule(
    r"here|now|yet|still|anyone|anybody|someone|somebody|everyone|anything|lately|these days|ago|again"
)
_FOLLOW_UP = rule(r"^(?:and|but|also|then|what about|how about)")
_POINTING = rule(r"he|she|it|they|him|his|her|them|their|that|this|those|these|there")
_SHORT_WORDS = 7


def objection(text: str, *, has_history: bool) -> str | None:
    """Words on why it is no general question, or None if it looks like one."""
    if _IDENTIFIER.search(text):
        return "it carries an id or an address"
    own = _QUOTED.sub("X", text).replace("\u2019", "'")
    if needs_computing(Question(text)):
        return None
    opening = _POLITE.match(own.lower())
    written = own[opening.end() if opening else 0 :]
    asked = written.lower()
    if _PERSONAL.search(asked) or _PERSONAL_AS_WRITTEN.search(written):
        return "it speaks of the user or the assistant"
    if re.search(r"\byou\b", _GENERIC_YOU.sub("", asked)):
        return "it speaks of the user or the assistant"
    short = len(asked.split()) <= _SHORT_WORDS
    if not has_history and (_FOLLOW_UP.match(own.lower()) or (short and _POINTING.search(asked))):
        return "it leans on something that was said before"
    if _HERE_AND_NOW.search(asked):
        return "it may be about the present state of things"
    return None if _QUESTION.search(asked) else "it does not read as a general question"
