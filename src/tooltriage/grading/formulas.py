"""Formulas typed as plain text, such as `2x - y = 5`, `3*sqrt(7)` or `(2, 3.5)`, told by their shape."""

import re

from tooltriage.core.numbers import NUMBER

_FUNCTIONS = "sqrt|sin|cos|tan|log|ln|exp"
_OPERATOR = r"\*\*|[<>]=|[+*^=<>≤≥\xb7\xd7]"
# A space ends a formula, unless it is inside brackets, beside an operator or before a function.
_STRETCH = re.compile(
    rf"(?:[(\[][^()\[\]\n]{{0,200}}[)\]]| (?:{_OPERATOR}|[-\u2212/]) |(?<=\d) (?=(?:{_FUNCTIONS})\()|\S)+"
)
_NO_WORDS = re.compile(rf"(?:{_FUNCTIONS}|[a-zA-Z]{{1,2}}(?![a-zA-Z])|{_OPERATOR}|[-\u2212/0()\[\], √π])++")
# A hyphen or a slash alone makes none: 3-2, B-52 and 9/11 are a score, a name and a date.
_SHAPE = re.compile(
    rf"[\w)\]] ?(?:{_OPERATOR}) ?[-\u2212]?[\w(√]|(?:{_FUNCTIONS})\(|^[(\[].+,.+[)\]]$"
    r"|(?<![a-z])[xyzn] ?[-\u2212] ?[\w(]|[-\u2212] ?0?[xyzn](?![a-z])"
)
_MAX_CHARACTERS = 500


def find_formulas(text: str) -> list[tuple[int, str]]:
    """Each formula in a text, after its position."""
    stretches = ((found.start(), found[0].rstrip(".,;:")) for found in _STRETCH.finditer(text))
    return [(at, stretch) for at, stretch in stretches if _has_the_shape(stretch)]


def is_formula(text: str) -> bool:
    """Whether a text is one formula and nothing else."""
    bare = text.strip().removesuffix(".")
    return find_formulas(bare) == [(0, bare)]


def as_latex(text: str) -> str:
    text = re.sub(r"(?<![\\a-z])sqrt ?", "√", text.replace("**", "^").replace("\N{MINUS SIGN}", "-"))
    text = re.sub(r"√(\d+(?:\.\d+)?|\w|\((?:[^()]|\([^()]*\))*\))", r"\\sqrt{\1}", text)
    return re.sub(rf"(?<![\\a-z])({_FUNCTIONS}|pi)(?![a-z])", r"\\\1 ", text.replace("π", " pi"))


def _has_the_shape(text: str) -> bool:
    if len(text) > _MAX_CHARACTERS:
        return False
    skeleton = NUMBER.sub("0", text)  # Or the signs in 1e+5 and 1,000 would count.
    return bool(_NO_WORDS.fullmatch(skeleton) and _SHAPE.search(skeleton))
