"""A second look at what search found, before the model pays to read it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Real

from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError, ToolOutageError, one_line
from tooltriage.core.plugins import function_name
from tooltriage.core.result import Passage
from tooltriage.models.cross_encoder import CrossEncoder
from tooltriage.tools.record import redacted

CANDIDATES = 8
DEFAULT_MIN_RELEVANCE = 0.01
"""Low, since to drop the one passage that answers is worse than to read one that does not."""

Scorer = Callable[[str, list[str]], Iterable[float] | Awaitable[Iterable[float]]]


@dataclass(frozen=True)
class Found:
    passages: Sequence[Passage]
    relevance: float | None = None
    """A reranker's score for the best passage, even if that was too low for any to be kept."""


class Reranker:
    def __init__(self, scorer: str | Scorer, min_relevance: float) -> None:
        if not _is_score(min_relevance):
            raise InputError(f"min_relevance must be from 0 to 1, not {min_relevance!r}.")
        if isinstance(scorer, str) and scorer.startswith("hf:") and scorer != "hf:":
            name = scorer
            scorer = CrossEncoder(name.removeprefix("hf:"))
        elif callable(scorer):
            name = function_name(scorer)
        else:
            raise InputError(
                f"Unknown reranker {scorer!r}. Write hf:NAME_OR_FOLDER, "
                "or give a function from a query and texts to scores."
            )
        self._scorer = scorer
        self._min_relevance = min_relevance
        self.version = f"{name} {min_relevance:g}"

    async def rerank(self, query: str, passages: Sequence[Passage]) -> Found:
        """The most relevant passage, then the rest in their order. Nothing, if none is relevant.

        The rest are neither sorted nor dropped: a question's second hop looks irrelevant by itself.
        """
        if not passages:
            return Found([])
        scores = await self._scores(query, [passage.with_title for passage in passages])
        best = scores.index(max(scores))
        if scores[best] < self._min_relevance:
            return Found([], scores[best])
        return Found([passages[best], *passages[:best], *passages[best + 1 :]], scores[best])

    async def _scores(self, query: str, texts: list[str]) -> list[float]:
        try:
            given = await call(self._scorer, query, texts)
            in_order = isinstance(given, Iterable) and not isinstance(given, Mapping | Set)
            scores = await call(list, given) if in_order else []
        except Exception as error:
            raise ToolOutageError(f"The reranker failed: {redacted(error)}.") from error
        if len(scores) != len(texts) or not all(map(_is_score, scores)):
            raise InputError(
                f"The reranker must return a score from 0 to 1 for each of {len(texts)} texts, "
                f"not {one_line(repr(scores or given), 60)}."
            )
        return [*map(float, scores)]


def _is_score(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
