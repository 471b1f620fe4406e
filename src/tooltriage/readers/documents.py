"""Documents to search: text and Markdown files, and JSON Lines corpora."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.core.result import Passage
from tooltriage.readers.text import read_json_lines, read_text

_SUFFIXES = (".txt", ".md", ".markdown", ".rst", ".jsonl")
_FENCE_OR_HEADING = re.compile(r"^(?:```|~~~|(#{1,6})[ \t]+(.+))", re.MULTILINE)


def document_files(path: Path) -> list[Path]:
    """The file itself, or the documents in a folder and below. Hidden files are passed over."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: No such file or directory.")
    found = [path] if path.is_file() else []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    readable = sorted(file for file in found if file.suffix.lower() in _SUFFIXES and file.is_file())
    if not readable:
        raise InputError(f"There are no {', '.join(_SUFFIXES)} documents at {path}.")
    if skipped := sorted({*found} - {*readable}):
        listed = ", ".join(str(file.relative_to(path)) for file in skipped[:5]) + ", ..." * (len(skipped) > 5)
        warnings.warn(f"Skipped {len(skipped)} file(s) of other kinds in {path}: {listed}", stacklevel=2)
    return readable


def read_documents(file: Path, name: str) -> Iterator[Passage]:
    """A file's records or sections, of any length. `name` identifies the file in citations."""
    suffix = file.suffix.lower()
    if suffix == ".jsonl":
        for number, record in read_json_lines(file):
            if not isinstance(record.get("text"), str):
                raise InputError(f'{file}, line {number}: a passage needs a "text".')
            identifier = f"{name}:{number}" if record.get("id") is None else str(record["id"])
            yield Passage(id=identifier, title=str(record.get("title") or ""), text=record["text"])
        return
    text = read_text(file)
    for title, body in _sections(text) if suffix in (".md", ".markdown") else [("", text)]:
        yield Passage(id=name, title=title or re.sub(r"[-_]+", " ", file.stem), text=body)


def _sections(markdown: str) -> Iterator[tuple[str, str]]:
    """Each section's text, under the headings that lead to it."""
    headings: dict[int, str] = {}
    start, fenced = 0, False
    for found in _FENCE_OR_HEADING.finditer(markdown):
        if not found[1]:
            fenced = not fenced
        elif not fenced:
            level, body = len(found[1]), markdown[start : found.start()]
            # A heading with nothing under it is itself the content.
            if not body.strip() and headings and max(headings) >= level:
                body = headings[max(headings)]
            yield " / ".join(headings.values()), body
            headings = {depth: text for depth, text in headings.items() if depth < level}
            headings[level], start = found[2].strip(), found.end()
    yield " / ".join(headings.values()), markdown[start:].strip() or next(reversed(headings.values()), "")
