"""Long, repetitive text. Each case takes well under a second, and minutes if time is quadratic."""

import signal

import pytest

from tooltriage.core.question import Question
from tooltriage.decide.computing import looks_computed
from tooltriage.models.openai.rejection import Rejection
from tooltriage.toolmaker.code import extract_code
from tooltriage.toolmaker.values import LONGEST_QUESTION, find_values


@pytest.fixture(autouse=True)
def no_hang():
    """It counts this process's own CPU time, so a busy machine cannot set it off."""
    usual = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("It hangs."))
    signal.setitimer(signal.ITIMER_VIRTUAL, 30)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, usual)


def long(unit):
    return unit * (150_000 // len(unit))


@pytest.mark.parametrize("unit", ["if ", "log", "(", " \u201ca"])
def test_a_question(unit):
    question = Question.of(long(unit))
    assert (looks_computed(question), find_values(question.text[:LONGEST_QUESTION])) == (False, [])


def test_a_reply_and_an_error():
    assert extract_code(f"```{long(' ')}!").strip() == "!"
    assert not Rejection(400, long("max_tokens ")).wants_lower_cap
