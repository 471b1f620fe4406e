import sys

import pytest

from tooltriage.grading import algebra
from tooltriage.grading.exact import exact_agreement
from tooltriage.grading.metrics import grade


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
        ("ls -r", "ls -R", None),
        ("if a:\n  b\nc", "if a:\n  b\n  c", None),
        ("For adults it is 10; for children the answer is 5", "5", None),
        (r"\boxed{5} km", r"\boxed{5} m", None),
        (r"She has \boxed{5} left.", "6", False),
        ("0.5%", "0.5", None),
        ("$5m", "$5", None),
        ("500 yuan", "500 yen", None),
        ("5 Mg", "5 mg", None),
        ("3.10", "3.1", None),
        ("02134", "2134", None),
        ("$18.00", "18", True),
        ("120/80", "3/2", None),
        ("1920*1080", "1080*1920", None),
        ("R+r", "2*r", False),
        (r"\pi r^2 h", r"\pi r^2", False),
        (r"\pi r^2 h", r"h \pi r^2", True),
        (r"\sqrt{2} cm", r"\sqrt{2} km", None),
    ],
)
def test_only_plain_values_are_settled(monkeypatch, first, second, verdict):
    monkeypatch.setattr(algebra, "_SECONDS", 120)
    assert exact_agreement("What is it?", first, second) is verdict
    assert exact_agreement("What is it?", second, first) is verdict


def test_the_question_can_supply_a_scale():
    assert exact_agreement("How many millions live there?", "5 million", "5") is True


def test_a_bare_number_is_in_the_unit_of_the_question():
    assert exact_agreement("How many kilometres is it?", "5 km", "5") is True
    assert exact_agreement("How many miles is it?", "5 km", "5") is None
    assert exact_agreement("What % is left?", "5%", "5") is True


@pytest.mark.parametrize(
    ("answer", "gold", "score"),
    [
        ("3-5", "5", 0),
        ("10:30", "30", 0),
        ("<5", "5", 0),
        ("<answer>5</answer>", "5", 1),
        ("€5 million", "$5 million", 0),
    ],
)
def test_a_part_of_a_value_is_not_that_value(answer, gold, score):
    assert grade(answer, [gold]) == score


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("Copper", True),
        ("Iron rusts, so the answer is B", True),
        ("(A)", False),
        ("Not copper", None),
        ("(B) and (A)", None),
        ("B) Iron", None),
        ("The wrong answer is B", None),
    ],
)
def test_an_option_is_plain_only_where_it_is_marked(answer, verdict):
    assert exact_agreement("Which?", answer, "B", ["Iron", "Copper"]) is verdict


def test_without_the_extra_formulas_are_left_to_the_judge(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    assert exact_agreement("What is it?", "x + x", "2*x") is None
