"""Signals from token probabilities: those of the draft, and that of the model calling it true."""

import math

from tooltriage.core.answers import words
from tooltriage.core.errors import InputError
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.models.answering import SCORE_NAMES, token_scores

_VERDICTS = {"true": 1.0, "yes": 1.0, "correct": 1.0, "false": 0.0, "no": 0.0, "incorrect": 0.0}


async def _of_the_draft(probe: Probe) -> Scores:
    model = probe.context.model
    if not probe.draft.tokens and not model.abilities.logprobs:
        raise InputError(f'{model.name} gives no log-probabilities. Use the "agreement" confidence signal.')
    return token_scores(probe.draft.tokens)


PROBABILITY = Signal(SCORE_NAMES, _of_the_draft)


async def _of_its_verdict(probe: Probe) -> Scores:
    fields = {"question": probe.draft.question.in_full, "answer": probe.draft.text}
    (reply,) = await probe.context.generate("p_true", fields, logprobs=True)
    first = next((token for token in reply.tokens if words(token.text)), None)
    if first is None or first.logprob is None:
        return {"p_true": _verdict(reply.text)}
    options = {first.text: first.logprob} | dict(first.alternatives)
    votes = [
        (verdict, math.exp(min(p, 0)))
        for text, p in options.items()
        if (verdict := _verdict(text)) is not None
    ]
    if len({verdict for verdict, _ in votes}) == 1:
        # The other verdict is not shown, so it has at most what is left, or what the last one shown has.
        shown = [math.exp(min(logprob, 0)) for logprob in options.values()]
        rest = max(1 - sum(shown), 0)
        votes.append((1 - votes[0][0], min(rest, *shown) if len(shown) > 1 else rest))
    total = sum(weight for _, weight in votes)
    return {"p_true": sum(verdict * weight for verdict, weight in votes) / total if total > 0.1 else None}


def _verdict(text: str) -> float | None:
    return _VERDICTS.get(next(iter(words(text)), ""))


P_TRUE = Signal(("p_true",), _of_its_verdict)
