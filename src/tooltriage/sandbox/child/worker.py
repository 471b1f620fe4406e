"""The life of a confined child: read one request, run it, reply, exit."""

import io
import mmap
import os
import random
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ..decode import decode
from ..encode import encode
from ..wire import END_OF_OUTPUT, READY, Settings
from .confine import RESERVE_BYTES
from .execute import describe, execute

_REHEARSAL = encode(("y + 1", {"y": 1}, None))
_OWN_FRAMES = 20  # Ours lie under the code's, and must not use up its recursion limit.


def answer_one_request(requests: int, replies: int, settings: Settings) -> NoReturn:
    try:
        # Line buffering keeps what was printed before a timeout or a crash.
        printed = sys.stdout = io.TextIOWrapper(
            _writer(replies), encoding="utf-8", errors="replace", newline="\n", line_buffering=True
        )
        sys.set_int_max_str_digits(0)  # The time limit already bounds the cost.
        sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
        _seed_generators()
        os.write(replies, READY)
        reply = _reply_to(io.FileIO(requests, closefd=False).readall, settings)
        if not printed.closed:
            printed.flush()
        with _writer(replies) as channel:
            channel.writelines((END_OF_OUTPUT, reply))
        os.close(replies)  # The host need not wait while the process is torn down.
        os._exit(0)
    finally:
        os._exit(1)


def rehearse(settings: Settings) -> None:
    """Run a fixed request, so that first-use work and page copying are done before a caller waits."""
    _reply_to(lambda: _REHEARSAL, settings)


def _reply_to(read_request: Callable[[], bytes], settings: Settings) -> bytes:
    source = ""
    # Room to describe a MemoryError. Its pages are never touched, so it costs only address space.
    reserve = mmap.mmap(-1, RESERVE_BYTES, access=mmap.ACCESS_COPY)
    try:
        with reserve:
            source, variables, call = decode(read_request())
            return encode((None, execute(source, variables, call, settings)))
    except BaseException as error:
        return encode((describe(error, source, settings), None))


def _writer(descriptor: int) -> io.BufferedWriter:
    return io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False))


def _seed_generators() -> None:
    """Make runs repeatable. Left alone, numpy would repeat across forks and `random` would not."""
    random.seed(0)
    numpy_random: Any = sys.modules.get("numpy.random")
    if numpy_random is not None:
        numpy_random.seed(0)
