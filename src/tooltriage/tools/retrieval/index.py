"""A BM25 index over passages, and its copy on disk."""

import json
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import bm25s
import Stemmer

from tooltriage.core.answers import words
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.result import Passage

_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


class Index:
    def __init__(self, passages: Sequence[Passage], scorer: bm25s.BM25) -> None:
        self.passages = passages
        self._scorer = scorer

    @classmethod
    def build(cls, passages: Sequence[Passage]) -> "Index":
        stemmer = Stemmer.Stemmer("english")
        # A title says what the whole passage is about, so it counts twice.
        terms = [
            stemmer.stemWords(_keywords(passage.title) * 2 + _keywords(passage.text)) for passage in passages
        ]
        if not any(terms):
            raise InputError("The documents hold no text to search.")
        scorer = bm25s.BM25()
        scorer.index(terms, show_progress=False)
        return cls(passages, scorer)

    @classmethod
    def cached(cls, folder: Path, read: Callable[[], Sequence[Passage]]) -> "Index":
        """The index saved in `folder`; if that is missing or damaged, a new one, which is saved there."""
        try:
            passages = [Passage(**fields) for fields in json.loads((folder / "passages.json").read_bytes())]
            return cls(passages, bm25s.BM25.load(folder, allow_pickle=False, show_progress=False))
        except (OSError, ValueError, TypeError, KeyError, EOFError):
            shutil.rmtree(folder, ignore_errors=True)
        index = cls.build(read())
        try:
            index._save(folder)
        except (OSError, ValueError) as error:
            if not folder.exists():  # Otherwise another process has just saved the same index.
                warnings.warn(f"Cannot cache the index in {folder.parent}: {one_line(error)}", stacklevel=2)
        return index

    def _save(self, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "index")
            self._scorer.save(staged, allow_pickle=False, show_progress=False)
            (staged / "passages.json").write_text(json.dumps([asdict(passage) for passage in self.passages]))
            staged.rename(folder)

    def search(self, query: str, k: int) -> list[Passage]:
        """The best passages that share a word with the query."""
        terms = Stemmer.Stemmer("english").stemWords(_keywords(query))
        if not terms:
            return []
        scores = self._scorer.get_scores(terms)
        matches = scores.nonzero()[0]
        return [self.passages[at] for at in matches[(-scores[matches]).argsort(kind="stable")[:k]]]


def _keywords(text: str) -> list[str]:
    """No stop words, unless written like WHO or IT. Scripts without spaces give pairs of characters."""
    acronyms = {word.lower() for word in re.findall(r"\b[A-Z]{2,}\b", text)}
    spaced = _UNSPACED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} ", text)
    return [word for word in words(spaced) if word not in _STOP_WORDS or word in acronyms]
