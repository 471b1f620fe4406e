"""Whether an agent's instructions demand a tool on every turn. It knows English only."""

import re
from functools import lru_cache

_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n\s*(?:\n|[-*#]|\d+[.)])|\n(?=[A-Z])")
_WORDS = r"(?:\S+ ){0,4}?"
_ANSWER = r"(?:answer|respond|repl[yi])\w*"
_NOT = r"(?:\bnever|\bnot|\bcannot|n't)"
_MEANS = (
    r"tools?|functions?|\w*search\w*|look-?ups?|retriev\w+|apis?|databases?|knowledge ?base|docs|documents"
    r"|documentation|web|internet|browser|calculator|[a-z]+_\w+"
)
_USE = r"\b(?:call|us[ei]|invok|run|consult|quer[yi]|check|verif[yi])\w*"
_LOOK_UP = r"\b(?:search(?:ing)?|retriev(?:e|ing)|brows(?:e|ing)|look(?:ing)? (?:\S+ ){0,3}?up)\b"
_EVERY_TURN = re.compile(
    r"\b(?:always|every\w*|must|mandatory|required to|(?:each|all|any) (?:user )?(?:question|request|turn)s?"
    rf"|(?:before|prior to) (?:you )?{_ANSWER})\b"
)
_NOT_FROM_MEMORY = re.compile(
    rf"{_NOT} (?:\w+ )?(?:{_ANSWER} {_WORDS}(?:from|using|with|on)|rely (?:\w+ )?on|use) (?:\w+ ){{0,2}}"
    r"(?:memory|training data|(?:your|own|prior|internal|general) knowledge(?! ?base))"
)
_NOT_WITHOUT = re.compile(rf"{_NOT} {_ANSWER} {_WORDS}(?:without|before|until)\b")
_NEGATED = re.compile(rf"{_NOT}\b(?! (?:forget|fail|skip))[^,:]*")
# "Even if you know" and "when answering" leave no turn out.
_CONDITION = re.compile(
    rf"(?<!even )\b(?:if|when|whenever)\b(?! (?:you )?{_ANSWER}| {_WORDS}(?:anything|(?:a|any) question,))"
    r"|\b(?:as|where) (?:needed|necessary|appropriate)"
)


@lru_cache(maxsize=16)
def demands_tool(instructions: str, tool_names: tuple[str, ...] = ()) -> bool:
    """A draft calls no tool, so it breaks such a rule however right its answer is."""
    means = "|".join([_MEANS, *(re.escape(name.lower()) for name in tool_names)])
    tool_use = re.compile(
        rf"{_LOOK_UP}|{_USE} {_WORDS}\W?(?:{means})\b|\b(?:{means})\W? {_WORDS}be (?:called|used|consulted)"
    )
    sentences = dict.fromkeys(_SENTENCE_END.split(instructions.replace("\u2019", "'")))
    return any(_demands(" ".join(each.lower().replace("*", "").split()), tool_use) for each in sentences)


def _demands(sentence: str, tool_use: re.Pattern[str]) -> bool:
    if _CONDITION.search(sentence):
        return False
    if _NOT_FROM_MEMORY.search(sentence):
        return True
    if _NOT_WITHOUT.search(sentence):
        return bool(tool_use.search(sentence))
    affirmed = _NEGATED.sub("", sentence)
    return bool(_EVERY_TURN.search(affirmed) and tool_use.search(affirmed))
