import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage.sandbox.calculator import calculate

IMPORT = "from tooltriage.sandbox.calculator import calculate\n"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 + 3 * 4 - 5", 9),
        ("((-1 + 2) * [3 - -4]) =", 7),
        ("-2^2", -4),
        ("2²²", 2**22),
        ("5 * 10⁻¹", 0.5),
        ("200 * 10% + 5", 25),
        ("2**3^2", 512),
        ("2^-1", 0.5),
        ("7 // 2 + 7 % -3 + 9 mod 5", 5),
        ("6 \N{MULTIPLICATION SIGN} 4 ÷ 3 \N{MINUS SIGN} 1 x 2", 6),
        ("0.1 + .2", 0.3),
        ("(10^30 + 1) / 3 * 3", 10**30 + 1),
        ("1,234,567 + 007 + 1e3", 1235574),
        ("max(1,200)", 200),
        ("15% of 80", 12),
        ("$200 * 15%", 30),
        ("2(3 + 4)²", 98),
        ("2pi", math.tau),
        ("sin(90°)", 1.0),
        ("math.sqrt(10^40) + 5! + comb(5, 2)", 10**20 + 130),
        ("round(2/3, 2)", 0.67),
        ("log10(1000) + ln(e) + pow(2, 3)", 12.0),
        ("(-1)^(10^100)", 1),
        ("1.0001^100000", 1.0001**100000),
        pytest.param("1+" * 5000 + "1", 5001, id="long"),
    ],
)
def test_values(expression, value):
    assert (calculate(expression), type(calculate(expression))) == (value, type(value))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "expected a number but found the end"),
        ("2 3", "expected an operator but found '3'"),
        ("1,5 + 1", "found ','"),
        ("20% + 5", "must be of something"),
        ("(1 + 2", r"expected '\)'"),
        ("y + 1", "found 'y'"),
        ("print(1)", "found 'print'"),
        ("1 / 0", "division by zero"),
        ("sqrt(-1)", "sqrt is not defined"),
        ("(-8)^0.5", "not a real number"),
        ("9^9^9", "too large"),
        ("(10^9)!", "too large"),
        ("comb(10^9, 10^8)", "too large"),
        ("round(1/3, 10^9)", "too large"),
        pytest.param("(" * 5000, "nested too deeply", id="deep"),
        (None, "must be text"),
    ],
)
def test_anything_else_is_a_value_error(expression, message):
    with pytest.raises(ValueError, match=message):
        calculate(expression)


PIECES = "0 1 9 2.5 1e300 + - * / // % ^ ! ° ( ) , pi sqrt( log( perm( comb( round( pow( max( exp("


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split()) | st.characters(), max_size=9))
def test_any_text_gives_a_printable_number_or_a_value_error(pieces):
    try:
        value = calculate("".join(pieces))
    except ValueError as error:
        assert str(error)
    else:
        assert type(value) in (int, float) and str(value) not in ("inf", "-inf", "nan")


@pytest.mark.parametrize("missing", [(), ("seccomp",)], ids=["forked", "spawned"])
def test_sandboxed_code_can_import_it(without, missing):
    with without(*missing, timeout=30) as box:
        assert box.run(IMPORT + "calculate('2^70 / 4')").value == 2**68
        assert box.run(IMPORT + "calculate('1/0')").error.startswith("ValueError: division by zero")


@pytest.mark.parametrize(
    "source",
    [
        "import tooltriage",
        "import tooltriage.sandbox.calculator",
        "from tooltriage.sandbox import Sandbox",
        "from tooltriage.sandbox.calculator import calculate, operator",
    ],
)
def test_nothing_else_of_the_package_can_be_imported(box, source):
    assert box.run(source).error.startswith("ImportError")
