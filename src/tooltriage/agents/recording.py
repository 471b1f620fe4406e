"""Shadow mode beside a running agent: the work happens after its reply, on threads of its own."""

import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from tooltriage.agents.gate import Gate
from tooltriage.agents.messages import AgentTurn
from tooltriage.agents.shadow import ShadowLog
from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.question import Question
from tooltriage.core.turn import NOTHING_PUBLIC, Turn

_THREADS = 4
_MOST_WAITING = 10_000
_log = logging.getLogger("tooltriage")
_backgrounds: WeakSet["Background"] = WeakSet()


def _finish_work() -> None:
    for background in list(_backgrounds):
        background.flush()


# `atexit` is too late: by then executors take no work, so not even a host name can be looked up.
threading._register_atexit(_finish_work)  # type: ignore[attr-defined]


class Background:
    """Work that must neither delay nor break a reply. It outlives the caller's event loop."""

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="tooltriage")
        self._lock = threading.Lock()
        self._waiting: set[Future[None]] = set()
        self._warn = lru_cache(_log.warning)
        _backgrounds.add(self)

    def start(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                self._warn("%s is too far behind, and leaves out turns.", self._purpose)
                return
            try:
                future = self._pool.submit(self._run, work)
            except RuntimeError:  # The interpreter is shutting down.
                return
            self._waiting.add(future)
        future.add_done_callback(self._forget)

    def flush(self) -> None:
        with self._lock:
            waiting = list(self._waiting)
        wait(waiting)

    def _run(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        try:
            run_sync(work())
        except Exception as error:
            _log.warning("%s failed for one turn: %s", self._purpose, one_line(error))

    def _forget(self, future: Future[None]) -> None:
        with self._lock:
            self._waiting.discard(future)


class Recorder:
    def __init__(self, gate: Gate, log: ShadowLog | str | Path) -> None:
        if not isinstance(log, ShadowLog | str | Path):
            raise InputError(f"shadow takes the path of a log file, or a ShadowLog, not {log!r}.")
        self.log = log if isinstance(log, ShadowLog) else ShadowLog(log)
        self.log.check(gate.setup)
        self._gate = gate
        self._background = Background("Shadow mode")
        self._warn = lru_cache(maxsize=8)(_log.warning)

    def observe(self, turn: Turn, done: AgentTurn) -> None:
        """Log a turn that the agent has finished. It returns at once, and never raises.

        A turn that could not be read is logged too, or the share that can be saved would look larger.
        """
        question = turn.question or Question("")
        group = self.log.conversation(question, done.answer)
        readable = turn if done.answer.strip() else replace(turn, question=None)
        self._background.start(lambda: self._record(question, readable, done, group))

    def flush(self) -> None:
        """Wait until every observed turn is in the log."""
        self._background.flush()

    async def _record(self, question: Question, turn: Turn, done: AgentTurn, group: str) -> None:
        if why := self.log.why_stopped:
            self._warn("Shadow mode logs no more turns: %s.", why)
            return
        setup = self.log.check(self._gate.setup, turn)
        decision = await self._gate.decide(turn, shadow=setup)
        if decision.failed:
            _log.warning("Shadow mode left out a turn: %s", decision.why)
        elif decision.why == NOTHING_PUBLIC:
            self._warn("Shadow mode finds nothing to skip: %s.", decision.why)
        await self.log.record(question, decision, done, self._gate.rules.judge, setup=setup, group=group)
