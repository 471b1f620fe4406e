import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage import InputError
from tooltriage.core.answers import chosen_option
from tooltriage.core.refusals import is_refusal
from tooltriage.grading.metrics import METRICS, grade
from tooltriage.grading.short import cluster, same_answer


@pytest.mark.parametrize(
    ("metric", "answer", "gold", "score"),
    [
        ("auto", "It was written by José Saramago.", "jose saramago", 1),
        ("auto", "Parisian", "Paris", 0),
        ("auto", "word " * 30 + "Paris", "Paris", 0),
        ("auto", "the U.S.", "US", 1),
        ("auto", "1780-1830", "1780\N{EN DASH}1830", 1),
        ("auto", "$1,000.00", "1000", 1),
        ("auto", "0.5", "1/2", 1),
        ("auto", "-5", "5", 0),
        ("auto", "3.5", "35", 0),
        ("auto", "12345678901", "12345678902", 0),
        ("auto", "3 boxes of 5 make 15", "15", 1),
        ("auto", "3 boxes of 5 make 15", "3", 0),
        ("auto", "The answer is 42, from 6 and 7", "42", 1),
        ("auto", "9 November 1989", "1989", 1),
        ("auto", "seven", "7", 1),
        ("auto", "two hundred and twenty-one", "221", 1),
        ("auto", "twenty-one", "1", 0),
        ("auto", "Vitamin D", "Vitamin A", 0),
        ("auto", "Vitamin A and iron", "vitamin a", 1),
        ("auto", "3.5 million", "5 million", 0),
        ("auto", "C++", "C#", 0),
        ("auto", "-5 degrees", "5 degrees", 0),
        ("auto", "I'm not sure, no idea", "no", 0),
        ("auto", "I Don't Know How to Love Him", "I don't know how to love him", 1),
        ("auto", "] )", "] )", 1),
        ("auto", ") ]", "] )", 0),
        ("auto", "(A) the first", "(A)", 1),
        ("auto", "a cat", "(A)", 0),
        ("exact_match", "The Beatles!", "beatles", 1),
        ("exact_match", "The Beatles band", "beatles", 0),
        ("f1", "Barack Hussein Obama", "Barack Obama", 0.8),
        ("contains", "born in 1989 or so", "1989", 1),
        ("numeric", "no idea", "4", 0),
    ],
)
def test_grading(metric, answer, gold, score):
    assert grade(answer, [gold], metric=metric) == pytest.approx(score)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("text", ["", " ", "the", "...", "?!"])
def test_text_that_normalises_to_nothing_never_matches(metric, text):
    assert grade(text, [text], metric=metric) == 0
    assert grade("Paris", [text], metric=metric) == 0


def test_the_best_gold_answer_counts_and_metrics_are_checked():
    assert grade("Rome", ["Paris", "Rome"]) == 1
    with pytest.raises(InputError, match="Unknown metric 'bleu'"):
        grade("Rome", ["Rome"], metric="bleu")


@pytest.mark.parametrize(
    ("answer", "option"),
    [
        ("B", 1),
        ("(b)", 1),
        ("The answer is C.", 2),
        ("A) linear", 0),
        ("It is non-linear", 1),
        ("A linear one", 0),
        ("linear or cubic", None),
        ("D", None),
    ],
)
def test_a_choice_is_picked_by_letter_or_text(answer, option):
    assert chosen_option(answer, ["linear", "non-linear", "cubic"]) == option


def test_choices_that_are_numbers_or_letters():
    assert chosen_option("-2.0", ["2", "-2"]) == 1
    assert chosen_option("A", ["B", "A"]) == 1
    assert grade("(B)", ["Rome"], ["Paris", "Rome"]) == grade("Rome", ["B"], ["Paris", "Rome"]) == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "I don't know.",
        "I don\u2019t know",
        "Unknown",
        "Sorry, I can't help with that.",
        "I'm not sure",
        "Don't know",
        "I can't help.",
        "I'm sorry but I can't do that.",
        "No information available.",
        "I'm not familiar with that company.",
        "I cannot fulfill this request.",
        "Not mentioned in the passages.",
    ],
)
def test_refusals(text):
    assert is_refusal(text)
    assert not same_answer(text, text)


@pytest.mark.parametrize(
    "text", ["No", "None", "0", "] )", "The Unknown Soldier", "Sorry Seems to Be", "Don't Know Why"]
)
def test_answers_that_are_not_refusals(text):
    assert not is_refusal(text)


def test_answers_are_clustered_by_meaning():
    answers = ["Abraham Lincoln", "It was Abraham Lincoln.", "lincoln", "Not Abraham Lincoln", "Grant"]
    assert cluster(answers) == [[0, 1, 2], [3], [4]]
    assert cluster(["1,000", "1000.0", "-1000", "3.5 m", "5.3 m"]) == [[0, 1], [2], [3], [4]]
    assert cluster(["B", "Rome", "A"], ["Paris", "Rome"]) == [[0, 1], [2]]


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text("0123456789.,/-e$ A()"))
def test_any_text_can_be_graded(text, numeric):
    for metric in METRICS:
        assert 0 <= grade(text + numeric, [numeric, text], [text, numeric], metric) <= 1
