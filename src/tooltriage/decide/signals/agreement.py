"""The share of sampled answers that mean what the draft does. It needs no log-probabilities."""

import math
import secrets
from dataclasses import replace

from tooltriage.decide.draft import write_drafts
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.grading.short import cluster, same_answer
from tooltriage.models.context import Context
from tooltriage.models.prompt import Prompt

SAMPLES = 8
_PHRASE_WORDS = 6
AT_RANDOM = Prompt(instructions="Be inventive.", template="Write five unrelated words.", max_tokens=12)


async def _measure(probe: Probe) -> Scores:
    question, context = probe.draft.question, probe.context
    check = context.model.abilities.sampling_check
    if check and not await check.passes(lambda: _samples_differ(context)):
        context.note(
            f"{context.model.name} ignores the temperature, so its samples show nothing. "
            'Use the "verbalised" confidence signal.'
        )
        return dict.fromkeys(AGREEMENT.names)
    agreeing, others = 0, list[str]()
    while wanted := _samples_to_settle(agreeing, drawn := agreeing + len(others), probe):
        for sample in await write_drafts(
            question, context, temperature=1.0, samples=wanted, first_sample=drawn + 1
        ):
            if await _confirms(sample.text, probe):
                agreeing += 1
            else:
                others.append(sample.text)
    # The others are grouped by plain matching, since judging every pair would cost dozens of calls.
    sizes = [1 + agreeing, *map(len, cluster(others, question.choices))]
    shares = [size / sum(sizes) for size in sizes]
    return {
        "agreement": agreeing / drawn,
        "semantic_entropy": sum(share * math.log(1 / share) for share in shares),
    }


async def _confirms(sample: str, probe: Probe) -> bool:
    """A phrase that the other text lacks is another answer. Shared words prove nothing, and are judged."""
    question, draft = probe.draft.question, probe.draft.claim
    is_phrase = min(len(draft.split()), len(sample.split())) <= _PHRASE_WORDS
    if is_phrase and not same_answer(draft, sample, question.choices):
        return False
    return (await probe.judge.compare(question, draft, sample, probe.context.meter)).agrees


async def _samples_differ(context: Context) -> bool:
    bare = replace(context.alone(), prompts={"probe": AT_RANDOM})
    # Fresh indexes pass the reply cache, since the server's settings may have changed.
    start, texts = secrets.randbelow(2**30), set[str]()
    for drawn, more in ((0, 3), (3, 5)):
        replies = await bare.generate("probe", {}, temperature=1.0, samples=more, first_sample=start + drawn)
        texts |= {each.text for each in replies}
        if len(texts) != 2:
            break
    # Rounding in a batch gives even a greedy server a second reply now and then.
    return len(texts) > (drawn + more) / 2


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
