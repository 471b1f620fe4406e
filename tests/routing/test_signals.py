import itertools
import math

import pytest
from scripts import SURE, prompts_used, scripted

from tooltriage import InputError, ModelError, Policy, Retriever, Router, TooltriageError
from tooltriage.core.question import Question
from tooltriage.decide.computing import looks_computed
from tooltriage.models import Completion, Token

QUESTION = "Who was the sixteenth president?"


def decide(model, confidence=None, question=QUESTION, **options):
    return Router(model, confidence=confidence, retriever=Retriever(list, public=True), **options).decide(
        question
    )


def token(text, *probabilities, others=("x", "y")):
    shown = tuple(zip((text, *others), map(math.log, probabilities), strict=False))
    return Token(text, shown[0][1], shown)


def test_probability_reads_mean_entropy_and_margin_but_not_punctuation():
    tokens = (token("Abe", 0.5, 0.25, 0.25), token(" Lincoln", 0.9, 0.1), token(".", 0.1))
    signals = decide(scripted(draft=Completion("Abe Lincoln.", tokens))).signals
    assert signals["mean_probability"] == pytest.approx(0.7)
    assert signals["max_entropy"] == pytest.approx(1.5 * math.log(2))
    assert signals["mean_margin"] == pytest.approx(0.525)
    assert (
        signals["confidence"] == signals["probability"] == pytest.approx((0.7 * 2**-1.5 * 0.525) ** (1 / 3))
    )


def test_the_span_of_worked_steps_is_their_numbers_and_the_answer():
    tokens = (token("So", 0.1), token(" 6", 0.8), token("\nAnswer:", 0.1), token(" six", 0.6))
    decision = decide(scripted(work=Completion("So 6\nAnswer: six", tokens)), question="What is 2 * 3?")
    assert (decision.draft, decision.signals["mean_probability"]) == ("six", pytest.approx(0.7))


def test_the_default_is_the_cheapest_that_the_backend_supports():
    assert decide(scripted(draft=("Lincoln", SURE))).usage.model_calls == 1
    assert decide(scripted(draft="Lincoln", logprobs=False)).signals["agreement"] == 1
    with pytest.raises(InputError, match="no log-probabilities"):
        decide(scripted(draft="Lincoln", logprobs=False), "probability")


@pytest.mark.parametrize("signal", ["probability", "agreement", "verbalised", "p_true", lambda q, a: 1.0])
@pytest.mark.parametrize("draft", ["", "I don't know.", Completion("No.", finish="refusal")])
def test_a_refusal_has_no_confidence_under_any_signal(signal, draft):
    decision = decide(scripted(draft=draft, verbalised="100", p_true="True"), signal)
    assert (decision.confidence, decision.route, decision.usage.model_calls) == (0, "retrieve", 1)


def test_a_refusal_picks_no_choice_and_a_choice_is_no_refusal():
    assert Router(scripted(draft="I have no idea")).decide(QUESTION, choices=["yes", "no"]).confidence == 0
    result = Router(scripted(draft="B")).ask(QUESTION, choices=["Lincoln", "Cannot be determined"])
    assert (result.answer, result.confidence, result.unsure) == ("Cannot be determined", 1, False)


def test_agreement_can_reach_every_route_with_the_default_thresholds():
    models = [scripted(draft=["Lincoln"] * (1 + votes) + ["Grant"] * (8 - votes)) for votes in (4, 5, 7)]
    assert [decide(model, "agreement").route for model in models] == ["retrieve", "decompose", "reason"]


def test_a_signal_call_that_is_rejected_gives_a_missing_score():
    decision = decide(scripted(draft="Lincoln", p_true=ModelError("refused")), "p_true")
    assert (decision.confidence, decision.route) == (None, "retrieve")


def test_a_confidence_on_another_scale_is_pointed_out():
    result = Router(scripted(draft="Lincoln"), confidence=lambda question, answer: 35).ask(QUESTION)
    assert "outside 0 to 1" in result.notes[0]


def test_agreement_counts_meaning_and_not_refusals():
    samples = ["Abraham Lincoln", "lincoln", "It was Abraham Lincoln.", "I don't know", "Grant"]
    model = scripted(draft=samples)
    decision = decide(model, "agreement", policy=Policy(low=0.5, high=0.51))
    indexes = [index for request in model.requests[1:] for index in request.sample_indexes]
    assert indexes == list(range(1, 8))
    assert decision.confidence == 5 / 7


