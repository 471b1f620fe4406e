"""The few Linux calls that Python does not wrap."""

import ctypes
import functools
import os
import sys
from typing import Any

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38

MACHINES = ("x86_64", "aarch64")


def machine() -> str:
    """Raise OSError unless we know this platform's system call numbers."""
    if sys.platform == "linux" and sys.maxsize > 2**32 and os.uname().machine in MACHINES:
        return os.uname().machine
    raise OSError("confinement needs 64-bit Linux on x86-64 or Arm")


def prctl(option: int, first: int, second: int = 0) -> None:
    _call(_libc().prctl, option, first, second, 0, 0)


def syscall(number: int, *arguments: int | bytes) -> int:
    return _call(_libc().syscall, number, *arguments)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: Any, *arguments: int | bytes) -> int:
    # Bare integers would be passed as 32 bits, leaving the upper half of the register undefined.
    result: int = function(*(ctypes.c_long(item) if isinstance(item, int) else item for item in arguments))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
