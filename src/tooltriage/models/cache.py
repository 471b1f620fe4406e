"""A disk cache in front of any model."""

import sqlite3
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import diskcache
from pydantic import TypeAdapter

from tooltriage.core.errors import one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.models.protocol import Abilities, Model, Reply, Request

_REPLY = TypeAdapter(Reply)
_FORMAT = 1
"""Raise it when a backend's replies change."""
_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout)


class CachedModel:
    """Replays a reply that it has seen, with its original token counts, marked as cached.

    The key holds the whole request, sample indexes included, so cached samples do not all agree.
    """

    def __init__(self, model: Model, folder: str | Path | None = None) -> None:
        self.model = model
        self._identity = getattr(model, "cache_identity", model.name)
        self._folder = Path(folder) if folder else cache_dir("replies")
        self._store: diskcache.Cache | None = None
        self._replayed_without_logprobs = False
        try:
            self._store = diskcache.Cache(self._folder, disk=_NoPickleDisk)
        except _FAULTS as error:
            self._give_up(error)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def abilities(self) -> Abilities:
        abilities = self.model.abilities
        return replace(abilities, logprobs=False) if self._replayed_without_logprobs else abilities

    async def generate(self, request: Request) -> Reply:
        key = digest([_FORMAT, self._identity, asdict(request)])
        if reply := self._read(key):
            return self._replay(request, reply)
        reply = await self.model.generate(request)
        self._replayed_without_logprobs = False
        self._write(key, reply)
        return reply

    def _replay(self, request: Request, reply: Reply) -> Reply:
        """What the backend would have learnt from the reply, and charged for it at today's prices."""
        if request.logprobs and any(each.text for each in reply.completions):
            self._replayed_without_logprobs = not any(each.tokens for each in reply.completions)
        usage = replace(reply.usage, cached_calls=reply.usage.model_calls)
        if price := getattr(self.model, "price", None):
            usage = replace(usage, cost=price(usage.prompt_tokens, usage.completion_tokens))
        return replace(reply, usage=usage)

    def _read(self, key: str) -> Reply | None:
        try:
            stored = None if self._store is None else self._store.get(key)
            return None if stored is None else _REPLY.validate_json(stored)
        except ValueError:
            return None  # A damaged entry is a miss, and is then overwritten.
        except _FAULTS as error:
            self._give_up(error)
            return None

    def _write(self, key: str, reply: Reply) -> None:
        try:
            if self._store is not None:
                self._store.set(key, _REPLY.dump_json(reply))
        except ValueError:
            pass  # JSON cannot hold this reply, so it stays uncached.
        except _FAULTS as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._store = None
        warnings.warn(f"Going on without the reply cache in {self._folder}: {one_line(error)}", stacklevel=2)


class _NoPickleDisk(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles any row marked as a pickle, which would let a cache folder run code."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)
