"""The pieces that the rules are written with. They all match lower-case text with single spaces."""

import re


def either(choices: str) -> str:
    """A group that matches any of the whitespace-separated patterns. An underscore stands for a space."""
    return "(?:" + "|".join(choices.split()).replace("_", " ") + ")"


def rule(*patterns: str) -> re.Pattern[str]:
    """Matches any of the patterns, as whole words."""
    return re.compile(r"(?<!\w)(?:" + "|".join(patterns) + r")(?!\w)")


def up_to(count: int) -> str:
    """A gap of so many words, each with its space."""
    return rf"(?:[^ ]{{1,40}} ){{0,{count}}}"


WANT = r"(?:i|we)(?: want| need|'d like| would like|'d love| would love)"
ASKS = either(
    """(?:can|could)_(?:you|u) ^(?:can|could|shall)_we ^(?:would|will)_you(?:_mind|_be_able_to)? i_wanna
    is_it_possible_to help_(?:me|us)(?:_to|_with)? assist_me_(?:in|with) go_ahead_and let'?s please pls
    (?:don'?t_forget|make_sure|remember|be_sure)_to if_you_could"""
)
_FILLER = either(
    r"please also just now then first maybe go ok okay yes yeah sure and so hey hi [a-z]{2,}[^p]ly"
)
_FILLERS = rf"(?:{_FILLER},? ){{0,3}}"
ASKED = rf"(?:{ASKS}|{WANT} (?:you )?to) {_FILLERS}"
"""What comes before the verb of a polite request."""
REQUEST = rf"(?:^{_FILLERS}|{ASKED})"
"""The same for any request, a bare command included."""
AFTER_PAUSE = rf"(?<=[,:] ){_FILLERS}"
OBJECT = either("a an the this that these those it them him her me us my our all every everything some")
