"""Running one call: approval, the cache, the timeout and retries."""

import asyncio
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import pydantic
import pydantic_core

from tooltriage.core import concurrency
from tooltriage.core.errors import LimitError, OutageError, ToolOutageError, TooltriageError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.store import DiskStore
from tooltriage.models.context import Context
from tooltriage.tools.calls import Call

Approve = Callable[[Call], Any]
"""Sync or async. Only True lets the call run."""

_FORMAT = 1
_FIRST_WAIT = 0.25
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)[^/\s@]+(?=@)|(?<=\?)\w+=[^\s'\"]+")


@dataclass(frozen=True)
class Ran:
    call: Call
    status: Literal["ok", "failed", "down", "not run"]
    value: Any = None
    """Plain JSON data."""
    problem: str = ""
    """A whole clause that names the tool."""
    cached: bool = False

    @property
    def ok(self) -> bool:
        return self.status == "ok"


@dataclass(frozen=True)
class Runner:
    approve: Approve | None
    timeout: float
    retries: int

    async def run(self, call: Call, context: Context) -> Ran:
        """A failure is a result, except that an outage ends a run that is scored."""
        try:
            return await (self._act if call.tool.kind == "acts" else self._read)(call, context)
        except LimitError as error:
            unknown = ", so check whether it acted" * (call.tool.kind == "acts")
            return Ran(
                call, "not run", problem=f"{call.tool.name} was stopped{unknown}. {str(error).rstrip('.')}"
            )

    async def _act(self, call: Call, context: Context) -> Ran:
        name = call.tool.name
        if not context.may_act:
            return Ran(call, "not run", problem=f"{name} acts, so it does not run while answers are scored")
        if self.approve is None or await concurrency.call(self.approve, call) is not True:
            return Ran(call, "not run", problem=f"{name} needs approval, which was not given")
        ran = await self._attempt(call, context)
        if ran.status == "down":
            return Ran(call, "down", problem=f"{ran.problem}. It may have acted, so it was not tried again")
        return ran

    async def _read(self, call: Call, context: Context) -> Ran:
        tool = call.tool
        origin = [getattr(tool.function, name, "") for name in ("__module__", "__qualname__")]
        key = digest([_FORMAT, origin, tool.name, tool.description, tool.cache_seconds, call.arguments])
        if tool.cache_seconds and (stored := self._stored(key)):
            async with context.tool_call("tool"):  # It counts, so that costs do not depend on the cache.
                return Ran(call, "ok", stored[0], cached=True)
        ran = await self._attempt(call, context)
        for retry in range(self.retries):
            if ran.status != "down":
                break
            await asyncio.sleep(_FIRST_WAIT * 2**retry)
            ran = await self._attempt(call, context)
        if ran.status == "down" and not context.survives_outages:
            raise ToolOutageError(f"{ran.problem}.")
        if ran.ok and tool.cache_seconds:
            self._store.set(key, json.dumps([ran.value]).encode(), seconds=tool.cache_seconds)
        return ran

    async def _attempt(self, call: Call, context: Context) -> Ran:
        name = call.tool.name
        async with context.tool_call("tool", call.tool.price):
            try:
                async with asyncio.timeout(self.timeout):
                    return Ran(call, "ok", await _value(call))
            except TimeoutError:
                return Ran(call, "down", problem=f"{name} did not answer in time")
            except (OutageError, ConnectionError) as error:
                return Ran(call, "down", problem=f"{name} is unavailable: {_describe(error)}")
            except (Exception, SystemExit) as error:  # This is the user's code.
                return Ran(call, "failed", problem=f"{name} failed: {_describe(error)}")

    @cached_property
    def _store(self) -> DiskStore:
        return DiskStore(cache_dir("tool-results"), "cache of tool results")

    def _stored(self, key: str) -> list[Any]:
        """The result in a list, since None is a result too. A damaged entry is a miss."""
        try:
            stored = json.loads(self._store.get(key) or "[]")
        except ValueError:
            return []
        return stored if isinstance(stored, list) else []


async def _value(call: Call) -> Any:
    # A copy, so that the function cannot change what was approved and traced.
    value = await concurrency.call(partial(call.tool, **json.loads(json.dumps(call.arguments))))
    return await concurrency.call(_as_json, value)  # A generator does its work only now.


def _as_json(value: Any) -> Any:
    try:
        text = pydantic_core.to_json(value, fallback=_plain, inf_nan_mode="strings")
    except pydantic_core.PydanticSerializationError:
        return str(value).encode(errors="replace").decode()
    return json.loads(text)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _describe(error: BaseException) -> str:
    """Errors that nobody wrote for showing often quote a URL or a header, key and all."""
    if isinstance(error, pydantic.ValidationError):
        text = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    elif isinstance(error, TooltriageError):
        text = str(error)
    else:
        text = _SECRET_IN_URL.sub("***", f"{type(error).__name__}: {error}".removesuffix(": "))
    for name, secret in os.environ.items():
        if _SECRET_NAME.search(name) and len(secret) >= 8:
            text = text.replace(secret, "***")
    return one_line(text).rstrip(".")
