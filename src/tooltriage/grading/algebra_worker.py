"""The process behind `algebra`: for each line of JSON it prints whether two LaTeX expressions are equal."""

import contextlib
import faulthandler
import json
import re
import sys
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
    from math_verify import LatexExtractionConfig, parse, verify

    forbid_evaluating_text()
    compare_small_numbers_by_ratio()
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    print("ready", flush=True)
    for line in sys.stdin:
        *texts, seconds = json.loads(line)
        # Unlike math-verify's own alarm, this ends the process even in the middle of a huge power.
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer, gold = (
            parse(
                f"${text.replace('$', '')}$", [LatexExtractionConfig()], "no_fallback", parsing_timeout=None
            )
            for text in texts
        )
        same = verify(gold, answer, timeout_seconds=None) or any(map(same_equation, answer, gold))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(bool(same)), flush=True)


if __name__ == "__main__":
    main()
