"""BM25 scores, and their copy on disk."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import bm25s
import numpy as np

from tooltriage.models.embeddings.protocol import Floats
from tooltriage.tools.ranking.terms import fragments, stems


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

    @property
    def is_empty(self) -> bool:
        return not self._scorers

    @classmethod
    def build(cls, entries: Sequence[Entry]) -> "Keywords":
        scorers = {}
        for field, split in _FIELDS.items():
            # A title says what the whole entry is about, so it counts twice. Interning keeps one copy of a term.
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
        whole = stems(query)
        # A word found nowhere may be a plain spelling, as Tromso is of Tromsø.
        unknown = [term for term in whole if term.isascii() and not self._knows(term)]
        for field, terms in {"stems": whole, "fragments": fragments(query) + unknown}.items():
            if terms and field in self._scorers:
                total += self._scorers[field].get_scores(terms)
        return total

    def _knows(self, term: str) -> bool:
        return "stems" in self._scorers and term in self._scorers["stems"].vocab_dict
