"""A disk cache in front of any model."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from tooltriage.core.files import cache_dir, digest
from tooltriage.core.snapshots import same_model
from tooltriage.core.store import DiskStore
from tooltriage.models.protocol import Abilities, Model, Reply, Request

_REPLY = TypeAdapter(Reply)
_FORMAT = 1
"""Raise it when a backend's replies change."""


class CachedModel:
    """Replays a reply that it has seen, with its original token counts, marked as cached.

    The key holds the whole request, sample indexes included, so cached samples do not all agree.
    """

    def __init__(self, model: Model, folder: str | Path | None = None) -> None:
        self.model = model
        self.server: str | None = getattr(model, "server", None)
        self._identity = getattr(model, "cache_identity", model.name)
        if account := getattr(model, "account", None):
            self._identity = [self._identity, account]
        self._store = DiskStore(Path(folder) if folder else cache_dir("replies"), "reply cache")
        self._replayed_without_logprobs = False
        self._answering: set[str | None] = set()

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def abilities(self) -> Abilities:
        abilities = self.model.abilities
        return replace(abilities, logprobs=False) if self._replayed_without_logprobs else abilities

    async def generate(self, request: Request) -> Reply:
        key = digest([_FORMAT, self._identity, asdict(request)])
        if (reply := self._read(key)) and self._is_current(reply):
            return self._replay(request, reply)
        reply = await self.model.generate(request)
        self._replayed_without_logprobs = False
        self._answering.add(reply.model)
        with suppress(ValueError):  # If JSON cannot hold this reply, it stays uncached.
            self._store.set(key, _REPLY.dump_json(reply))
        return reply

    def _is_current(self, reply: Reply) -> bool:
        """llama.cpp answers to any name, and an alias can move. Only a live reply shows what is there."""
        if self._answering:
            return reply.model in self._answering
        return not reply.model or same_model(reply.model, self.name.partition(":")[2])

    def _replay(self, request: Request, reply: Reply) -> Reply:
        """What the backend would have learnt from the reply, and charged for it at today's prices."""
        if request.logprobs and any(each.text for each in reply.completions):
            self._replayed_without_logprobs = not any(each.tokens for each in reply.completions)
        usage = replace(reply.usage, cached_calls=reply.usage.model_calls)
        if price := getattr(self.model, "price", None):
            usage = replace(usage, cost=price(usage, reply.model))
        return replace(reply, usage=usage)

    def _read(self, key: str) -> Reply | None:
        stored = self._store.get(key)
        try:
            return None if stored is None else _REPLY.validate_json(stored)
        except ValueError:
            return None  # A damaged entry is a miss, and is then overwritten.
