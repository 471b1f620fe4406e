"""The process behind `algebra`: for each line of JSON it prints whether two LaTeX expressions are equal."""

import contextlib
import faulthandler
import functools
import json
import re
import sys
from dataclasses import replace
from typing import Any

_MEMORY_BYTES = 2**31


def forbid_evaluating_text() -> None:
    """SymPy turns strings into expressions with `eval`. LaTeX needs that for numerals only."""
    # This module evaluates text as it loads, and `simplify` would load it too late.
    import sympy.physics.units  # noqa: F401
    from sympy.parsing import sympy_parser

    translate = sympy_parser.stringify_expr

    def numerals_only(text: str, *arguments: Any, **named: Any) -> Any:
        if not re.fullmatch(r"[-+\d./eE ]+", text):
            raise ValueError("only numerals are evaluated")
        return translate(text, *arguments, **named)

    sympy_parser.stringify_expr = numerals_only


def compare_small_numbers_by_ratio() -> None:
    """math-verify rounds to six decimals, so that all tiny numbers are equal, also inside other things."""
    from math_verify import grader
    from sympy import Expr

    rounded = grader.sympy_numeric_eq

    def close(left: Any, right: Any, *precision: int) -> bool:
        if not rounded(left, right, *precision):
            return False
        if not (isinstance(left, Expr) and isinstance(right, Expr)) or left.is_Matrix:
            return True
        left, right = left.doit(), right.doit()
        if not (left.is_number and right.is_number):
            return False  # It goes on to compare them as symbols.
        return bool(abs(right) >= 1 or abs((left - right).evalf()) <= abs(right) / 1000)

    grader.sympy_numeric_eq = close


def keep_case() -> None:
    """math-verify reads R and r as one symbol."""
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig
    from math_verify import parser

    config = ConversionConfig(lowercase_symbols=False)
    parser.latex2sympy = functools.partial(parser.latex2sympy, conversion_config=config)


def read(text: str) -> list[Any]:
    """math-verify takes a last letter for a unit, which it is only after a number: not in r^2 h."""
    from math_verify import LatexExtractionConfig, parse

    usual = LatexExtractionConfig()
    whole = replace(usual, normalization_config=replace(usual.normalization_config, units=False))
    latex = f"${text.replace('$', '')}$"
    found: list[Any] = parse(latex, [usual], "no_fallback", parsing_timeout=None)
    has_unknowns = any(getattr(getattr(each, "rhs", each), "free_symbols", None) for each in found)
    if has_unknowns and re.search(r"[\W\d][a-zA-Z]\s*$", text):
        found = parse(latex, [whole], "no_fallback", parsing_timeout=None)
    return found


def same_equation(answer: Any, gold: Any) -> bool:
    """Whether one equation is the other, multiplied by a number. math-verify fails on several unknowns."""
    from sympy import Eq, simplify

    if not (isinstance(answer, Eq) and isinstance(gold, Eq) and gold.free_symbols):
        return False
    with contextlib.suppress(Exception):  # As for a set or a matrix.
        factor = simplify((answer.lhs - answer.rhs) / (gold.lhs - gold.rhs))
        return bool(factor.is_number and factor.is_nonzero)
    return False


def main() -> None:
    from math_verify import verify

    forbid_evaluating_text()
    compare_small_numbers_by_ratio()
    keep_case()
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    print("ready", flush=True)
    for line in sys.stdin:
        *texts, seconds = json.loads(line)
        # Unlike math-verify's own alarm, this ends the process even in the middle of a huge power.
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer, gold = map(read, texts)
        same = verify(gold, answer, timeout_seconds=None) or any(map(same_equation, answer, gold))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(bool(same)), flush=True)


if __name__ == "__main__":
    main()
