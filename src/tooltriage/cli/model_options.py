"""The options of every command that loads a model."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

from tooltriage.cli.flags import Command, option, with_flags
from tooltriage.core.errors import InputError
from tooltriage.models import Model, load_model
from tooltriage.models.loading import DEFAULT_MODEL

_model = functools.partial(option, "Model")
SERVER_OPTIONS = ("base_url", "timeout", "prompt_price", "completion_price")


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: Annotated[str, _model("hf:NAME_OR_FOLDER or openai:NAME.")] = DEFAULT_MODEL
    base_url: Annotated[str | None, _model("The server of an openai: model.")] = None
    timeout: Annotated[float | None, _model("Seconds to wait for the server's reply.")] = None
    prompt_price: Annotated[float | None, _model("The server's price for a million prompt tokens.")] = None
    completion_price: Annotated[float | None, _model("Its price for a million completion tokens.")] = None
    cache: Annotated[bool, _model("Replay replies that are on disk.")] = True

    def load_model(self) -> Model:
        server = without_none({name: getattr(self, name) for name in SERVER_OPTIONS})
        if server and self.model.startswith("hf:"):
            raise InputError(f"--{next(iter(server)).replace('_', '-')} goes with --model openai:NAME.")
        return load_model(self.model, cache=self.cache, **server)


@dataclass(frozen=True, kw_only=True)
class JudgeOptions(ModelOptions):
    judge: Annotated[str | None, _model("Says whether two answers agree; by default, --model.")] = None

    def load_models(self) -> tuple[Model, Model | None]:
        """The model, and the judge if it is another."""
        if self.judge in (None, self.model):
            return self.load_model(), None
        is_only_remote = self.model.startswith("hf:") and not str(self.judge).startswith("hf:")
        local = replace(self, base_url=None, timeout=None, prompt_price=None, completion_price=None)
        return (local if is_only_remote else self).load_model(), self.load_judge()

    def load_judge(self) -> Model | None:
        """An openai: judge is on the model's server, and is counted at its prices."""
        if self.judge is None:
            return None
        if self.judge.startswith("hf:"):
            return load_model(self.judge, cache=self.cache)
        return ModelOptions.load_model(replace(self, model=self.judge))


def with_options(kind: type[ModelOptions]) -> Callable[[Command], Command]:
    """Show typer the fields of `kind` in place of a command's `options` parameter."""
    return lambda command: with_flags(command, "options", kind, inspect.signature(kind).parameters.values())


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
