"""The order in which the rules apply."""

import re
from typing import Literal

from tooltriage.tools.awareness import actions, fresh, private
from tooltriage.tools.awareness.contained import is_self_contained

Need = Literal["fresh", "private", "action"]

_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_CODE = re.compile(r"```.*?```", re.DOTALL)
_QUOTED = re.compile(
    r"""(?<=\w )(?!.https?:)(?:"[^"\n]{1,300}"|'[^'\n]{1,300}'(?!\w))|^"[^"\n]{1,80}"(?= (?:is|was) )"""
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\bno\.)\s|\n")
_BULLET = re.compile(r"^[^\w$\\]+")
_HOW_TO = re.compile(r"how (?:to|(?:do|can|should|would) (?:i|you|one|we)) (?!get to )")
_GENERAL = re.compile(r"why do |what(?:'s| is) an? (?:[\w-]+ ?){1,2}\W*$|(?:explain|describe) how ")


def outside_need(text: str) -> Need | None:
    """What a message needs that no model has: an action, the user's own data, or fresh data, in that order.

    The rules read English. Where None would keep tools from a request, ask `can_tell` as well.
    """
    sentences = _sentences(text)
    asking = [sentence for sentence in sentences if not _HOW_TO.match(sentence)]
    # Clear signs count wherever they stand. Likely ones count only where nothing else explains them.
    hinting = (
        [] if not asking or is_self_contained(sentences) else [s for s in asking if not _GENERAL.match(s)]
    )
    if any(map(actions.CLEAR.search, asking)) or any(map(actions.LIKELY.search, hinting)):
        return "action"
    if any(map(private.CLEAR.search, asking)) or any(map(private.LIKELY.search, hinting)):
        return "private"
    if any(map(fresh.CLEAR.search, sentences)) or any(map(_may_be_fresh, hinting)):
        return "fresh"
    return None


def _may_be_fresh(sentence: str) -> bool:
    return bool(fresh.LIKELY.search(sentence)) or fresh.names_a_recent_year(sentence)


def _sentences(text: str) -> list[str]:
    """Code and quotations are left out: they are what a message is about, not what it asks."""
    own_words = _QUOTED.sub("that", _CODE.sub("\n", text.lower().translate(_PLAIN_QUOTES)))
    found = (_BULLET.sub("", " ".join(piece.split())) for piece in _SENTENCE_END.split(own_words))
    return [sentence for sentence in found if sentence]
