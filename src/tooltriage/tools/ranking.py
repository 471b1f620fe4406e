"""Ranking texts for a query: their terms, BM25 over those, and embeddings beside it."""

import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import bm25s
import numpy as np
import Stemmer

from tooltriage.core.answers import words
from tooltriage.core.errors import InputError
from tooltriage.models.embeddings.protocol import Embedder, Floats

_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_PAIRED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
_HAN = "\u3005\u3400-\u9fff\U00020000-\U000323af"
# Thai and Lao, Myanmar, Khmer, kana, and Hangul, which joins its particles to the word.
_SYLLABIC = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3"
_UNSPACED = re.compile(f"[{_HAN}{_SYLLABIC}]+")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
# From Greek to Sinhala, and Georgian and Ethiopic.
_OTHER_ALPHABET = re.compile("[\u0370-\u0dff\u10a0-\u10ff\u1200-\u137f]")
_OPTIONAL_MARKS = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
# These have no accent for Unicode to take off.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
# PDF fonts often give a radical for the character that looks the same, and NFKC leaves these from U+2E80 on.
# The characters are from Unicode's EquivalentUnifiedIdeograph.txt.
_RADICALS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑𫜹忄心扌攵⺚旡日月歺母民氵氺灬爫爫丬牛"
    "犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑"
    "钅長镸长门𨸏阝雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
# Soft hyphens, and the marks for breaks, direction and glyph variants that nobody sees.
_INVISIBLE = re.compile(
    "\xad\n?|[\u200b\u200d-\u200f\u202a-\u202e\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)
_IDEOGRAPHS = dict(enumerate(_RADICALS, start=0x2E80))
_MOST_CHARACTERS = 4000
"""Of a text to embed. Servers refuse a long one, where a local model would cut it."""


def stems(text: str) -> list[str]:
    """No stop words, unless written like WHO or IT. Scripts without spaces give pairs of characters."""
    text = _as_seen(text)
    acronyms = {word.lower() for word in re.findall(r"\b[A-Z]{2,}\b", text)}
    spaced = _PAIRED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} ", text)
    kept = [word for word in words(spaced) if word not in _STOP_WORDS or word in acronyms]
    # A stemmer must not be shared between threads, and a new one has no use for a cache.
    return list(Stemmer.Stemmer("english", 0).stemWords(kept))


def fragments(text: str) -> list[str]:
    """What `stems` misses outside English: words of one character, and inflected forms."""
    return [] if text.isascii() else list(_fragments(_as_seen(text)))


def _as_seen(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_IDEOGRAPHS)


def _fragments(text: str) -> Iterator[str]:
    for run in _UNSPACED.findall(text):
        yield from _IDEOGRAPH.findall(run) if len(run) > 1 else run
        yield from map("".join, pairwise(run))
    for word in words(_OPTIONAL_MARKS.sub("", _UNSPACED.sub(" ", text))):
        if _OTHER_ALPHABET.match(word):
            yield from (word[at : at + 3] for at in range(max(len(word) - 2, 1)))


def plain(stem: str) -> str:
    """As typed on an English keyboard: tromso for tromsø."""
    return stem.translate(_PLAIN_LETTERS)


