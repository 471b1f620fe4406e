"""Layer two: what the operating system enforces on a child."""

import io
import math
import mmap
import resource
import signal
import time

from ..wire import LANDLOCK, MEGABYTE, MEMORY, SECCOMP, Settings
from . import kernel, landlock, seccomp

RESERVE_BYTES = 4 * MEGABYTE

_MAX_OPEN_FILES = 64
_CPU_GRACE_SECONDS = 2


class Confinement:
    """Prepared once and applied in each child. A layer that fails raises, so that no code runs without it."""

    def __init__(self, settings: Settings) -> None:
        self._limits = _resource_limits(settings)
        self._ruleset = landlock.build_ruleset() if LANDLOCK in settings.layers else None
        self._filter = seccomp.build_filter() if SECCOMP in settings.layers else None

    def apply(self) -> None:
        for kind, limit in self._limits.items():
            resource.setrlimit(kind, (limit, limit))
        if self._ruleset is not None or self._filter is not None:
            kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
            kernel.prctl(kernel.PR_SET_DUMPABLE, 0)  # A piped core handler ignores the core size limit.
        if self._ruleset is not None:
            landlock.restrict(self._ruleset)
        if self._filter is not None:
            seccomp.install(self._filter)


def die_with_parent() -> None:
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)


def limit_is_enforced(memory_mb: int) -> bool:
    """Some systems accept a memory limit and then ignore it."""
    try:
        mmap.mmap(-1, 4 * memory_mb * MEGABYTE).close()
    except OSError:
        return True
    return False


def _resource_limits(settings: Settings) -> dict[int, int]:
    limits = {
        # The host enforces the timeout. This one holds if the host is suspended.
        resource.RLIMIT_CPU: math.ceil(settings.timeout + time.process_time()) + _CPU_GRACE_SECONDS,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_NPROC: 0,
        resource.RLIMIT_NOFILE: _MAX_OPEN_FILES,
    }
    if MEMORY in settings.layers:
        limits[resource.RLIMIT_AS] = _mapped_bytes() + RESERVE_BYTES + settings.memory_mb * MEGABYTE
    for kind, wanted in limits.items():
        if (ceiling := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
            limits[kind] = min(wanted, ceiling)
    return limits


def _mapped_bytes() -> int:
    with io.FileIO("/proc/self/statm") as statm:
        return int(statm.read(64).split()[0]) * mmap.PAGESIZE
