"""Token probability, entropy and margin over the answer span. It costs nothing beyond the draft."""

from tooltriage.core.errors import InputError
from tooltriage.decide.signals.signal import Probe, Scores, Signal
from tooltriage.models.scores import SCORE_NAMES, token_scores


async def _measure(probe: Probe) -> Scores:
    model = probe.context.model
    if not probe.draft.tokens and not model.abilities.logprobs:
        raise InputError(f'{model.name} gives no log-probabilities. Use the "agreement" confidence signal.')
    return token_scores(probe.draft.tokens)


PROBABILITY = Signal(SCORE_NAMES, _measure)
