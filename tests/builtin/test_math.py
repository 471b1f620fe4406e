import sys
from unittest import mock

import pytest

from tooltriage.core.errors import InputError, MissingExtraError, ToolOutageError
from tooltriage.sandbox import Sandbox, SandboxError
from tooltriage.tools.builtin import load
from tooltriage.tools.record import ToolError


@pytest.fixture(scope="module")
def symbolic():
    if not Sandbox().fully_confined:
        pytest.skip("this machine lacks a layer of confinement")
    return load("symbolic_math")[0]


def test_calculator():
    [calculator] = load("calculator")
    assert (calculator.kind, calculator.parameters["required"]) == ("computes", ["expression"])
    assert calculator(expression="2^64 ÷ 4") == 2**62
    with pytest.raises(ToolError, match=r"^division by zero$"):
        calculator(expression="1/0")


def test_a_sandbox_that_cannot_start_is_an_outage():
    failing = mock.patch.object(Sandbox, "call", side_effect=SandboxError("no processes left"))
    with failing, pytest.raises(ToolOutageError, match="no processes left"):
        load("calculator")[0](expression="1")


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        (("solve", "x^2 - 5x + 6 = 0"), "x = 2 or x = 3"),
        (("solve", "x + y = 3, x - y == 1"), "x = 2, y = 1"),
        (("solve", "x + y = 3,000 and x - y = 1000", "x"), "x = 2000, y = 1000"),
        (("solve", "|x - 1| = 2"), "x = -1 or x = 3"),
        (("expand", "[2 + 3i][1 - i]"), "5 + I"),
        (("factor", "360"), "2^3 * 3^2 * 5"),
        (("differentiate", "f(t) = t^2"), "2*t"),
        (("integrate", "ax dx", "", "0 to 2"), "2*a"),
        (("solve", "0.5N = 0.2"), "N = 2/5 ≈ 0.4"),
        (("solve", "ax = b", "x"), "x = b/a"),
        (("solve", "2x + 1 >= 5"), "(2 <= x) & (x < oo)"),
        (("solve", "x = x + 1"), "no solution found"),
        (("solve", "2(x + 1) = 2x + 2"), "true for every value"),
        (("simplify", "sin(x)^2 + cos(x)^2"), "1"),
        (("factor", "x² - 1"), "(x - 1)*(x + 1)"),
        (("expand", "x(x + 1)"), "x^2 + x"),
        (("differentiate", "e^(2x) + ln(x)"), "2*exp(2*x) + 1/x"),
        (("differentiate", "x^3", "x", "2"), "12"),
        (("integrate", "2x"), "x^2"),
        (("integrate", "x^2", "x", "0, 1"), "1/3 ≈ 0.333333"),
        (("limit", "1/x", "", "infinity"), "0"),
        (("limit", "sin(x)/x", "", "0"), "1"),
    ],
)
def test_symbolic_results(symbolic, arguments, result):
    assert symbolic(*arguments) == result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("solve", " "), "empty"),
        (("solve", "x +* 2"), "cannot read"),
        (("solve", "1 = 2"), "no variable"),
        (("solve", "x = 2", "3"), "not the name of a variable"),
        (("differentiate", "x*y"), "which variable to use: x or y"),
        (("limit", "x"), "one point"),
        (("simplify", "1/0"), "undefined"),
    ],
)
def test_symbolic_errors_say_what_to_change(symbolic, arguments, message):
    with pytest.raises(ToolError, match=message):
        symbolic(*arguments)


def test_text_is_never_evaluated_in_the_host(symbolic, tmp_path):
    with pytest.raises(ToolError):
        symbolic("simplify", f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not (tmp_path / "made").exists()
    assert "tooltriage.tools.builtin.symbolic_program" not in sys.modules


def test_symbolic_math_needs_sympy_and_confinement(monkeypatch):
    monkeypatch.setattr(Sandbox, "fully_confined", False)
    with pytest.raises(InputError, match="fully confined"):
        load("symbolic_math")
    monkeypatch.setitem(sys.modules, "sympy", None)
    with pytest.raises(MissingExtraError, match="math"):
        load("symbolic_math")
