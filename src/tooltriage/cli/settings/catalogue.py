"""The settings that exist. They are read off the commands' flags, so a new flag is a new setting."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import typer

from tooltriage.cli.cluster_options import ClusterOptions
from tooltriage.cli.options import RouterOptions
from tooltriage.core.errors import InputError

# These give consent, or choose the file. That must not come from a folder that one merely entered.
_ONLY_AS_FLAGS = ("approve", "side_effect_free", "config")
_KINDS: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number"}


class Catalogue:
    """A command of None stands for the settings that commands share. Others are named like toolbox-make."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.commands: dict[str | None, dict[str, Any]] = dict(_commands(context.find_root().command))
        shared = {field.name for field in (*fields(RouterOptions), *fields(ClusterOptions))}
        self.commands[None] = {key: flag for key, flag in self.commands["eval"].items() if key in shared}

    def checked(self, command: str | None, key: str, value: object, where: str, *, text: bool = False) -> Any:
        """The value as its flag would take it. Unless it is `text`, it must have the flag's type already."""
        if (flag := self.commands[command].get(key)) is None:
            owners = " or ".join(f"[{name}]" for name, own in self.commands.items() if name and key in own)
            advice = f" Put it under {owners}." if owners else did_you_mean(key, self.commands[command])
            raise InputError(f"{where} is not a setting.{advice}")
        if key in _ONLY_AS_FLAGS:
            raise InputError(f"{where} is not allowed: give --{key.replace('_', '-')} on the command line.")
        items = value if flag.multiple and isinstance(value, list) else [value]
        if any("\0" in str(item) for item in items):
            raise InputError(f"{where} holds a NUL character.")
        try:
            parsed = flag.process_value(self._context, [*map(str, items)] if flag.multiple else str(value))
        except typer.BadParameter as error:
            raise InputError(f"{where} is not valid: {error.message.rstrip('.')}.") from error
        kind = type(parsed) if type(parsed) in _KINDS else str
        if not text and any(type(item) is not kind and (type(item), kind) != (int, float) for item in items):
            wanted = "a text or a list of texts" if flag.multiple else _KINDS.get(kind, "a text in quotes")
            raise InputError(f"{where} must be {wanted}.")
        return self._unset(items, where) if key == "unset" else list(parsed) if flag.multiple else parsed

    def _unset(self, items: Iterable[Any], where: str) -> list[str]:
        keys = [part.strip().replace("-", "_") for item in items for part in item.split(",")]
        known = {key for flags in self.commands.values() for key in flags}
        for key in set(keys) - known:
            raise InputError(f"{where} names {key!r}, which is not a setting.{did_you_mean(key, known)}")
        return keys


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _commands(group: Any, prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its flags, by their own names, which may not be their parameters'."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name}-")
        else:
            flags = (each for each in command.params if each.param_type_name == "option")
            yield prefix + name, {max(f.opts, key=len).lstrip("-").replace("-", "_"): f for f in flags}
