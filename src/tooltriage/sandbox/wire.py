"""What the host and the child agree on.

The child sends READY once it is confined. The host sends one encoded request and closes its side. The child
sends what the code prints, END_OF_OUTPUT and an encoded `(error, value)`, then closes.
"""

import re
from typing import NamedTuple

READY = b"\x01"
END_OF_OUTPUT = b"\xff"  # Never part of UTF-8 text.

MEGABYTE = 2**20
MAX_OUTPUT_BYTES = 1 * MEGABYTE
MAX_REPLY_BYTES = 32 * MEGABYTE
MAX_ERROR_CHARS = 1000
_MAX_MESSAGE_CHARS = 500
_MAX_LINE_CHARS = 200

POLICY, PROCESS, MEMORY, LANDLOCK, SECCOMP = ALL_LAYERS = (
    "policy",
    "process",
    "memory",
    "landlock",
    "seccomp",
)


class Settings(NamedTuple):
    """How a child is set up, before it sees any code."""

    timeout: float
    memory_mb: int
    layers: tuple[str, ...]
    preload: tuple[str, ...] = ()


def out_of_memory(settings: Settings) -> str:
    return f"the code needed more than {settings.memory_mb} MB of memory"


def with_line(error: str, source: str, number: int | None) -> str:
    """The error, then the line of the user's source at fault."""
    text = _shorten(error, _MAX_MESSAGE_CHARS)
    lines = re.split(r"\r\n|\r|\n", source)  # splitlines() breaks at more characters than Python does.
    if number is not None and 1 <= number <= len(lines):
        text += f"\nline {number}: {_shorten(lines[number - 1].strip(), _MAX_LINE_CHARS)}"
    return text


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."
