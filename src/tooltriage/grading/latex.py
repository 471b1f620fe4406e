"""Mathematical notation in answers."""

import re
import unicodedata

from tooltriage.core.answers import ANNOUNCES, stated_digits
from tooltriage.grading.formulas import find_formulas

_COMMANDS = "[dt]?frac|sqrt|pi|infty|cdot|times|pm|cup|binom|begin|log|ln|sin|cos|tan|leq?|geq?|theta|alpha"
_SYMBOLIC = re.compile(rf"\\(?:{_COMMANDS})(?![a-z])|[\w)}}]\^[-\w({{\\]|√|\dπ|π/")
_DELIMITED = re.compile(r"\$([^$]+)\$|\\[(\[](.{1,500}?)\\[)\]]")
_DECORATION = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]*)\}", r"\1"),
        (r"\\left|\\right|\\!|\\[()\[\]]", ""),
        (r"(?<!\\)\$(?=\S)([^$]+)(?<=[^\s\\])\$(?!\d)", r"\1"),
        (r"\{,\}|(?<=\d)(?:\\,|[\u202f\u2009])(?=\d{3}(?!\d))", ","),
        (r"\\[,; ]|\xa0", " "),
        (r"\\([$%])", r"\1"),
        (r"\^\{?\\circ\}?", "°"),
        (r"(?<=\d)( ?(?:[ck]?m|ft)|\s(?:in|units?))\^(?:2|\{2\})", r"\1²"),
        (r"(?<=\d)( ?(?:[ck]?m|ft)|\s(?:in|units?))\^(?:3|\{3\})", r"\1³"),
        (r"(?<=\d) ?(?:\\times|\\cdot|[x*\xd7]) ?10\^\{?(-?\d{1,2})(?!\d)\}?", r"e\1"),
        (r"(?<=\d)(?=\\[dt]?frac\{\d+\}\{\d+\})", " "),
        (r"\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{([1-9]\d*)\}|([1-9]))", r"\1\2/\3\4"),
    )
]
_FRACTION_SIGN = re.compile(r"(\d?)([¼-¾⅐-⅞])")
_MIXED_NUMBER = re.compile(r"(?<![\d./,])(\d{1,3}) (\d{1,3})/(\d{1,3})(?![\d/])")


def plain_numbers(text: str) -> str:
    r"""The text with forms such as `$\frac{1}{2}$`, `1{,}000` and `2½` as ordinary numbers."""
    for pattern, plain in _DECORATION:
        text = pattern.sub(plain, text)
    return _MIXED_NUMBER.sub(_improper, _FRACTION_SIGN.sub(_spelt_out, text))


def is_symbolic(text: str) -> bool:
    return bool(_SYMBOLIC.search(text))


def states_an_expression(text: str) -> bool:
    r"""Whether the stated number is only a part of something, as the 2 is in `\sqrt{2}`."""
    if not (found := stated_digits(text)):
        return False
    if any(at <= found.start() < at + len(formula) for at, formula in find_formulas(found.string)):
        return True
    before, after = found.string[: found.start()], found.string[found.end() :]
    word = before[-100:].rpartition(" ")[2] + found[0] + after[:100].partition(" ")[0]
    return is_symbolic(word) or after.startswith((r" \pi", r" \sqrt", " π", " √"))


def unboxed(text: str) -> str | None:
    """What is in the last box."""
    if r"\boxed{" in text:
        boxed, depth = text.rpartition(r"\boxed{")[2], 1
        for at, character in enumerate(boxed):
            if not (depth := depth + (character == "{") - (character == "}")):
                return boxed[:at]
    return None


def final_expression(text: str) -> str:
    """What is in the last box, else between the last delimiters, else after "answer is" or among words."""
    if (boxed := unboxed(text)) is not None:
        return boxed
    if formulas := _DELIMITED.findall(text):
        return "".join(formulas[-1]).strip()
    *working, conclusion = ANNOUNCES.split(text)
    # Several may be the parts of one answer, such as two roots, so only a lone one is taken out.
    if "\\" not in conclusion and len(typed := find_formulas(conclusion)) == 1:
        at, formula = typed[0]
        # A number before it, once announced, or else after it, is the answer, and the formula only working.
        if not re.search(r"\d", conclusion[:at] if working else conclusion[at + len(formula) :]):
            return formula
    return conclusion.strip().removesuffix(".")


def _spelt_out(found: re.Match[str]) -> str:
    fraction = unicodedata.normalize("NFKC", found[2]).replace("\N{FRACTION SLASH}", "/")
    return f"{found[1]} {fraction}" if found[1] else fraction


def _improper(found: re.Match[str]) -> str:
    whole, above, below = map(int, found.groups())
    return f"{whole * below + above}/{below}" if above < below else found[0]
