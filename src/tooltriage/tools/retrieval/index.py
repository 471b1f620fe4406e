"""Passages with their BM25 index, and its copy on disk."""

import json
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.result import Passage
from tooltriage.tools.ranking.keywords import Keywords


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
        try:
            passages = [Passage(**fields) for fields in json.loads((folder / "passages.json").read_bytes())]
            return cls(passages, Keywords.load(folder))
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
            self.keywords.save(staged)
            (staged / "passages.json").write_text(json.dumps([asdict(passage) for passage in self.passages]))
            staged.rename(folder)
