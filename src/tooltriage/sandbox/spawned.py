"""The portable path: a new interpreter for each call. It uses only what Windows has too."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import cast

from .launch import START_SECONDS, launch, start_failure
from .reply import Reply
from .result import SandboxResult
from .wire import READY, Settings


class SpawnRunner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._running: set[subprocess.Popen[bytes]] = set()

    def run(self, request: bytes) -> SandboxResult:
        process = launch("run_once", self._settings)
        self._running.add(process)
        try:
            _wait_until_ready(process)
            reply = Reply()
            if not _finishes(lambda: _exchange(process, request, reply), self._settings.timeout):
                return reply.timed_out(self._settings.timeout)
            return reply.result(lambda: _stop(process))
        finally:
            self._running.discard(process)
            _stop(process)

    def close(self) -> None:
        for process in self._running.copy():
            _stop(process)


def _wait_until_ready(process: subprocess.Popen[bytes]) -> None:
    assert process.stdout and process.stderr
    greeting, stdout = bytearray(), process.stdout
    if not _finishes(lambda: greeting.extend(stdout.read(1)), START_SECONDS) or greeting != READY:
        raise start_failure(process)
    process.stderr.close()


def _exchange(process: subprocess.Popen[bytes], request: bytes, reply: Reply) -> None:
    assert process.stdin
    with contextlib.suppress(OSError), process.stdin as stdin:
        stdin.write(request)
    with cast(io.BufferedReader, process.stdout) as stdout:
        reply.read_from(stdout.read1)


def _finishes(work: Callable[[], None], seconds: float) -> bool:
    """Pipes have no timeouts on Windows, so a thread does the blocking. It ends when the child does."""
    thread = threading.Thread(target=work, name="tooltriage-sandbox", daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()


def _stop(process: subprocess.Popen[bytes]) -> int:
    if sys.platform != "win32" and process.returncode is None:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    return process.wait()
