"""The order in which the rules apply."""

import re
from typing import Literal

from tooltriage.tools.awareness import actions, fresh, private
from tooltriage.tools.awareness.wording import ASKS, either, rule

Need = Literal["fresh", "private", "action"]

_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_CODE = re.compile(r"```.*?```", re.DOTALL)
_QUOTED = re.compile(r"""(?<=\w )(?:"[^"\n]{1,300}"|'[^'\n]{1,300}'(?!\w))""")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_BULLET = re.compile(r"^\W+")
_AMOUNT = re.compile(r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|half|twice)\b")
_ASKS_AMOUNT = rule(
    r"how (?:many|much|long|far|old|fast|tall)|calculate",
    r"(?:what|find)(?:'s| is| was| will be)? (?:the|his|her|their) (?:total|average|sum|difference|probability)",
    r"what (?:percent|percentage|fraction)",
)
_HOW_TO = re.compile(
    r"(?:how (?:to|do (?:i|you|we)|(?:can|should|would) (?:i|you|one|we))|why (?:do|does)|what(?:'s| is) an?) "
)
_WORK_ON_TEXT = re.compile(
    rf"(?:{ASKS} )*"
    + either(
        """write rewrite compose translate paraphrase rephrase proofread classify define imagine pretend suppose
        given (?:read|summari[sz]e|complete|correct)_the_following"""
    )
    + r"\b"
)


def outside_need(text: str) -> Need | None:
    """What a message needs that no model has: an action, the user's own data, or fresh data, in that order.

    The rules read English. Where None would keep tools from a request, ask `can_tell` as well.
    """
    sentences = _sentences(text)
    if any(map(actions.clearly_acts, sentences)):
        return "action"
    # A word problem or a text to translate may speak of prices and of today, and need neither.
    hinting = [] if _is_self_contained(sentences) else [s for s in sentences if not _HOW_TO.match(s)]
    if any(map(actions.may_act, hinting)):
        return "action"
    asking = [sentence for sentence in sentences if not _HOW_TO.match(sentence)]
    if any(map(private.CLEAR.search, asking)) or any(map(private.LIKELY.search, hinting)):
        return "private"
    if any(map(fresh.CLEAR.search, sentences)) or any(map(_may_be_fresh, hinting)):
        return "fresh"
    return None


def _may_be_fresh(sentence: str) -> bool:
    return bool(fresh.LIKELY.search(sentence)) or fresh.names_a_recent_year(sentence)


def _sentences(text: str) -> list[str]:
    """Code and quotations are left out: they are what a message is about, not what it asks."""
    own_words = _QUOTED.sub("it", _CODE.sub("\n", text.lower().translate(_PLAIN_QUOTES)))
    found = (_BULLET.sub("", " ".join(piece.split())) for piece in _SENTENCE_END.split(own_words))
    return [sentence for sentence in found if sentence]


def _is_self_contained(sentences: list[str]) -> bool:
    if not sentences or _WORK_ON_TEXT.match(sentences[0]):
        return True
    states_facts = len(sentences) > 1 or "if " in sentences[0]
    amounts = sum(len(_AMOUNT.findall(sentence)) for sentence in sentences)
    return states_facts and amounts >= 2 and any(map(_ASKS_AMOUNT.search, sentences[-2:]))
