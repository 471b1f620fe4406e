"""A mapping that forgets, so that clients cannot make the proxy grow."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps the values last put, up to a total size."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def put(self, key: Hashable, value: Value, size: int = 1) -> None:
        self.take(key)
        self._entries[key] = (value, size)
        self._room -= size
        while self._room < 0:
            self.take(next(iter(self._entries)))

    def get(self, key: Hashable) -> Value | None:
        return self._entries[key][0] if key in self._entries else None

    def take(self, key: Hashable) -> Value | None:
        if key not in self._entries:
            return None
        value, size = self._entries.pop(key)
        self._room += size
        return value

    def keep(self, key: Hashable, default: Value) -> Value:
        """The value under this key, or else the default, which is put there."""
        found = self.take(key)
        value = default if found is None else found
        self.put(key, value)
        return value
