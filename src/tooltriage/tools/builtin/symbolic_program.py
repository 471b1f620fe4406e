"""What the symbolic_math tool runs in the sandbox. Never import it: it evaluates its input."""

import re
from typing import Any

import sympy
from sympy.parsing import sympy_parser as parser

_SIGNS = {"\N{MULTIPLICATION SIGN}": "*", "÷": "/", "\N{MINUS SIGN}": "-", "²": "^2", "³": "^3", "π": " pi "}
_SIGNS |= {"∞": "oo", "≤": "<=", "≥": ">=", "==": "=", "[": "(", "]": ")"}
_NAMES = {"e": sympy.E, "i": sympy.I, "inf": sympy.oo, "infinity": sympy.oo, "abs": sympy.Abs}
_NAMES |= {"arcsin": sympy.asin, "arccos": sympy.acos, "arctan": sympy.atan}
_NAMES |= {letter: sympy.Symbol(letter) for letter in "NOQS"}  # sympy has its own uses for these.
_READING = (
    *parser.standard_transformations,
    parser.convert_xor,
    parser.split_symbols_custom(lambda name: len(name) == 2 and name.isalpha()),  # xy is a product.
    parser.implicit_multiplication,
    parser.implicit_application,
    parser.function_exponentiation,
    parser.rationalize,
)


def work_out(operation: str, expression: str, variable: str, at: str) -> str:
    if operation in ("differentiate", "integrate", "limit"):  # As in `f(x) = x^2` and `x^2 dx`.
        expression = re.sub(r"^\s*[a-z](?:\([a-z]\))?\s*=(?!=)", "", expression)
        if differential := re.search(r"[\s*]d([a-z])\s*$", expression):
            expression, variable = expression[: differential.start()], differential[1]
    parts = [_read(part) for part in _split(re.sub(r"(?<=\d),(?=\d{3}\b)", "", expression))]
    variables = [_read(name) for name in _split(variable)]
    if not parts:
        raise ValueError("the expression is empty")
    if not all(isinstance(each, sympy.Symbol) for each in variables):
        raise ValueError(f"{variable!r} is not the name of a variable")
    present = sorted(set().union(*(part.free_symbols for part in parts)), key=str)
    variables = variables or present
    if operation == "solve":
        if len(variables) < len(parts):  # A system must be solved as a whole.
            variables = list(dict.fromkeys([*variables, *present]))
        return _solve(parts, variables)
    if len(parts) > 1:
        raise ValueError(f"{operation} takes one expression")
    if operation == "factor" and parts[0].is_Integer:
        primes = sympy.factorint(parts[0]).items()
        return " * ".join(f"{prime}^{power}".removesuffix("^1") for prime, power in primes) or "1"
    if operation in ("simplify", "factor", "expand"):
        return _show(getattr(sympy, operation)(parts[0]))
    if len(variables) > 1:
        raise ValueError(f"say which variable to use: {' or '.join(map(str, variables))}")
    points = [_read(point) for point in _split(at)]
    return _show(_calculus(operation, parts[0], variables[0] if variables else sympy.Symbol("x"), points))


def _calculus(operation: str, formula: Any, variable: Any, points: list[Any]) -> Any:
    if isinstance(formula, sympy.Eq):
        raise ValueError(f"{operation} takes an expression without =")
    match operation, points:
        case "differentiate", []:
            return sympy.diff(formula, variable)
        case "differentiate", [point]:
            return sympy.diff(formula, variable).subs(variable, point)
        case "integrate", [] | [_, _]:
            return sympy.integrate(formula, (variable, *points))
        case "limit", [point]:
            return sympy.limit(formula, variable, point, "+-" if point.is_finite else "+")
    raise ValueError(f"`at` must hold {'two bounds' if operation == 'integrate' else 'one point'}")


def _solve(equations: list[Any], variables: list[Any]) -> str:
    if not any(equation.has(*variables) for equation in equations):
        raise ValueError("there is no variable to solve for")
    if any(equation.is_Relational and not equation.is_Equality for equation in equations):
        return _show(sympy.reduce_inequalities(equations, variables))
    sides = [each.lhs - each.rhs if each.is_Equality else each for each in equations]
    if all(sympy.expand(side) == 0 for side in sides):
        return "true for every value"
    if any(side.has(sympy.Abs) for side in sides):  # sympy solves these only over the reals.
        real = {each: sympy.Symbol(each.name, real=True) for each in variables}
        sides, variables = [side.subs(real) for side in sides], list(real.values())
    solutions = [
        ", ".join(f"{name} = {_show(value)}" for name, value in solution.items())
        for solution in sympy.solve(sides, variables, dict=True)
    ]
    return " or ".join(solutions) or "no solution found"


def _split(text: str) -> list[str]:
    """At commas, semicolons, line ends, "and" and "to" that lie outside brackets."""
    parts, depth = [""], 0
    unlisted = re.sub(r"^\s*\[([^][]*)\]\s*$", r"\1", text)
    for character in re.sub(r"\b(?:and|to)\b", ",", unlisted):
        depth += (character == "(") - (character == ")")
        if character in ",;\n" and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _read(text: str) -> Any:
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    text = re.sub(r"\|([^|]+)\|", r" Abs(\1)", text).strip()
    try:
        sides = [parser.parse_expr(side, dict(_NAMES), _READING) for side in re.split("(?<![<>!])=", text)]
        value = sides[0] if len(sides) == 1 else sympy.Eq(*sides, evaluate=False)
    except Exception:
        value = None
    if not isinstance(value, sympy.Basic):
        raise ValueError(f"cannot read {text!r}; write it like 2*x^2 + sin(x)/3")
    return value


def _show(value: Any) -> str:
    if value.has(sympy.Integral, sympy.Limit) and not (value.is_number and value.evalf().is_Number):
        raise ValueError("no closed form was found")
    if value.has(sympy.nan, sympy.zoo, sympy.AccumBounds):
        raise ValueError("the result is undefined")
    text = str(value).replace("**", "^")
    if value.is_number and not value.is_Integer and (decimal := value.evalf(15)).is_Float:
        return f"{text} ≈ {float(decimal):.6g}"
    return text
