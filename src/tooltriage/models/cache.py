"""A disk cache in front of any model."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from tooltriage.core.files import cache_dir, digest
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
        self._store = DiskStore(Path(folder) if folder else cache_dir("replies"), "reply cache")
        self._replayed_without_logprobs = False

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
        with suppress(ValueError):  # If JSON cannot hold this reply, it stays uncached.
            self._store.set(key, _REPLY.dump_json(reply))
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
        stored = self._store.get(key)
        try:
            return None if stored is None else _REPLY.validate_json(stored)
        except ValueError:
            return None  # A damaged entry is a miss, and is then overwritten.
