"""A second look at what search found, before the model pays to read it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from numbers import Real

from tooltriage.core.concurrency import call
from tooltriage.core.errors import InputError, ToolOutageError, one_line
from tooltriage.core.plugins import function_name
from tooltriage.core.result import Passage
from tooltriage.models.cross_encoder import CrossEncoder
from tooltriage.tools.redaction import redacted

CANDIDATES = 8
DEFAULT_MIN_RELEVANCE = 0.1

Scorer = Callable[[str, list[str]], Iterable[float] | Awaitable[Iterable[float]]]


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

    async def rerank(self, query: str, passages: Sequence[Passage]) -> list[Passage]:
        """The most relevant passage, then the rest in their order. Nothing, if none is relevant.

        The rest are neither sorted nor dropped: a question's second hop looks irrelevant by itself.
        """
        if not passages:
            return []
        scores = await self._scores(query, [passage.with_title for passage in passages])
        best = scores.index(max(scores))
        if scores[best] < self._min_relevance:
            return []
        return [passages[best], *passages[:best], *passages[best + 1 :]]

    async def _scores(self, query: str, texts: list[str]) -> list[float]:
        try:
            given = await call(self._scorer, query, texts)
            scores = await call(list, given) if isinstance(given, Iterable) else []
        except Exception as error:
            raise ToolOutageError(f"The reranker failed: {redacted(error)}.") from error
        if len(scores) != len(texts) or not all(map(_is_score, scores)):
            raise InputError(
                f"The reranker must return a score from 0 to 1 for each of {len(texts)} texts, "
                f"not {one_line(repr(scores or given), 60)}."
            )
        return scores


def _is_score(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
