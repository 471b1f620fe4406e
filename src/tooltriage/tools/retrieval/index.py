"""Passages with their BM25 index, and its copy on disk."""

import json
import shutil
import tempfile
import warnings
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.result import Passage
from tooltriage.tools.ranking.keywords import Keywords

_CHECKSUM = "checksum"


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
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "index")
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
