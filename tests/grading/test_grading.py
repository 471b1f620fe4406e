import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage import InputError
from tooltriage.core.errors import TooltriageError
from tooltriage.grading import algebra, metrics
from tooltriage.grading.metrics import grade


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn a right formula into a wrong one."""
    monkeypatch.setattr(algebra, "_SECONDS", 120)


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("1000", ["1,000", "1000.0", "$1{,}000$", r"1 \times 10^3", "1 thousand"], ["1.000", "100"]),
        ("0.5", [r"\boxed{\dfrac{1}{2}}", "½", "50%", r"\frac12"], ["50", "5%"]),
        ("2", ["2 m^2", "It costs $5 less $3, so $2"], [r"\frac{1}{2}", "5 m^2", "2½"]),
        ("2 1/2", ["2.5", r"2\frac{1}{2}", "2½"], ["1/2"]),
        ("50%", ["50 percent", "0.5", "50"], ["0.5%", "5000"]),
        ("$5", ["5 dollars", "5.00", r"\$5"], ["€5", "5 euros", "5 cents"]),
        ("5 km", ["5.0 kilometres", "It is 5km.", "5"], ["5 miles", "5 m", "5 people"]),
        ("3.5 million", ["3,500,000", "$3.50 million"], ["3.5", "3.5 billion"]),
        ("1980s", ["the 1980s"], ["1980"]),
        ("2024-02-01", ["On February 1, 2024.", "1 Feb 2024"], ["01/02/2024", "1 Feb 2024 or 2 Feb 2024"]),
        ("Łódź", ["Lodz"], ["Lod"]),
        ("北京", ["首都是北京。"], ["南京"]),
        (r"\frac{\sqrt{2}}{2}", [r"So it is $\frac{1}{\sqrt{2}}$.", "√2/2"], [r"-\frac{\sqrt2}{2}", "2"]),
        ("x^2 - 1", [r"\boxed{(x-1)(x+1)}"], ["x^2 + 1", "1"]),
        ("8", ["2^3", "2^3 is 8", r"\sqrt{64}"], [r"\sqrt{8}", r"8\pi", "2^8"]),
        ("1.6e-19", ["16e-20", r"1.6 \times 10^{-19}", "1.6000000000001e-19"], ["3.2e-19", "0"]),
        (r"\frac{1}{3^{41}}", ["3^{-41}"], [r"\frac{1}{3^{40}}", "0", "0.0000001"]),
        (r"(1, 2^{-60})", [r"(1, 4^{-30})"], [r"(1, 2^{-61})"]),
        (r"\frac{\sqrt{3}}{3}", ["0.577350", "1/sqrt(3)"], ["0.57"]),
        ("2x + y + 5 = 0", ["y = -2x - 5", "The line is 2x + y = -5."], ["2x - y + 5 = 0", "0"]),
        ("2x+5y-9=0", ["-2x-5y+9=0", "4x + 10y = 18"], ["2x+5y+9=0", "x(2x+5y-9)=0"]),
        ("x - 1", ["-1 + x"], ["x + 1"]),
        ("x > 2", ["2 < x"], ["x < 2"]),
        ("7", ["sqrt(49)", "3 + 4 = 7", "**7**"], ["3*sqrt(7)", "It is 3 sqrt(7).", "x + 7", "2**7"]),
        ("3*sqrt(7)", [r"3\sqrt{7}", "sqrt(63)"], ["3", "7"]),
        (r"(2,\frac{7}{2})", ["(2,3.5)", "They meet at (2, 3.5)."], ["(3.5,2)", "(2,-3.5)"]),
        ("[1, 2, 3]", ["1, 2, 3"], ["[3, 2, 1]"]),
        # Signs alone make no formula.
        ("3-2", ["They won 3-2."], ["2-1"]),
        ("M*A*S*H", ["It was M*A*S*H, on CBS."], ["Cheers"]),
    ],
)
def test_answers_are_graded_as_a_person_would(gold, right, wrong):
    assert {answer: grade(answer, [gold]) for answer in right + wrong} == {
        answer: answer in right for answer in right + wrong
    }


@pytest.mark.parametrize(
    ("answer", "option"),
    [
        (r"\boxed{B}", 1),
        (r"The answer is $\boxed{\textbf{(B)}}$.", 1),
        ("The answer is B because it conducts best.", 1),
        ("Iron (A) rusts and Zinc (C) is brittle, so the answer is (B).", 1),
        ("A) Iron rusts.\nC) Zinc is brittle.\nAnswer: **B**", 1),
        ("Iron rusts, so the answer is Copper.", 1),
        ("B. The answer is not Iron.", 1),
        ("The answer is B vitamins, I think.", 3),
        ("The answer is A or B.", None),
        ("The answer is C. S. Lewis.", None),
    ],
)
def test_the_announced_option_counts_and_not_those_among_the_reasons(answer, option):
    choices = ["Iron", "Copper", "Zinc", "B vitamins"]
    assert [grade(answer, [letter], choices) for letter in "ABCD"] == [at == option for at in range(4)]


def test_the_math_metric_takes_any_gold_answer_as_a_formula():
    assert grade("1 + x", ["x+1"], metric="math") == 1
    assert grade("(2, 1)", ["(1, 2)"], metric="math") == 0


def test_a_formula_that_never_ends_is_wrong_and_the_next_is_graded(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "_SECONDS", 0.3)
        assert grade("9^{9^{9^{9}}}", ["7"]) == 0
    assert grade(r"\sqrt{49}", ["7"]) == 1


def test_the_formula_process_evaluates_no_text():
    script = (
        "import runpy, sys, sympy; runpy.run_path(sys.argv[1])['forbid_evaluating_text']();"
        "print(sympy.sympify('1/2')); sympy.sympify('print(7)')"
    )
    worker = algebra.__file__.replace("algebra.py", "algebra_worker.py")
    done = subprocess.run([sys.executable, "-c", script, worker], capture_output=True, text=True)
    assert done.stdout == "1/2\n" and "only numerals" in done.stderr


def test_without_the_extra_formulas_are_compared_as_text(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    assert grade(r"$2 \pi$", [r"2\pi"]) == 1
    with pytest.warns(UserWarning, match='"math" extra'):
        assert grade(r"\pi + \pi", [r"2\pi"]) == 0


def test_a_grader_of_ones_own():
    async def same_length(answer, gold):
        return len(answer) == len(gold)

    assert grade("abc", ["x", "xyz"], metric=same_length) == 1
    assert grade("Unknown", ["U"], metric="operator:contains") == 1
    assert grade("", ["x"], metric=lambda answer, gold: 1) == 0
    for score in (2, None, "1", float("nan")):
        with pytest.raises(InputError, match="from 0 to 1"):
            grade("a", ["b"], metric=lambda answer, gold, score=score: score)
    with pytest.raises(TooltriageError, match="The grader sub failed"):
        grade("a", ["b"], metric="operator:sub")


PIECES = [*"0123 ./,-$%^{}=½√π", r"\frac", r"\boxed{", r"\sqrt", "e9", " km", " million", "May", "9" * 500]
notation = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(notation, notation)
def test_any_notation_can_be_graded(answer, gold):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "same_expression", str.__eq__)
        assert all(0 <= grade(answer, [gold], metric=metric) <= 1 for metric in metrics.METRICS)
