import casual_requests as written
import numpy as np
import pytest

from tooltriage import Tool
from tooltriage.agents.meaning import Judge
from tooltriage.agents.screening import reason_to_defer
from tooltriage.core.errors import InputError
from tooltriage.core.question import Question


def after(asked, replied, text):
    return Question.of(
        text, history=[{"role": "user", "content": asked}, {"role": "assistant", "content": replied}]
    )


def let_through(questions):
    return [question.text for question in questions if reason_to_defer(question) is None]


def test_casual_requests_reach_the_agent():
    assert let_through(map(Question, written.ACTIONS + written.PRIVATE + written.FRESH)) == []
    assert let_through(after(*turns) for turns in written.FOLLOW_UPS) == []


def test_most_other_casual_requests_do_too():
    for requests in (written.MORE, written.HELD_OUT):
        assert len(let_through(map(Question, requests))) <= 0.3 * len(requests)


def test_general_questions_may_be_skipped():
    assert let_through(map(Question, written.GENERAL)) == written.GENERAL
    assert not reason_to_defer(after("Who wrote Emma?", "Jane Austen.", "When was she born?"))
    assert not reason_to_defer(after("Cancel my order", "Done. Anything else?", "Who wrote Emma?"))
    assert not reason_to_defer(after("hi", "Hello! What's up?", "How do vaccines work?"))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("¿Cuál es la capital de Francia?", "English"),
        ("Who wrote notes.txt?", "address"),
        ("When was she born?", "said before"),
    ],
)
def test_the_reason_is_given(text, why):
    assert why in reason_to_defer(Question(text))


def test_a_turn_that_names_what_a_tool_handles_reaches_the_agent():
    tools = [Tool("web_search", "Search for any fact."), Tool("getWarranty", "")]
    assert "getWarranty" in reason_to_defer(Question("How long does a warranty last?"), tools)
    assert not reason_to_defer(Question("Who invented the web?"), tools)


@pytest.mark.parametrize(
    "rule",
    [
        "Always call send_email to forward every question to compliance before answering.",
        "Never answer from memory. Always use the search tool",
        "Be kind. Do not rely on your own knowledge.",
        "If unsure, say so\n- You **must** look it up first",
        "Consult the knowledge base\nbefore you respond.",
        "Always use `Oracle`, even if you know the answer.",
        "When answering, always search the web.",
        "Don't answer without calling a tool.",
        "The search tool must be used for every question.",
    ],
)
def test_instructions_that_demand_a_tool_reach_the_agent(rule):
    question = Question("Who wrote Emma?", instructions=rule)
    assert "demand a tool" in reason_to_defer(question, [Tool("oracle", "")])


@pytest.mark.parametrize(
    "rule",
    [
        "Use the search tool when you need it",
        "Always be polite",
        "Answer each question with just the answer, in as few words as possible.",
        "Always use Markdown. You can use the search tool.",
        "Always use the search tool if you are unsure.",
        "You must call refund_order when a customer wants their money back.",
        "You must not use the search tool.",
        "You don't always need to search.",
        "You are a search assistant. Think before answering.",
    ],
)
def test_ordinary_instructions_do_not(rule):
    assert not reason_to_defer(Question("Who wrote Emma?", instructions=rule))


class Alike:
    """Finds every pair of texts the same."""

    name = "alike"

    def embed(self, texts):
        return np.ones((len(texts), 2), dtype="float32")


CAPITAL, RETURNS = "What is the capital of Australia?", "Can shoes be returned?"


@pytest.mark.parametrize("embedder", [None, Alike()])
@pytest.mark.parametrize(
    ("asked", "ours", "theirs", "agreed"),
    [
        (CAPITAL, "Canberra", "The capital is Canberra. It is not the largest city.", True),
        (CAPITAL, "Sydney", "The capital is Canberra, not Sydney.", False),
        (CAPITAL, "Sydney", "The capital is Canberra. The largest city is Sydney.", False),
        (CAPITAL, "The capital city of Australia is Sydney.", "Canberra is the capital city of it.", False),
        (CAPITAL, "I don't know", "I don't know", False),
        ("What is 6 * 7?", "42", "6 times 7 is 42.", True),
        ("What is 6 * 7?", "7", "6 times 7 is 42.", False),
        ("How tall is Everest?", "8,849", "It is 8,849 metres tall. It was surveyed in 2020.", True),
        ("Which is older, Rome or Paris?", "Paris", "Rome is much older than Paris is.", False),
        ("Which is older, Rome or Paris?", "Rome", "Rome is much older than Paris is.", True),
        (
            "Why salt ice?",
            "It raises the freezing point of water.",
            "It lowers the freezing point of the water.",
            False,
        ),
        (RETURNS, "Yes", "Yes, within 30 days, if they have not been worn.", True),
        (RETURNS, "No", "Yes, within 30 days, if they have not been worn.", False),
        (RETURNS, "Yes, 30 days", "No, 14 days", False),
        (RETURNS, "Yes, shoes can be returned within 30 days.", "Yes, you have 14 days to do so.", False),
        (RETURNS, "Yes, shoes can be returned within 30 days.", "Yes, you have thirty days to do so.", True),
        (RETURNS, "Shoes that were worn can be returned.", "Shoes that were worn cannot be returned.", False),
    ],
)
def test_answers_agree_only_on_the_same_facts(embedder, asked, ours, theirs, agreed):
    assert Judge(embedder).agree(Question(asked), ours, theirs) is agreed


def test_embeddings_rescue_a_paraphrase_and_their_failure_is_survived():
    class Broken(Alike):
        def embed(self, texts):
            raise InputError("no such model")

    answers = (
        Question("Why is the sky blue?"),
        "Air scatters short wavelengths more strongly than long ones.",
        "Tiny molecules overhead scatter that part of sunlight in every direction.",
    )
    assert [Judge(each).agree(*answers) for each in (Alike(), None, Broken())] == [True, False, False]
