"""Shadow mode beside a running agent: the work happens after its reply, on threads of its own."""

import logging
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from tooltriage.agents.gate import Gate, Verdict
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.turn import AgentTurn
from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.question import Question
from tooltriage.tools.record import Tool

_THREADS = 4
_MOST_WAITING = 10_000
_UNREAD = Verdict(why="its input or its reply could not be read as text", forced=True)
_log = logging.getLogger("tooltriage")


class Background:
    """Work that must neither delay nor break a reply. It outlives the caller's event loop."""

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="tooltriage")
        self._lock = threading.Lock()
        self._waiting: set[Future[None]] = set()

    def start(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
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
        self._spent = False

    def observe(
        self, question: Question | None, turn: AgentTurn, tools: Sequence[Tool] = (), group: str | None = None
    ) -> None:
        """Log a turn that the agent has finished. It returns at once, and never raises.

        A turn that could not be read is logged too, or the share that can be saved would look larger.
        """
        readable = question is not None and bool(turn.answer.strip())
        asked = question or Question("")
        group = group or self.log.conversation(asked, turn.answer)
        self._background.start(lambda: self._record(asked, turn, tools, group, readable))

    def flush(self) -> None:
        """Wait until every observed turn is in the log."""
        self._background.flush()

    async def _record(
        self, question: Question, turn: AgentTurn, tools: Sequence[Tool], group: str, readable: bool
    ) -> None:
        if why := self.log.why_stopped:
            if not self._spent:
                self._spent = True
                _log.warning("Shadow mode logs no more turns: %s.", why)
            return
        setup = self.log.check(self._gate.setup)
        verdict = await self._gate.consider(question, tools, shadow=True) if readable else _UNREAD
        if verdict.failed:
            _log.warning("Shadow mode left out a turn: %s", verdict.why)
        await self.log.record(question, verdict, turn, setup=setup, group=group)
