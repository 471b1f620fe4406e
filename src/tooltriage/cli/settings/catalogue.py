"""The settings that exist. They are read off the commands' flags, so a new flag is a new setting."""

import difflib
import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from tooltriage.cli.cluster_options import ClusterOptions
from tooltriage.cli.model_options import ModelOptions
from tooltriage.cli.options import RouterOptions
from tooltriage.core.errors import InputError

_ONLY_AS_FLAGS = ("approve", "side_effect_free", "config")
"""These give consent, or choose the file. That must not come from a folder that one merely entered."""
_TYPES: dict[object, tuple[str, tuple[type, ...]]] = {
    bool: ("true or false", (bool,)),
    int: ("a whole number", (int,)),
    float: ("a number", (int, float)),
    list: ("a text or a list of texts", (str,)),
}


@dataclass(frozen=True)
class Flag:
    parameter: Any
    kind: object


class Catalogue:
    """A command of None stands for the settings that commands share. Others are named like toolbox-make."""

    def __init__(self, context: Any) -> None:
        self._context = context
        found = dict(_commands(context.find_root().command))
        self.running = next(name for name, command in found.items() if command is context.command)
        self.commands: dict[str | None, dict[str, Flag]] = {
            name: _flags(command) for name, command in found.items()
        }
        shared = _names(RouterOptions) | _names(ClusterOptions)
        self.commands[None] = {
            key: flag for key, flag in self.commands["eval"].items() if flag.parameter.name in shared
        }

    def shares(self, command: str | None, key: str) -> bool:
        """A command hides the flags that it cannot use. The demo's questions suit only its own help."""
        if (flag := self.commands[command].get(key)) is None or flag.parameter.hidden:
            return False
        return command != "demo" or key in _names(ModelOptions)

    def checked(self, command: str | None, key: str, value: object, where: str, *, text: bool = False) -> Any:
        """The value as its flag would take it. With `text`, it is parsed as on the command line."""
        if (flag := self.commands[command].get(key)) is None:
            raise InputError(f"{where} is not a setting.{self._advice(command, key)}")
        if key in _ONLY_AS_FLAGS:
            raise InputError(f"{where} is not allowed: give --{key.replace('_', '-')} on the command line.")
        wanted, types = _TYPES.get(flag.kind, ("a text in quotes", (str,)))
        items = value if flag.kind is list and isinstance(value, list) else [value]
        if not text and any(type(item) not in types for item in items):
            raise InputError(f"{where} must be {wanted}.")
        if any(isinstance(item, str) and "\0" in item for item in items):
            raise InputError(f"{where} holds a NUL character.")
        if key == "unset":
            return self._unset(items, where)
        try:
            parsed = flag.parameter.process_value(self._context, items if flag.kind is list else value)
        except typer.BadParameter as error:
            raise InputError(f"{where} is not valid: {error.message.rstrip('.')}.") from error
        return list(parsed) if flag.kind is list else Path(parsed) if flag.kind is Path else parsed

    def _unset(self, items: Iterable[Any], where: str) -> list[str]:
        keys = [part.strip().replace("-", "_") for item in items for part in item.split(",")]
        known = {key for flags in self.commands.values() for key in flags}
        for key in keys:
            if key not in known:
                raise InputError(f"{where} names {key!r}, which is not a setting.{did_you_mean(key, known)}")
        return keys

    def _advice(self, command: str | None, key: str) -> str:
        if owners := [f"[{name}]" for name, flags in self.commands.items() if name and key in flags]:
            return f" Put it under {' or '.join(owners)}."
        return did_you_mean(key, self.commands[command].keys() - _ONLY_AS_FLAGS)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _names(options: Any) -> set[str]:
    return {field.name for field in fields(options)}


def _commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name}-")
        else:
            yield f"{prefix}{name}", command


def _flags(command: Any) -> dict[str, Flag]:
    """By the flag's own name, which may not be its parameter's."""
    declared = inspect.signature(command.callback).parameters
    return {
        max(each.opts, key=len).lstrip("-").replace("-", "_"): Flag(
            each, _kind(declared[each.name].annotation)
        )
        for each in command.params
        if each.param_type_name == "option"
    }


def _kind(annotation: Any) -> object:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _kind(next(part for part in get_args(annotation) if part is not NoneType))
    return get_origin(annotation) or annotation
