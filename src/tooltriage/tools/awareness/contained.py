"""Messages that bring their own material. These may speak of prices and of today, and need neither."""

import re

from tooltriage.tools.awareness.wording import REQUEST, either, rule, up_to

_AMOUNT = re.compile(r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|half|twice)\b")
_ASKS_AMOUNT = rule(
    r"how (?:many|much|long|far|old|fast|tall)|calculate|compute|what (?:percent|percentage|fraction)",
    rf"(?:what|find)(?:'s| is| was| will be)? (?:the|his|her|their) {up_to(1)}"
    + either("total average sum difference probability value area ratio height age profit"),
)
_WORKS_ON_TEXT = rule(
    REQUEST
    + either("write rewrite compose translate paraphrase rephrase proofread classify define imagine pretend")
)
_MATERIAL = either("text sentences? paragraphs? passages? words? code claim statements? dialogue story list")
_HAS_MATERIAL = rule(
    rf"(?:the following|(?:the )?given(?: an?| the)?) {up_to(1)}{_MATERIAL}",
    r"(?:the|this) (?:sentence|paragraph)",
    r"^(?:today|yesterday|tomorrow) (?:is|was) [\w ]{0,15}\d+",
)
_LATEX = re.compile(r"\$[^\s\d$](?:[^$]{0,200}[^\s$])?\$|\\(?:frac|sqrt|cdot)")
_OPTION = re.compile(r"[a-d]\) ")


def is_self_contained(sentences: list[str]) -> bool:
    """A word problem, an exam question, or work on a text."""
    opening = sentences[0]
    if _WORKS_ON_TEXT.match(opening) or _HAS_MATERIAL.search(opening) or any(map(_LATEX.search, sentences)):
        return True
    if sum(bool(_OPTION.match(sentence)) for sentence in sentences) >= 2:
        return True
    if not any(map(_ASKS_AMOUNT.search, sentences[-2:])):
        return False
    states_facts = len(sentences) > 1 or "if " in opening
    amounts = sum(len(_AMOUNT.findall(sentence)) for sentence in sentences)
    lists_things = opening.startswith("i have ") and "," in opening and "do i have" in sentences[-1]
    return states_facts and (amounts >= 2 or lists_things)
