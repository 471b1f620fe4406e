"""The three things that a sandbox process can be started to do."""

import contextlib
import faulthandler
import os
import sys
from typing import Any

from ..wire import LANDLOCK, MEMORY, PROCESS, SECCOMP, Settings
from .confine import Confinement, die_with_parent, limit_is_enforced

_WATCHDOG_GRACE_SECONDS = 2


def start(role: str, fields: list[Any]) -> None:
    settings = Settings._make(tuple(field) if isinstance(field, list) else field for field in fields)
    {"probe": _probe, "serve": _serve, "run_once": _run_once}[role](settings)


def _probe(settings: Settings) -> None:
    """Print the name of each layer that can be applied."""
    print(PROCESS, flush=True)
    for layer in (MEMORY, LANDLOCK, SECCOMP):
        with contextlib.suppress(ImportError, OSError, ValueError):
            Confinement(settings._replace(layers=(layer,))).apply()
            if layer != MEMORY or limit_is_enforced(settings.memory_mb):
                print(layer, flush=True)


def _serve(settings: Settings) -> None:
    from .preload import preload
    from .server import Server

    control = os.dup(0)
    preload(settings, reused=True)
    server = Server(control, settings)
    _silence_standard_streams()
    server.serve()


def _run_once(settings: Settings) -> None:
    from .preload import preload
    from .worker import answer_one_request

    die_with_parent()
    requests, replies = os.dup(0), os.dup(1)
    preload(settings, reused=False)
    # This watchdog needs no GIL and exists on every platform. It ends a child whose host was killed.
    faulthandler.dump_traceback_later(settings.timeout + _WATCHDOG_GRACE_SECONDS, exit=True)
    confinement = Confinement(settings)
    _silence_standard_streams()
    confinement.apply()
    answer_one_request(requests, replies, settings)


def _silence_standard_streams() -> None:
    sys.stderr.flush()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    os.close(null)
