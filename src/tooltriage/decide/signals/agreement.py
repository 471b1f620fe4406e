"""The share of sampled answers that mean what the draft does. It needs no log-probabilities."""

import math

from tooltriage.core.answers import cluster
from tooltriage.decide.draft import write_drafts
from tooltriage.decide.signals.signal import Probe, Scores, Signal

SAMPLES = 8


async def _measure(probe: Probe) -> Scores:
    question = probe.draft.question
    answers = [probe.draft.text]
    clusters = [[0]]
    while wanted := _samples_to_settle(len(clusters[0]) - 1, len(answers) - 1, probe):
        drafts = await write_drafts(
            question, probe.context, temperature=1.0, samples=wanted, first_sample=len(answers)
        )
        answers += [draft.text for draft in drafts]
        clusters = cluster(answers, question.choices)
    shares = [len(members) / len(answers) for members in clusters]
    return {
        "agreement": (len(clusters[0]) - 1) / (len(answers) - 1),
        "semantic_entropy": sum(share * math.log(1 / share) for share in shares),
    }


def _samples_to_settle(agreeing: int, drawn: int, probe: Probe) -> int:
    """The fewest further samples after which the rest might no longer change the route."""

    def band(votes: int) -> int:
        return 2 if votes / SAMPLES >= probe.high else int(votes / SAMPLES > probe.low)

    return next(
        more
        for more in range(0 if drawn else 1, SAMPLES - drawn + 1)
        if any(
            band(votes) == band(votes + SAMPLES - drawn - more)
            for votes in range(agreeing, agreeing + more + 1)
        )
    )


AGREEMENT = Signal(("agreement", "semantic_entropy"), _measure)
