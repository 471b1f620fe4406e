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


ASKS = either(
    """(?:can|could|would|will)_(?:you|u)(?:_mind|_be_able_to)?
    (?:i|we)(?:'d|_would)_(?:like|love)_(?:you_)?to (?:i|we)_(?:want|need|wish)_(?:you_)?to i_wanna
    is_it_possible_to help_(?:me|us)(?:_to)? assist_me_(?:in|with) go_ahead_and let'?s please pls kindly
    (?:don'?t_forget|make_sure|remember|be_sure)_to"""
)
"""What turns a verb into a request."""

FILLER = either(
    "please kindly also just now then quickly first finally actually maybe go ok okay yes and so hey"
)
DETERMINER = either("a an the this that these those it them him her me us my our all every everything some")
