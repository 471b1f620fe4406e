"""The headings and text of Markdown, HTML and Word documents."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.limits import parsing

Block = tuple[int, str]
"""A heading's level and text, or 0 and body text."""

_UNSEEN = ["script", "style", "template", "svg", "nav", "rt", "rp"]  # A ruby reading would split its word.
_LEVELS = {"title": 1} | {f"h{level}": level + 1 for level in range(1, 7)}
_BREAKS = "p, div, br, li, tr, dt, dd, pre, table, section, article, blockquote, hr"
_NESTED = re.compile(r"(?i)<(/?)(?:div|span|section|article|blockquote|[uod]l|table|center)\b")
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
    """html-to-markdown loses all text after 1,024 unclosed tags, and the headings in a layout table."""
    from selectolax.lexbor import LexborHTMLParser

    if max(accumulate(-1 if end else 1 for end in _NESTED.findall(html)), default=0) > limits.PAGE_NESTING:
        raise InputError(f"{path} is nested over the limit of {limits.PAGE_NESTING:,} levels.")
    page = LexborHTMLParser(" ".join(html.split()))
    page.strip_tags(_UNSEEN)
    for node in page.css(f"{_BREAKS}, td, th, {', '.join(_LEVELS)}"):
        level = _LEVELS.get(node.tag or "")
        node.insert_before(f"\x1e{level}" if level else " | " if node.tag in ("td", "th") else "\x1f")
        node.insert_after("\x1e0" if level else "" if node.tag in ("td", "th") else "\x1f")
    for part in f"0{page.text()}".split("\x1e"):
        lines = filter(None, (" ".join(line.split()).strip("| ") for line in part[1:].split("\x1f")))
        level = int(part[0]) if part[:1].isdecimal() else 0
        if text := (" " if level else "\n").join(lines):
            yield level, text if level else f"{text}\n"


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
