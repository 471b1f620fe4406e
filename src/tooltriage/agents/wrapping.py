"""`router.wrap`: a callable like the agent, which answers without it where the gate allows."""

import asyncio
import functools
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast

from tooltriage.agents import replies
from tooltriage.agents.audit import Audit
from tooltriage.agents.callee import Asked, Callee
from tooltriage.agents.gate import Gate
from tooltriage.agents.messages import read_turn
from tooltriage.agents.recording import Background, Recorder
from tooltriage.core.concurrency import call, run_sync
from tooltriage.core.errors import TooltriageError, one_line
from tooltriage.core.question import Question
from tooltriage.core.result import Decision
from tooltriage.core.turn import AGENT, Offer, Scope, Turn
from tooltriage.core.usage import Usage

_log = logging.getLogger("tooltriage")


@dataclass(frozen=True, kw_only=True)
class SkippedTurn:
    """A turn that the agent never saw."""

    question: str
    answer: str
    route: str
    confidence: float | None
    usage: Usage
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    """With `args`, what the agent would have been called with."""


class Wrapped(Protocol):
    certified: bool
    audit: Audit | None
    flush: Callable[[], Any]
    """Waits for shadow logging and audits. For an async agent, await it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(frozen=True)
class _Call:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    asked: Asked


@dataclass(kw_only=True)
class Wrapper:
    gate: Gate
    callee: Callee
    instructions: str
    scope: Scope
    tools: Sequence[Offer]
    returns: Callable[[str], Any] | None
    read: Callable[[Any], str] | None
    on_skip: Callable[[SkippedTurn], Any] | None
    recorder: Recorder | None
    audit: Audit | None

    def __post_init__(self) -> None:
        function = self.callee.function
        own = replies.declared_by(function)
        self._declared = replies.from_converter(self.returns) if self.returns else own
        # `returns` does not say whether a plain function's reply is awaited. Its first call does.
        self._gives_values = own is not None
        self._seen: dict[type, replies.Builder | None] = {}
        self._streams = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        self._gives_coroutines = False
        self._audits = Background("The audit")
        self._tasks: set[asyncio.Future[None]] = set()
        self._warn = functools.lru_cache(maxsize=32)(_log.warning)

    def as_function(self) -> Wrapped:
        def run(*args: Any, **kwargs: Any) -> Any:
            turn = self._read(args, kwargs)
            return self._run_async(turn) if self._gives_coroutines else self._run(turn)

        async def run_async(*args: Any, **kwargs: Any) -> Any:
            return await self._run_async(self._read(args, kwargs))

        function = functools.wraps(self.callee.agent, updated=())(run_async if self.callee.is_async else run)
        self._wrapped = wrapped = cast(Wrapped, function)
        wrapped.certified, wrapped.audit = self.gate.certified, self.audit
        wrapped.flush = self._flush_async if self.callee.is_async else self._flush
        return wrapped

    def _run(self, turn: _Call) -> Any:
        if self._gives_values and self._may_skip(turn) and (found := run_sync(self._skip(turn))):
            skipped, reply = found
            if self.on_skip and inspect.iscoroutine(hooked := self.on_skip(skipped)):
                run_sync(hooked)
            if self.audit and self.audit.wants(True):
                self._audits.start(functools.partial(self._check, _copied(turn), skipped.answer))
            return reply
        started = time.monotonic()
        # On the caller's own thread and outside any event loop of ours, as it would run unwrapped.
        returned = self.callee.agent(*turn.args, **turn.kwargs)
        self._gives_values = not inspect.isawaitable(returned)
        if inspect.iscoroutine(returned):
            self._gives_coroutines = True
            return self._finish(turn, returned, started)
        return self._learn(turn, returned, started)

    async def _run_async(self, turn: _Call) -> Any:
        if self._may_skip(turn) and (found := await self._skip(turn)):
            skipped, reply = found
            if self.on_skip and inspect.isawaitable(hooked := self.on_skip(skipped)):
                await hooked
            if self.audit and self.audit.wants(True):
                # On this loop, since the agent's clients may be bound to it.
                task = asyncio.ensure_future(self._check(_copied(turn), skipped.answer))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            return reply
        started = time.monotonic()
        return await self._finish(turn, self.callee.agent(*turn.args, **turn.kwargs), started)

    async def _finish(self, turn: _Call, running: Awaitable[Any], started: float) -> Any:
        return self._learn(turn, await running, started)

    def _read(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
        try:
            asked = Asked() if self._streams else self.callee.read(args, kwargs, self.instructions)
        except Exception:  # Whatever is wrong with the call is for the agent to say.
            asked = Asked()
        if asked.has_unread_instructions:
            self._warn("No turn is skipped while the agent's instructions are not text. Give instructions=.")
        return _Call(args, kwargs, asked)

    def _builder(self, asked: Asked) -> replies.Builder | None:
        return self._declared or self._seen.get(type(asked.given))

    def _turn(self, asked: Asked) -> Turn:
        declared = {each.name for each in self.tools}
        tools = (*self.tools, *(self.scope.offer(name) for name in asked.tool_names if name not in declared))
        return Turn(asked.question, tools or (self.scope.offer(AGENT),))

    def _may_skip(self, turn: _Call) -> bool:
        is_live = self.recorder is None and not self._has_drifted
        return bool(is_live and turn.asked.question and self._builder(turn.asked))

    @property
    def _has_drifted(self) -> bool:
        return self.audit is not None and self.audit.drifted

    async def _skip(self, turn: _Call) -> tuple[SkippedTurn, Any] | None:
        question, build = cast(Question, turn.asked.question), self._builder(turn.asked)
        decision = await self.gate.decide(self._turn(turn.asked))
        self._wrapped.certified = self.gate.certified and not self._has_drifted
        if decision.failed:
            self._warn(f"A turn went to the agent because {decision.why}")
        if not decision.skip or decision.answer is None or build is None or self._has_drifted:
            return None
        try:
            return _skipped(turn, question, decision), build(decision.answer, turn.asked)
        except Exception as error:
            self._warn(f"A turn went to the agent because its reply could not be built: {one_line(error)}")
            return None

    def _learn(self, turn: _Call, returned: Any, started: float) -> Any:
        """Note the type of the agent's reply, and log it in shadow mode. The reply comes back untouched."""
        asked = turn.asked
        try:
            if self.audit:
                self.audit.wants(False)
            if asked.question and not self._declared:
                self._seen[type(asked.given)] = replies.from_example(returned, asked)
                if self._builder(asked) is None:
                    kind = type(returned).__name__
                    self._warn(f"No turn is skipped while the agent's {kind} cannot be built. Give returns=.")
            if self.recorder:
                done = read_turn(returned, time.monotonic() - started)
                done = replace(done, answer=self.read(returned)) if self.read else done
                if not done.answer.strip():
                    self._warn(f"Shadow mode counts a turn as one for the agent: {_no_text(returned)}")
                self.recorder.observe(self._turn(asked), done)
        except Exception as error:
            self._warn(f"The agent's reply could not be read: {one_line(error)}")
        return returned

    async def _check(self, turn: _Call, answer: str) -> None:
        try:
            returned = await call(functools.partial(self.callee.agent, *turn.args, **turn.kwargs))
            theirs = (self.read(returned) if self.read else read_turn(returned).answer).strip()
        except Exception as error:
            self._warn(f"An audit was left out because the agent failed: {one_line(error)}")
            return
        if not theirs:
            self._warn(f"An audit was left out: {_no_text(returned)}")
        elif self.audit and turn.asked.question:
            try:
                self.audit.record(await self.gate.rules.judge.compare(turn.asked.question, answer, theirs))
            except TooltriageError as error:
                self._warn(f"An audit was left out because the judge could not be asked: {error}")
            finally:
                self._wrapped.certified &= not self.audit.drifted

    def _flush(self) -> None:
        self._audits.flush()
        if self.recorder:
            self.recorder.flush()

    async def _flush_async(self) -> None:
        await asyncio.gather(*self._tasks)
        await call(self._flush)


def _no_text(returned: Any) -> str:
    return f"no text was found in the agent's {type(returned).__name__}. If it has some, give read=."


def _skipped(turn: _Call, question: Question, decision: Decision) -> SkippedTurn:
    return SkippedTurn(
        question=question.text,
        answer=decision.answer or "",
        route=decision.route,
        confidence=decision.confidence,
        usage=decision.usage,
        args=turn.args,
        kwargs=turn.kwargs,
    )


def _copied(turn: _Call) -> _Call:
    """The caller goes on adding to its lists while an audit waits."""

    def copy(value: Any) -> Any:
        if type(value) is dict:
            return {name: copy(each) for name, each in value.items()}
        return list(value) if type(value) is list else value

    return replace(turn, args=tuple(map(copy, turn.args)), kwargs=copy(turn.kwargs))
