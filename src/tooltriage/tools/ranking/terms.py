"""The terms by which a text is found."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import bm25s
import Stemmer

from tooltriage.core.answers import words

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
