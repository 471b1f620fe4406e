"""What the host and the child agree on.

The child sends READY once it is confined. The host sends one encoded request and closes its side. The child
sends what the code prints, END_OF_OUTPUT and an encoded `(error, value)`, then closes.
"""

from typing import NamedTuple

READY = b"\x01"
END_OF_OUTPUT = b"\xff"  # Never part of UTF-8 text.

MEGABYTE = 2**20
MAX_OUTPUT_BYTES = 1 * MEGABYTE
MAX_REPLY_BYTES = 32 * MEGABYTE
MAX_ERROR_CHARS = 1000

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
    allowed_libraries: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