@pytest.mark.parametrize(
    ("draft", "sample"), [("sicher", "nicht sicher"), ("Spain beat Italy", "Italy beat Spain"), ("$5", "€5")]
)
def test_samples_that_only_share_the_drafts_words_are_judged(draft, sample):
    for verdict, confidence in (("no", 0), ("yes", 1)):
        model = scripted(draft=[draft, *[sample] * 8], need="static", agree=verdict)
        assert decide(model, "agreement").confidence == confidence


def test_agreement_stops_early_and_always_routes_as_all_samples_would():
    policy, spent = Policy(low=0.3, high=0.7), []
    for votes in itertools.product([True, False], repeat=8):
        model = scripted(draft=["Lincoln", *("Lincoln" if vote else "Grant" for vote in votes)])
        decision = decide(model, "agreement", policy=policy)
        assert decision.route == policy.choose({"confidence": sum(votes) / 8}).replace("help", "retrieve")
        spent.append(decision.usage.model_calls - 1)
    assert (spent[0], spent[-1], max(spent)) == (6, 6, 8)


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("85", 0.85),
        ("Confidence: 85%.", 0.85),
        ("0.85", 0.85),
        ("8/10", 0.8),
        ("From 0 to 100: 1", 0.01),
        ("quite sure", None),
        ("1865", None),
        ("150", None),
        ("-5", None),
        ("60 or 70", None),
        (Completion("I would put it at 9", finish="length"), None),
    ],
)
def test_a_verbalised_score_is_read_or_missing(reply, score):
    decision = decide(scripted(draft="Lincoln", verbalised=reply), "verbalised")
    assert decision.confidence == score
    assert score is not None or decision.route == "retrieve"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (Completion("True", (token("True", 0.6, 0.2, 0.1, others=(" false", "true")),)), 0.7 / 0.9),
        (("False", 0.9), 0.1),
        (Completion("True."), 1),
        ("Perhaps", None),
    ],
)
def test_p_true(reply, score):
    assert decide(scripted(draft="Lincoln", p_true=reply), "p_true").confidence == pytest.approx(score)


def test_all_signals_are_measured_and_the_first_is_the_confidence():
    async def length(question, answer):
        return len(answer) / 10

    model = scripted(draft="Lincoln", verbalised="20")
    decision = decide(model, [length, "verbalised"])
    assert (decision.confidence, decision.signals["verbalised"]) == (0.7, 0.2)
    assert prompts_used(model) == ["draft", "verbalised"]


@pytest.mark.parametrize("value", [None, math.nan, "high"])
def test_an_unreadable_score_from_the_users_signal_is_missing(value):
    assert decide(scripted(draft="Lincoln"), lambda question, answer: value).confidence is None


def test_a_signal_that_fails_is_named():
    with pytest.raises(TooltriageError, match=r"len\(question, answer\) failed"):
        decide(scripted(draft="Lincoln"), len)


@pytest.mark.parametrize(
    ("question", "computing"),
    [
        ("What is 17 * 23?", True),
        ("What is 15% of 80?", True),
        ("Solve for x: 3x + 1 = 7", True),
        ("Sort these names: Bo, Al", True),
        ("A shelf holds 12 jars. How many are on five shelves?", True),
        ("How many days are there between 3 March 2021 and 9 May 2021?", True),
        ("How many days off do I get after 5 years if I work part time?", False),
        ("How many moons does Mars have?", False),
        ("Who won the 1998-99 league, a year after Euro 96?", False),
        ("Who governed Ohio from 1975 - 83?", False),
        ("What sort of animal is a Boeing 747 named after?", False),
    ],
)
def test_computing_is_told_from_looking_up(question, computing):
    assert looks_computed(Question(question)) == computing


def test_an_explanation_is_given_whole_and_confidence_rests_on_its_key_claim():
    tokens = (token("Air", 0.99), token(" scatters.\n", 0.99), token("More:", 0.9), token(" Blue most.", 0.2))
    reply = Completion("Air scatters.\nMore: Blue most.", tokens)
    result = Router(scripted(draft=reply)).ask("Explain why the sky is blue.")
    assert (result.answer, result.unsure) == ("Air scatters.\nBlue most.", False)
    rambling = ["Air scatters.\nMore: Blue most.", "Air scatters.\nMore: Rayleigh showed it in 1871."]
    assert decide(scripted(draft=rambling), "agreement").confidence == 1
