"""The public face of the sandbox."""

import functools
import os
import warnings
import weakref
from collections.abc import Mapping
from typing import Any, Self

from .allowlist import LIBRARIES, imported_libraries
from .encode import encode
from .forked import ForkRunner
from .launch import detect_layers
from .result import SandboxError, SandboxResult, SandboxWarning
from .spawned import SpawnRunner
from .wire import ALL_LAYERS, MEGABYTE, SECCOMP, Settings

_MAX_TIMEOUT = 7 * 24 * 3600
_LEAST_INPUT_MB = 64

_Runner = ForkRunner | SpawnRunner
_Runners = dict[tuple[int, tuple[str, ...]], _Runner]  # By owning process and preloaded libraries.


class Sandbox:
    """Runs untrusted Python, each call in a new process. Safe to share between threads.

    Nothing starts until the first call. Processes end on `close`, on garbage collection, or with the host.

    Args:
        timeout: Seconds of wall time for each call, not counting the loading of libraries.
        memory_mb: Memory for each call, on top of the interpreter and its libraries.
        require_confinement: Raise SandboxError, instead of warning, where a layer is missing.
        allow_file_libraries: Allow numpy, pandas and sympy even where a layer is missing, although code may
            then reach your files and the network through them.
    """

    def __init__(
        self,
        timeout: float = 5,
        memory_mb: int = 512,
        *,
        require_confinement: bool = False,
        allow_file_libraries: bool = False,
    ) -> None:
        if not 0 < timeout <= _MAX_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {_MAX_TIMEOUT} seconds, not {timeout}")
        if not 1 <= memory_mb < 2**40:
            raise ValueError(f"memory_mb must be a positive number of megabytes, not {memory_mb}")
        self._timeout = timeout
        self._memory_mb = int(memory_mb)
        self._require_confinement = require_confinement
        self._allow_file_libraries = allow_file_libraries
        self._warned = False
        self._runners: _Runners = {}
        weakref.finalize(self, _close_runners, self._runners)

    @property
    def layers(self) -> dict[str, bool]:
        """Each layer of protection, and whether it is active here. The first look starts a short process."""
        return {layer: layer in self._active_layers for layer in ALL_LAYERS}

    @property
    def fully_confined(self) -> bool:
        return all(self.layers.values())

    def run(self, source: str, variables: Mapping[str, Any] | None = None) -> SandboxResult:
        """Run a script with `variables` as globals. The value is that of its final expression, if any."""
        return self._execute(source, dict(variables or {}), None)

    def call(self, source: str, name: str, /, *args: Any, **kwargs: Any) -> SandboxResult:
        """Load `source` as a module, so that its `__main__` block is skipped, and call one function."""
        return self._execute(source, {}, (name, args, kwargs))

    def close(self) -> None:
        """End every process, including calls under way. A later call starts afresh."""
        _close_runners(self._runners)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @functools.cached_property
    def _active_layers(self) -> tuple[str, ...]:
        return detect_layers()

    def _execute(self, source: str, variables: dict[str, Any], call: object) -> SandboxResult:
        self._check_confinement()
        request = encode((source, variables, call))
        limit = max(_LEAST_INPUT_MB, self._memory_mb // 8)  # Data takes several times its size once loaded.
        if len(request) > limit * MEGABYTE:
            return SandboxResult(
                ok=False, error=f"InputLimitError: the code and its data are over {limit} MB"
            )
        return self._runner(source).run(request)

    def _check_confinement(self) -> None:
        if self._warned or self.fully_confined:
            return
        missing = ", ".join(layer for layer, active in self.layers.items() if not active)
        problem = f"The sandbox cannot fully confine code on this machine (missing: {missing})."
        if self._require_confinement:
            raise SandboxError(problem)
        warnings.warn(f"{problem} It stops accidents, but not hostile code.", SandboxWarning, stacklevel=4)
        self._warned = True

    def _allowed_libraries(self) -> tuple[str, ...]:
        return LIBRARIES if self._allow_file_libraries or self.fully_confined else ()

    def _runner(self, source: str) -> _Runner:
        allowed = self._allowed_libraries()
        preload = tuple(sorted(imported_libraries(source).intersection(allowed)))
        key = (os.getpid(), preload)
        if runner := self._runners.get(key):
            return runner
        settings = Settings(self._timeout, self._memory_mb, self._active_layers, allowed, preload)
        # Without seccomp a child could tamper with a shared server, and through it with later calls.
        runner = ForkRunner(settings) if SECCOMP in settings.layers else SpawnRunner(settings)
        return self._runners.setdefault(key, runner)


def _close_runners(runners: _Runners) -> None:
    for (owner, _), runner in runners.copy().items():
        if owner == os.getpid():  # A fork of the host must leave the original's servers alone.
            runner.close()
