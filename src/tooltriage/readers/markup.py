"""The headings and text of Markdown, HTML and Word documents."""

import io
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.limits import parsing

Block = tuple[int, str]
"""A heading's level and text, or 0 and body text."""

_UNSEEN = {"script", "style", "template", "svg", "nav"}
_LEVELS = {"title": 1} | {f"h{level}": level + 1 for level in range(1, 7)}
_BREAKS = {"p", "div", "br", "li", "tr", "dt", "dd", "pre", "table", "section", "article", "blockquote", "hr"}
# A text box's copy for older programs, ruby readings, moved text in its old place, and the table of contents.
_UNSEEN_IN_WORD = """//*[local-name() = "Fallback" or self::w:rt or self::w:moveFrom
    or self::w:sdt[w:sdtPr//w:docPartGallery/@w:val = "Table of Contents"]]"""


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
    from markdown_it import MarkdownIt

    # Underlined headings stay off, since YAML front matter would end in one.
    tokens = MarkdownIt("zero").enable(["heading", "fence"]).disable("inline").parse(markdown)
    lines, start = markdown.split("\n"), 0
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and heading.content:
            yield 0, "\n".join(lines[start : opening.map[0]])
            yield len(opening.markup), heading.content
            start = opening.map[1]
    yield 0, "\n".join(lines[start:])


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
    """html-to-markdown loses all text after 1,024 unclosed tags, and the headings in a layout table."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[tuple[int, list[str]]] = [(0, [])]
        self._unseen: list[str] = []
        self._in_ruby_reading = False  # It would split the word that it glosses. Its end tag is optional.

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._in_ruby_reading = tag in ("rt", "rp") or (self._in_ruby_reading and tag != "rb")
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif self._unseen:
            return
        elif tag in _LEVELS:
            self.blocks.append((_LEVELS[tag], []))
        elif tag in _BREAKS or tag in ("td", "th"):
            self.blocks[-1][1].append("\n" if tag in _BREAKS else " | ")

    def handle_endtag(self, tag: str) -> None:
        self._in_ruby_reading &= tag not in ("rt", "rp", "ruby", *_BREAKS)
        if self._unseen:
            if tag == self._unseen[-1]:
                self._unseen.pop()
        elif tag in _LEVELS:
            self.blocks.append((0, []))
        elif tag in _BREAKS:
            self.blocks[-1][1].append("\n")

    def handle_data(self, data: str) -> None:
        if not (self._unseen or self._in_ruby_reading):
            self.blocks[-1][1].append(data.replace("\n", " "))


def word_blocks(data: bytes, path: Path) -> list[Block]:
    """mammoth loses equations and words with a ruby reading; python-docx's own text, tracked insertions."""
    with parsing("docx", path, "a Word document"):
        import docx

        limits.check_archive(path, data, limits.DOCUMENT_BYTES)
        document = docx.Document(io.BytesIO(data))
        levels = {style.style_id: _heading_level(style.name or "") for style in document.styles}
        for unseen in document.element.xpath(_UNSEEN_IN_WORD):
            unseen.clear()
        blocks = []
        for part in document.element.xpath(
            "//*[self::w:p or self::w:tr][not(ancestor::w:p or ancestor::w:tr)]"
        ):
            is_row = part.tag.endswith("}tr")
            cells = part.xpath(".//w:tc[not(ancestor::w:tc)]") if is_row else [part]
            if text := " | ".join(map(_word_text, cells)):
                level = 0 if is_row else levels.get(part.style or "", 0)
                blocks.append((level, text if level else f"{text}\n"))
        return blocks


def _heading_level(style: str) -> int:
    found = re.fullmatch(r"Title|Heading (\d)", style)
    return int(found[1] or 0) + 1 if found else 0


def _word_text(element: Any) -> str:
    nodes = element.iter("{*}t", "{*}p", "{*}tab", "{*}br")
    return " ".join("".join(node.text or "" if node.tag.endswith("}t") else " " for node in nodes).split())
