"""Groups of flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import typer

Command = Callable[..., None]


def option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


def with_flags(
    command: Command, parameter: str, build: Callable[..., object], flags: Collection[inspect.Parameter]
) -> Command:
    """Show typer the flags in place of a command's parameter, which gets what `build` makes of them."""
    own = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        group = build(**{flag.name: arguments.pop(flag.name) for flag in flags})
        command(**{parameter: group}, **arguments)

    parameters = sorted([*own, *flags], key=lambda each: each.kind)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
