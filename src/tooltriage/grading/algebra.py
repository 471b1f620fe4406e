"""Whether two expressions are equal, asked of math-verify in a process that may be lost."""

import atexit
import contextlib
import functools
import importlib.util
import json
import os
import subprocess
import sys
import threading
import warnings
from pathlib import Path

from tooltriage.core.errors import MissingExtraError, TooltriageError
from tooltriage.grading.formulas import as_latex

_SECONDS = 5.0
_MAX_CHARACTERS = 500

_lock = threading.Lock()
_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # By owner, so that a fork starts its own.


def same_expression(answer: str, gold: str) -> bool:
    """False also for an expression that is too long, or takes too long to compare."""
    if "".join(answer.split()) == "".join(gold.split()):
        return bool(gold.strip())
    if max(len(answer), len(gold)) > _MAX_CHARACTERS:
        return False
    if not is_installed():
        warnings.warn(
            f"Formulas were compared as text. {MissingExtraError('Comparing their values', 'math')}",
            stacklevel=1,
        )
        return False
    return _ask(as_latex(answer), as_latex(gold))


def is_installed() -> bool:
    return importlib.util.find_spec("math_verify") is not None


@functools.lru_cache(maxsize=1024)
def _ask(answer: str, gold: str) -> bool:
    with _lock:
        reply = b""
        try:
            worker = _workers.get(os.getpid()) or _start()
            assert worker.stdin and worker.stdout
            with contextlib.suppress(BrokenPipeError):
                worker.stdin.write(json.dumps([answer, gold, _SECONDS]).encode() + b"\n")
                reply = worker.stdout.readline()
        finally:
            if not reply:  # Also after Ctrl-C, or the next question would get this one's reply.
                _stop()
        return reply.strip() == b"true"


def _start() -> "subprocess.Popen[bytes]":
    # -P keeps this folder off the path, where one of our files could hide one of Python's.
    command = [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))]
    worker = _workers[os.getpid()] = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # If Ctrl-C reached it, its silence would be recorded as a wrong answer.
    )
    if not (worker.stdout and worker.stdout.readline()):
        raise TooltriageError('math-verify did not start. To see why, run: python -c "import math_verify"')
    return worker


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with worker:
            worker.kill()
