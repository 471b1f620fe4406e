"""The second hop of a question that chains two facts, found without a model call."""

import re
from collections.abc import Sequence

from tooltriage.core.answers import contains, words
from tooltriage.core.result import Passage
from tooltriage.tools.ranking.ranker import Ranker, best
from tooltriage.tools.ranking.terms import stems

_LONGEST_FOR_ONE_FACT = 12
_CANDIDATES = 50
_NAMED = 0.5
"""What being named by the best passage is worth, as a share of the best keyword score."""


def search_with_bridge(query: str, passages: Sequence[Passage], ranker: Ranker, k: int) -> list[Passage]:
    """The `k` best. For a long query, the second is the one that adds most to the first.

    That is a passage whose title the first one mentions, or which has the words that the first one lacks.
    """
    scores = ranker.scores([query])[0]
    places = best(scores, max(k, _CANDIDATES))
    if len(places) > 2 and len(query.split()) > _LONGEST_FOR_ONE_FACT:
        first = passages[places[0]]
        covered, said, own_name = set(stems(first.with_title)), words(first.text), _name(first)
        lacking = " ".join(word for word in query.split() if not covered.issuperset(stems(word)))
        for_lacking, top = ranker.keyword_share(lacking, query)

        def merit(at: int) -> float:
            name = _name(passages[at])
            named = name != own_name and contains(said, name)
            return float(scores[at] + for_lacking[at] + named * _NAMED * top)

        # Where the two best are parts of one text, the answer may be in either.
        if not first.title or passages[places[1]].title != first.title:
            places.insert(1, places.pop(places.index(max(places[1:], key=merit))))
    return [passages[at] for at in places[:k]]


def _name(passage: Passage) -> list[str]:
    """A text that mentions "Mercury (planet)" leaves out the brackets."""
    return words(re.sub(r"\([^()]*\)", "", passage.title))