class Entry(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def text(self) -> str: ...


# Fragments are scored apart, so that a foreign name in an English passage does not make it count as longer.
_FIELDS: dict[str, Callable[[str], list[str]]] = {"stems": stems, "fragments": fragments}


class Keywords:
    def __init__(self, size: int, scorers: dict[str, bm25s.BM25]) -> None:
        self._size = size
        self._scorers = scorers
        self._known: dict[str, int] = scorers["stems"].vocab_dict if "stems" in scorers else {}
        self._by_plain_spelling = {plain(stem): stem for stem in sorted(self._known) if not stem.isascii()}

    @property
    def is_empty(self) -> bool:
        return not self._scorers

    @classmethod
    def build(cls, entries: Sequence[Entry]) -> "Keywords":
        scorers = {}
        for field, split in _FIELDS.items():
            # A title says what the whole entry is about, so it counts twice. Interning saves memory.
            terms = [list(map(sys.intern, split(entry.title) * 2 + split(entry.text))) for entry in entries]
            if any(terms):
                scorers[field] = bm25s.BM25()
                scorers[field].index(terms, show_progress=False)
        return cls(len(entries), scorers)

    @classmethod
    def load(cls, folder: Path) -> "Keywords":
        saved = json.loads((folder / "keywords.json").read_bytes())
        scorers = {
            field: bm25s.BM25.load(folder / field, allow_pickle=False, show_progress=False)
            for field in _FIELDS
            if field in saved["fields"]
        }
        return cls(saved["size"], scorers)

    def save(self, folder: Path) -> None:
        for field, scorer in self._scorers.items():
            scorer.save(folder / field, allow_pickle=False, show_progress=False)
        (folder / "keywords.json").write_text(json.dumps({"size": self._size, "fields": list(self._scorers)}))

    def scores(self, query: str) -> Floats:
        """One for each entry; 0 where it shares no term with the query."""
        total = np.zeros(self._size, dtype=np.float32)
        wanted = {"stems": list(map(self._as_indexed, stems(query))), "fragments": fragments(query)}
        for field, scorer in self._scorers.items():
            if wanted[field]:
                total += scorer.get_scores(wanted[field])
        return total

    def _as_indexed(self, stem: str) -> str:
        return stem if stem in self._known else self._by_plain_spelling.get(plain(stem), plain(stem))


class Ranker:
    """`keyword_weight` is what the best BM25 score adds to a cosine. With no embedder, BM25 stands alone."""

    def __init__(
        self,
        entries: Sequence[Entry],
        keywords: Keywords,
        embedder: Embedder | None,
        *,
        keyword_weight: float,
    ) -> None:
        self._keyword_weight = keyword_weight
        self._keywords = keywords
        self._embedder = embedder
        if embedder:
            texts = [f"{entry.title}: {entry.text}" if entry.title else entry.text for entry in entries]
            self._vectors = _unit_vectors(embedder, texts)

    def scores(self, queries: Sequence[str]) -> Floats:
        """A row for each query and a column for each entry. Entries that do not match at all score 0."""
        lexical = np.array([self._keywords.scores(query) for query in queries], dtype=np.float32)
        if (cosines := self.cosines(queries)) is None:
            return lexical
        relative = lexical / np.maximum(lexical.max(axis=1, keepdims=True), 1e-9)
        # Adding 1 keeps every cosine above the 0 that means "no match".
        return np.asarray(1 + cosines + self._keyword_weight * relative, dtype=np.float32)

    def keyword_share(self, part: str, query: str) -> tuple[Floats, float]:
        """What some of the query's words add to each score, and the most that all of them add to any."""
        shares, top = self._keywords.scores(part), float(self._keywords.scores(query).max())
        if not self._embedder:
            return shares, top
        return shares * np.float32(self._keyword_weight / max(top, 1e-9)), self._keyword_weight

    def cosines(self, queries: Sequence[str]) -> "Floats | None":
        if not self._embedder:
            return None
        vectors = _unit_vectors(self._embedder, queries)
        if vectors.shape[1] != self._vectors.shape[1]:
            raise InputError(f"The vectors of {self._embedder.name} have changed size. Clear the cache.")
        return vectors @ self._vectors.T


def best(scores: Floats, k: int) -> list[int]:
    """The places of the `k` highest scores above 0. Ties keep their order."""
    matches = np.flatnonzero(scores > 0)
    return [int(at) for at in matches[(-scores[matches]).argsort(kind="stable")[:k]]]


def _unit_vectors(embedder: Embedder, texts: Sequence[str]) -> Floats:
    # Neither a tokenizer nor JSON takes half of a surrogate pair.
    sendable = [text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts]
    vectors = np.array(embedder.embed(sendable), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError(f"The embedder {embedder.name} must return one row of numbers for each text.")
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors
