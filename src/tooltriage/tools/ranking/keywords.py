"""BM25 scores, and their copy on disk."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import bm25s
import numpy as np

from tooltriage.models.embeddings.protocol import Floats
from tooltriage.tools.ranking.terms import fragments, plain, stems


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
