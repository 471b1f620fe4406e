import sys

import pytest

from tooltriage.grading import algebra
from tooltriage.grading.exact import exact_agreement


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("Paris.", " paris", True),
        ("I don't know", "I don't know", False),
        ("1,000", r"So the answer is $\boxed{1000}$.", True),
        ("Six and one. The answer is **7**.", "Seven", True),
        ("1.6e-19", "3.2e-19", False),
        ("$5", "5 dollars", True),
        ("50%", "0.5", True),
        ("14 days", "30 days", False),
        ("5 million", "5", False),
        ("1 February 2024", "2024-02-01", True),
        ("1 February 2024", "2 February 2024", False),
        ("2x + 5y = 9", "-2x-5y+9=0", True),
        ("2x + y = 5", "2x - y = 5", False),
        (r"\frac{\sqrt{2}}{2}", "1/sqrt(2)", True),
        ("3*sqrt(7)", "7", False),
        ("x = 5", "5", True),
        ("2x + y = 5", "5", None),
        ("5 km", "5000 m", None),
        ("5 mW", "5 MW", None),
        ("01/02/2024", "1 February 2024", None),
        ("1989", "9 November 1989", None),
        ("30 days", "It takes 30 days, unless you paid by card.", None),
        ("The first answer is 1, the second answer is 2", "2", None),
        (r"It is not \sqrt{2}", r"\sqrt{2}", None),
        ("Lincoln", "Abraham Lincoln", None),
    ],
)
def test_only_plain_values_are_settled(monkeypatch, first, second, verdict):
    monkeypatch.setattr(algebra, "_SECONDS", 120)
    assert exact_agreement("What is it?", first, second) is verdict
    assert exact_agreement("What is it?", second, first) is verdict


def test_the_question_can_supply_a_scale():
    assert exact_agreement("How many millions live there?", "5 million", "5") is True


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("Copper", True), ("Iron rusts, so the answer is B", True), ("(A)", False), ("Not copper", None)],
)
def test_an_option_is_plain_only_where_it_is_marked(answer, verdict):
    assert exact_agreement("Which?", answer, "B", ["Iron", "Copper"]) is verdict


def test_without_the_extra_formulas_are_left_to_the_judge(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    assert exact_agreement("What is it?", "x + x", "2*x") is None
