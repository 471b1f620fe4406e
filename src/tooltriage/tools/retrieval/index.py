"""Documents as passages that are cheap to read, their index, and the search of it."""

import json
import re
import shutil
import tempfile
import textwrap
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from tooltriage.core.answers import contains, words
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.result import Passage
from tooltriage.core.store import make_private
from tooltriage.tools.ranking import Keywords, Ranker, best, stems

CHUNK_CHARACTERS = 800

_AFTER_SENTENCE = re.compile(
    r"(?<=[.!?\N{DEVANAGARI DANDA}\N{ARABIC QUESTION MARK}]\s)"
    r"|(?<=[\n\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}])"
)
_CHECKSUM = "checksum"
_LONGEST_FOR_ONE_FACT = 12
_CANDIDATES = 50
_NAMED = 0.5
"""What being named by the best passage is worth, as a share of the best keyword score."""


def chunk(documents: Iterable[Passage]) -> list[Passage]:
    """Passages of whole sentences. Where a document gives several, their ids end in #1, #2 and so on."""
    pieces = [
        replace(document, text=text) for document in documents for text in _pieces(document.text) if text
    ]
    totals = Counter(piece.id for piece in pieces)
    seen: Counter[str] = Counter()
    passages = []
    for piece in pieces:
        seen[piece.id] += 1
        passages.append(replace(piece, id=f"{piece.id}#{seen[piece.id]}") if totals[piece.id] > 1 else piece)
    return passages


def _pieces(text: str) -> Iterator[str]:
    current = last = ""
    for sentence in _sentences(text):
        if len(current) + len(sentence.rstrip()) > CHUNK_CHARACTERS:
            yield current.strip()
            # Repeating a short last sentence keeps a pronoun with what it refers to.
            current = (
                last if len(last) <= min(CHUNK_CHARACTERS // 4, CHUNK_CHARACTERS - len(sentence)) else ""
            )
        current, last = current + sentence, sentence
    yield current.strip()


def _sentences(text: str) -> Iterator[str]:
    for sentence in _AFTER_SENTENCE.split(text):
        if len(sentence) <= CHUNK_CHARACTERS:
            yield sentence
        else:
            yield from textwrap.wrap(sentence, CHUNK_CHARACTERS, drop_whitespace=False)


class Index:
    def __init__(self, passages: Sequence[Passage], keywords: Keywords) -> None:
        self.passages = passages
        self.keywords = keywords

    @classmethod
    def build(cls, passages: Sequence[Passage]) -> "Index":
        keywords = Keywords.build(passages)
        if keywords.is_empty:
            raise InputError("The documents hold no text to search.")
        return cls(passages, keywords)

    @classmethod
    def cached(cls, folder: Path, read: Callable[[], Sequence[Passage]]) -> "Index":
        """The index saved in `folder`; if that is missing or damaged, a new one, which is saved there."""
        with suppress(OSError, ValueError, TypeError, KeyError, EOFError):
            make_private(folder.parent)
            if (folder / _CHECKSUM).read_bytes() == _checksum(folder):
                stored = json.loads((folder / "passages.json").read_bytes())
                return cls([Passage(**fields) for fields in stored], Keywords.load(folder))
        shutil.rmtree(folder, ignore_errors=True)
        index = cls.build(read())
        try:
            index._save(folder)
        except (OSError, ValueError) as error:
            if not folder.exists():  # Otherwise another process has just saved the same index.
                warnings.warn(f"Cannot cache the index in {folder.parent}: {one_line(error)}", stacklevel=2)
        return index

    def _save(self, folder: Path) -> None:
        make_private(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "index")
            staged.mkdir(0o700)
            self.keywords.save(staged)
            (staged / "passages.json").write_text(json.dumps([asdict(passage) for passage in self.passages]))
            (staged / _CHECKSUM).write_bytes(_checksum(staged))
            staged.rename(folder)


def _checksum(folder: Path) -> bytes:
    """A changed byte in an array would load, and then rank wrongly or fail in every search."""
    total = 0
    for file in sorted([*folder.rglob("*.json"), *folder.rglob("*.npy")]):
        total = zlib.crc32(file.read_bytes(), total)
    return b"%d" % total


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
