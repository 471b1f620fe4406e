"""The options of every command that loads a model."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from tooltriage.core.errors import InputError
from tooltriage.models import Model, load_model
from tooltriage.models.loading import DEFAULT_MODEL

Command = Callable[..., None]


def option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


_model = functools.partial(option, "Model")


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: Annotated[str, _model("hf:NAME_OR_FOLDER or openai:NAME.")] = DEFAULT_MODEL
    base_url: Annotated[str | None, _model("The server of an openai: model.")] = None
    timeout: Annotated[float | None, _model("Seconds to wait for the server's reply.")] = None
    prompt_price: Annotated[float | None, _model("The server's price for a million prompt tokens.")] = None
    completion_price: Annotated[float | None, _model("Its price for a million completion tokens.")] = None
    cache: Annotated[bool, _model("Replay replies that are on disk.")] = True

    def load_model(self) -> Model:
        names = ("base_url", "timeout", "prompt_price", "completion_price")
        server = without_none({name: getattr(self, name) for name in names})
        if server and self.model.startswith("hf:"):
            raise InputError(f"--{next(iter(server)).replace('_', '-')} goes with --model openai:NAME.")
        return load_model(self.model, cache=self.cache, **server)


def with_options(kind: type[ModelOptions]) -> Callable[[Command], Command]:
    """Show typer the fields of `kind` in place of a command's `options` parameter."""
    shared = inspect.signature(kind).parameters

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            command(options=kind(**{name: arguments.pop(name) for name in shared}), **arguments)

        parameters = sorted([*own, *shared.values()], key=lambda each: each.kind)
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
