"""English words that change what a question asks, and words that do not."""

import threading
from collections.abc import Iterable

import Stemmer


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SYNONYMS = {
    "a": "an",
    "most": "highest largest greatest biggest maximum",
    "least": "fewest lowest smallest minimum",
    "more": "greater larger higher bigger",
    "less": "fewer lower smaller",
    "mean": "average",
    "total": "sum altogether together combined",
    "percent": "% percentage",
    "not": "no never cannot",
    "except": "excluding exclude excluded besides ignore ignoring ignored without omit omitting skip",
    "reverse": "reversed backwards backward descending decreasing",
    "unique": "distinct different",
    "double": "twice doubled doubles",
    "round": "rounded nearest",
}
SAME_AS = {word: cue for cue, others in _SYNONYMS.items() for word in others.split()}
PHRASES = {
    ("at", "least"): "at-least",
    ("at", "most"): "at-most",
    ("in", "all"): "total",
    ("how", "many"): "how-many",
    ("how", "much"): "how-much",
    ("how", "long"): "how-long",
}

CONDITIONS = _words(
    """
    not only except unless if suppose assume assuming instead double triple tripled half halved quarter dozen
    hundred thousand thousands million millions percent reverse round discount tax tip off free add added
    subtract subtracted multiply multiplied divide divided remove removed drop dropped plus minus squared
    cubed mean median wrong mistake should actually consider convert express give use leave above below
    dozens hundreds halves quarters billion billions
    """
)
"""These change the answer from any sentence, even one that only seems to set the scene."""

CUES = (
    CONDITIONS
    | frozenset(PHRASES.values())
    | _words(
        """
        which who when where why most least more less total mode range difference product ratio quotient
        remainder fraction probability rate variance deviation root power factorial prime even odd positive
        negative absolute unique first second third last next previous before after between above below over
        under exactly or than left remaining remain change increase decrease longest shortest oldest youngest
        newest earliest latest fastest slowest heaviest lightest tallest cheapest best worst longer shorter
        older younger earlier later length area perimeter volume circumference radius diameter enough
        begin start end arrive depart other both
        + - * / ^ = < > !
        """
    )
)
"""Two questions ask the same thing only if they have the same cues in the same order."""

FILLERS = _words(
    """
    a an the of in on at to for from by with and as is are was were be been do does did has have had will
    would can could it its this that these those there i me my we us our you your he him his she her they them
    their s what how please tell find calculate compute work out following given list then so
    put order arrange return show want get result answer value here
    """
)

_threads = threading.local()  # A stemmer must not be shared between threads.


def topic_stems(words: Iterable[str]) -> frozenset[str]:
    """The stems of the words that say what a text is about."""
    if not hasattr(_threads, "stemmer"):
        _threads.stemmer = Stemmer.Stemmer("english")
    kept = [word for word in words if word[0].isalpha() and word not in FILLERS]
    return frozenset(_threads.stemmer.stemWords(kept))
