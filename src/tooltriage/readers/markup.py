"""The headings and text of Markdown, HTML and Word documents."""

import io
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.libraries import parsing

Block = tuple[int, str]
"""A heading's level and text, or 0 and body text."""

_FENCE_OR_HEADING = re.compile(r"^(?:```|~~~|(#{1,6})[ \t]+(.+))", re.MULTILINE)
_UNSEEN = {"script", "style", "template", "svg", "nav"}
_LEVELS = {"title": 1} | {f"h{level}": level + 1 for level in range(1, 7)}
_BREAKS = {"p", "div", "br", "li", "tr", "dt", "dd", "pre", "table", "section", "article", "blockquote", "hr"}


def sections(blocks: Iterable[Block]) -> Iterator[tuple[str, str]]:
    """Each section's text, under the headings that lead to it."""
    headings: dict[int, str] = {}
    parts: list[str] = []
    for level, text in blocks:
        if not level:
            parts.append(text)
            continue
        body = "".join(parts)
        # A heading with nothing under it is itself the content.
        if not body.strip() and headings and max(headings) >= level:
            body = headings[max(headings)]
        yield " / ".join(headings.values()), body
        headings = {depth: name for depth, name in headings.items() if depth < level} | {level: text}
        parts = []
    yield " / ".join(headings.values()), "".join(parts).strip() or next(reversed(headings.values()), "")


def markdown_blocks(markdown: str) -> Iterator[Block]:
    start, fenced = 0, False
    for found in _FENCE_OR_HEADING.finditer(markdown):
        if not found[1]:
            fenced = not fenced
        elif not fenced:
            yield 0, markdown[start : found.start()]
            yield len(found[1]), found[2].strip()
            start = found.end()
    yield 0, markdown[start:]


def html_blocks(html: str, path: Path) -> Iterator[Block]:
    parser = _PageText()
    try:
        # What follows the last > holds no tag, and older Pythons take quadratic time to find that out.
        tags, end, rest = html.rpartition(">")
        parser.feed(tags + end + rest.replace("<", "&lt;"))
        parser.close()
    except (AssertionError, ValueError) as error:
        raise InputError(f"{path} is not valid HTML.") from error
    for level, parts in parser.blocks:
        lines = (" ".join(line.split()).strip("| ") for line in "".join(parts).split("\n"))
        if text := (" " if level else "\n").join(filter(None, lines)):
            yield level, text if level else f"{text}\n"


class _PageText(HTMLParser):
    """It builds no tree, so nesting costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[tuple[int, list[str]]] = [(0, [])]
        self._unseen: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif self._unseen:
            return
        elif tag in _LEVELS:
            self.blocks.append((_LEVELS[tag], []))
        elif tag in _BREAKS or tag in ("td", "th"):
            self.blocks[-1][1].append("\n" if tag in _BREAKS else " | ")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            if tag == self._unseen[-1]:
                self._unseen.pop()
        elif tag in _LEVELS:
            self.blocks.append((0, []))
        elif tag in _BREAKS:
            self.blocks[-1][1].append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.blocks[-1][1].append(data.replace("\n", " "))


def word_blocks(data: bytes, path: Path) -> list[Block]:
    with parsing("docx", path, "a Word document"):
        import docx

        limits.check_archive(path, data, limits.DOCUMENT_BYTES)
        document = docx.Document(io.BytesIO(data))
        levels = {style.style_id: _heading_level(style.name or "") for style in document.styles}
        blocks = []
        # Read as XML: the library's own text leaves out tracked insertions and nested tables.
        for part in _children(document.element.body, "p", "tbl"):
            if part.tag.endswith("}tbl"):
                rows = (" | ".join(map(_word_text, _children(row, "tc"))) for row in _children(part, "tr"))
                blocks += [(0, f"{row}\n") for row in rows]
            elif text := _word_text(part):
                level = levels.get(part.style or "", 0)
                blocks.append((level, text if level else f"{text}\n"))
        return blocks


def _children(element: Any, *tags: str) -> Iterator[Any]:
    """Also those inside content controls, which can wrap paragraphs, tables, rows and cells."""
    for child in element.iterchildren("{*}*"):
        tag = child.tag.rpartition("}")[2]
        if tag in tags:
            yield child
        elif tag in ("sdt", "sdtContent", "customXml") and not _is_table_of_contents(child):
            yield from _children(child, *tags)


def _is_table_of_contents(control: Any) -> bool:
    gallery = control.find("{*}sdtPr/{*}docPartObj/{*}docPartGallery")
    return gallery is not None and "Table of Contents" in gallery.values()


def _heading_level(style: str) -> int:
    found = re.fullmatch(r"Title|Heading (\d)", style)
    return int(found[1] or 0) + 1 if found else 0


def _word_text(element: Any) -> str:
    nodes = element.iter("{*}t", "{*}p", "{*}tab", "{*}br")
    return " ".join("".join(node.text or "" if node.tag.endswith("}t") else " " for node in nodes).split())
