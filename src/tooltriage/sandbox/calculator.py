"""Arithmetic as people write it. Sandboxed code imports this file, so it uses only the standard library."""

import functools
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

__all__ = ["calculate"]

_Number = Fraction | float  # Exact until a function such as sin makes it a float.

_MAX_DIGITS = 4000  # Just under what Python will print.
_MAX_BITS = int(_MAX_DIGITS * math.log2(10))
_SIGNS = str.maketrans(
    {"\N{MULTIPLICATION SIGN}": "*", "·": "*", "÷": "/", "\N{MINUS SIGN}": "-", "^": "**", "π": " pi "}
    | {"°": " degree ", "[": "(", "]": ")", "√": "sqrt", "$": ""}
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789-")
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,4}(?!\d))?|log(?:10|2)\b|atan2|[a-z]+|\*\*|//|\S")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")


def calculate(expression: str) -> int | float:
    """The value of a text such as `(2 + 3)^2 / sqrt(16)`. Raises ValueError if it has none."""
    if not isinstance(expression, str):
        raise ValueError(f"the expression must be text, not {type(expression).__name__}")
    try:
        value = _Parser(_tokens(expression)).whole()
        return int(value) if isinstance(value, Fraction) and value.denominator == 1 else float(value)
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except OverflowError:
        raise ValueError("the number is too large") from None
    except RecursionError:
        raise ValueError("the expression is nested too deeply") from None


def _tokens(expression: str) -> list[str]:
    text = expression.translate(_SIGNS).lower().replace("math.", "").rstrip("=? \t\r\n")
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"**({raised[0].translate(_LOWERED)})", text)
    text = re.sub(r"%\s*(?:of\b|\*)", "/100*", text)
    text = re.sub(r"(?<!\*)(\*\s*[\d.]+)%(?=\s*(?:\)|$)|\s+[-+])", r"\1/100", text)
    if re.search(r"\d%\s+[-+]", text):
        raise ValueError("a percentage must be of something, as in 20% of 50")
    if not re.search(r"[a-z]\d*\s*\(", text):  # In a call, as in max(1,200), a comma parts the arguments.
        text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
    return _TOKEN.findall(text)


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = ["", *reversed(tokens)]

    def whole(self) -> _Number:
        value = self._sum()
        self._expect("")
        return value

    def _sum(self) -> _Number:
        value = self._product()
        while sign := self._take("+", "-"):
            value = _checked(_OPERATORS[sign](value, self._product()))
        return value

    def _product(self) -> _Number:
        value = self._signed()
        while sign := self._take("*", "x", "/", "//", "%", "mod") or self._implied_times():
            value = _checked(_OPERATORS[sign](value, self._signed()))
        return value

    def _signed(self) -> _Number:
        if sign := self._take("+", "-"):
            return -self._signed() if sign == "-" else self._signed()
        value = self._atom()
        if self._take("!"):
            value = _apply("factorial", [value])
        if self._take("degree"):
            value = math.radians(value)
        return _checked(_power(value, self._signed())) if self._take("**") else value

    def _atom(self) -> _Number:
        token = self._tokens.pop()
        if token == "(":
            value = self._sum()
            self._expect(")")
            return value
        if token in _FUNCTIONS:
            self._expect("(")
            arguments = [self._sum()]
            while self._take(","):
                arguments.append(self._sum())
            self._expect(")")
            return _apply(token, arguments)
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token.lstrip(".")[:1].isdecimal():
            return _checked(Fraction(token))
        raise _unexpected(token, "a number")

    def _implied_times(self) -> str | None:
        token = self._tokens[-1]
        return "*" if token == "(" or token in _CONSTANTS or token in _FUNCTIONS else None

    def _take(self, *choices: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in choices else None

    def _expect(self, token: str) -> None:
        if self._take(token) is None:
            raise _unexpected(self._tokens[-1], repr(token) if token else "an operator")


def _unexpected(token: str, wanted: str) -> ValueError:
    return ValueError(f"expected {wanted} but found {repr(token[:40]) if token else 'the end'}")


def _checked(value: Any) -> _Number:
    if isinstance(value, complex):
        raise ValueError("the result is not a real number")
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    exact = Fraction(value)
    if _bits(exact) <= _MAX_BITS:
        return exact
    return float(exact)  # Raises if it is huge, and not merely long.


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _power(base: _Number, exponent: _Number) -> Any:
    if isinstance(base, Fraction) and (_bits(base) - 1) * abs(math.ceil(exponent)) > _MAX_BITS:
        return float(base) ** float(exponent)
    return base**exponent


def _apply(name: str, arguments: list[_Number]) -> _Number:
    plain = [int(value) if value == int(value) else value for value in arguments]
    try:
        if _is_too_costly(name, plain):
            raise OverflowError
        return _checked(_FUNCTIONS[name](*plain))
    except (TypeError, ValueError):
        raise ValueError(f"{name} is not defined for these arguments") from None


def _is_too_costly(name: str, arguments: list[Any]) -> bool:
    """Whether the result is sure to be too large, and would take long to reach."""
    match name, arguments:
        case ("factorial" | "perm", [n]):
            return bool(n > _MAX_BITS)
        case ("comb" | "perm", [n, k]) if 0 <= k <= n:
            steps = min(k, n - k) if name == "comb" else k
            return bool(steps * max(1, int(n).bit_length() - int(steps).bit_length()) > _MAX_BITS)
        case ("round", [_, digits]):
            return bool(abs(digits) > _MAX_DIGITS)
    return False


def _sqrt(value: Any) -> int | float:
    if isinstance(value, int) and (root := math.isqrt(value)) ** 2 == value:
        return root
    return math.sqrt(value)


_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "x": operator.mul}
_OPERATORS |= {"/": operator.truediv, "//": operator.floordiv, "%": operator.mod, "mod": operator.mod}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
_FROM_MATH = """
    acos asin atan atan2 cbrt ceil comb cos cosh degrees exp factorial floor gcd hypot log log10 log2 perm
    radians sin sinh tan tanh
"""
_FUNCTIONS: dict[str, Callable[..., Any]] = {name: getattr(math, name) for name in _FROM_MATH.split()}
_FUNCTIONS |= {"abs": abs, "max": max, "min": min, "round": round, "ln": math.log, "sqrt": _sqrt}
_FUNCTIONS["lcm"] = lambda *whole: functools.reduce(lambda a, b: int(_checked(math.lcm(a, b))), whole, 1)
_FUNCTIONS["pow"] = lambda base, exponent: _power(_checked(base), _checked(exponent))
