"""A policy's gate, which reads a turn's meaning before any draft. `calibration/gating.py` fits it."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.decide.estimates import GATE_TESTS, LearntGate
from tooltriage.models.embeddings import Embedder, load_embedder

Floats = NDArray[np.float64]

_SHARPNESS = 3
_EARLIER_WEIGHT = 0.5
_END_CHARACTERS = 500


class LiveGate:
    """It loads the embedder at once, so that a fault shows at the start and no turn waits for it."""

    def __init__(self, gate: LearntGate) -> None:
        self._gate, self._centres = gate, unit_length(np.array(gate.centres))
        self._embedder = load_embedder(gate.embedder, cache=False)  # Users' messages stay off the disk.
        self.why_stopped(Question("Hello"))

    def why_stopped(self, question: Question) -> str | None:
        vectors = embed_turns(self._embedder, [(question.text, question.earlier)])
        scores = gate_scores(vectors, self._centres, self._gate.weights)
        failed = (name for name, limit in self._gate.limits.items() if not scores[name][0] <= limit)
        return next((f"the gate finds that {GATE_TESTS[name]}" for name in failed), None)


def embed_turns(embedder: Embedder, turns: Sequence[tuple[str, Sequence[str]]]) -> Floats:
    """Of each message with the user's earlier ones, without which "And the other?" means nothing."""

    def embed(texts: list[str]) -> Floats:
        return unit_length(embedder.embed([*map(_both_ends, texts)]))

    vectors = embed([text for text, _ in turns])
    if follow_ups := [at for at, (_, earlier) in enumerate(turns) if any(map(str.strip, earlier))]:
        vectors[follow_ups] += _EARLIER_WEIGHT * embed(["\n".join(turns[at][1]) for at in follow_ups])
    return unit_length(vectors)


def gate_scores(
    vectors: Floats, centres: Floats, weights: Mapping[str, Sequence[float]]
) -> dict[str, Floats]:
    """For each test, a score that rises with the reason to stop a turn."""
    if vectors.shape[1] != centres.shape[1]:
        raise InputError("The gate's embedder now gives vectors of another size. Calibrate again.")
    cosines = vectors @ centres.T
    near = nearness(cosines)
    return {"unfamiliar": 1 - cosines.max(axis=1), **{name: near @ each for name, each in weights.items()}}


def nearness(cosines: Floats) -> Floats:
    return np.exp(_SHARPNESS * (cosines - 1))


def unit_length(rows: NDArray[np.generic]) -> Floats:
    floats = np.asarray(rows, dtype=float)
    scaled: Floats = floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(1e-12)
    return scaled


def _both_ends(text: str) -> str:
    """An embedder reads only so far, and after a long paste the request comes last."""
    text = text.encode(errors="replace").decode()  # A tokenizer refuses half of a surrogate pair.
    is_short = len(text) <= 2 * _END_CHARACTERS
    return text if is_short else f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
