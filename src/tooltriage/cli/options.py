"""The options of every command that builds a router."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from tooltriage import Policy, Retriever, Router, load_model
from tooltriage.cli.approval import ask_user
from tooltriage.core.errors import InputError
from tooltriage.core.plugins import load_function
from tooltriage.decide import setup as frozen
from tooltriage.decide.signals import find_signals
from tooltriage.models import Model
from tooltriage.models.loading import DEFAULT_MODEL
from tooltriage.toolmaker import ProgramRoute
from tooltriage.tools import ToolRoute
from tooltriage.tools.loading import load_tools
from tooltriage.tools.retrieval.retriever import DEFAULT_PASSAGES


def _option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


_model, _help, _routing, _limit = (
    functools.partial(_option, panel) for panel in ("Model", "Help", "Routing", "Limits for each question")
)

Concurrency = Annotated[int, typer.Option(min=1, help="Questions in progress at once.")]
MetricName = Annotated[str, typer.Option(help="auto, exact_match, f1, contains, numeric or choices.")]
QuestionFile = Annotated[Path, typer.Argument(help="A JSON Lines file of questions.")]
Instructions = Annotated[str | None, typer.Option(help="A system text that answers must obey.")]
FirstRows = Annotated[int | None, typer.Option(min=1, help="Take only the first questions.")]


@dataclass(frozen=True, kw_only=True)
class RouterOptions:
    model: Annotated[str, _model("hf:NAME_OR_FOLDER or openai:NAME.")] = DEFAULT_MODEL
    base_url: Annotated[str | None, _model("The server of an openai: model.")] = None
    timeout: Annotated[float | None, _model("Seconds to wait for the server's reply.")] = None
    prompt_price: Annotated[float | None, _model("The server's price for a million prompt tokens.")] = None
    completion_price: Annotated[float | None, _model("Its price for a million completion tokens.")] = None
    cache: Annotated[bool, _model("Replay replies that are on disk.")] = True

    docs: Annotated[Path | None, _help("A folder of text and Markdown, or a JSONL corpus.")] = None
    retriever: Annotated[str | None, _help("Your own search function, as module:attribute.")] = None
    passages: Annotated[int | None, _help(f"Passages to read; {DEFAULT_PASSAGES} by default.", min=1)] = None
    tools: Annotated[
        list[str] | None, _help("Built-in tools, module:attribute or a .py file. Repeat it, or use commas.")
    ] = None
    approve: Annotated[bool, _help("Let tools that act run without asking.", "--approve")] = False
    tool_rounds: Annotated[int | None, _help("Rounds of tool calls; 1 plans them all at once.", min=1)] = None
    tool_timeout: Annotated[float | None, _help("Seconds to wait for a tool.")] = None
    programs: Annotated[bool, _help("Let the model write Python and run it in the sandbox.")] = True
    program_samples: Annotated[int | None, _help("Programs that vote on an answer.", min=1)] = None

    policy: Annotated[Path | None, _routing("A policy file from calibrate.")] = None
    confidence: Annotated[
        str | None,
        _routing("probability, agreement, verbalised, p_true or module:attribute; commas between several."),
    ] = None
    low: Annotated[float | None, _routing("Get help at or below this confidence.")] = None
    high: Annotated[float | None, _routing("Keep the draft at or above this confidence.")] = None
    alpha: Annotated[float | None, _routing("Self-DC's centre: the thresholds are alpha ± beta.")] = None
    beta: Annotated[float | None, _routing("Self-DC's half-width; 0.1 by default.")] = None
    generate_then_read: Annotated[
        bool | None, _routing("When confident, write a passage and answer from that.", "--generate-then-read")
    ] = None

    max_depth: Annotated[int | None, _limit("Levels of sub-questions.")] = None
    max_model_calls: Annotated[int | None, _limit("Model calls; each sample counts.")] = None
    max_tool_calls: Annotated[int | None, _limit("Retrievals, program runs and calls to tools.")] = None
    max_tokens: Annotated[int | None, _limit("Prompt and completion tokens.")] = None
    max_seconds: Annotated[float | None, _limit("Wall time.")] = None

    def build(self) -> Router:
        policy = self._policy()
        given = {
            name: getattr(self, f"max_{name}")
            for name in ("depth", "model_calls", "tool_calls", "tokens", "seconds")
        }
        limits = replace(frozen.limits(policy), **_without_none(given))
        retriever, tools = self._retriever(policy), self._tools(policy)
        if self.confidence is not None:
            find_signals(self.confidence)
        # The model comes last: it is slow to load, and a mistake in the rest should show at once.
        return Router(
            self._load_model(),
            retriever=retriever,
            tools=tools,
            programs=ProgramRoute(samples=self.program_samples)
            if self.programs and self.program_samples
            else self.programs,
            policy=policy,
            confidence=self.confidence,
            limits=limits,
            generate_then_read=self.generate_then_read,
        )

    def _load_model(self) -> Model:
        names = ("base_url", "timeout", "prompt_price", "completion_price")
        server = _without_none({name: getattr(self, name) for name in names})
        if server and self.model.startswith("hf:"):
            raise InputError(f"--{next(iter(server)).replace('_', '-')} goes with --model openai:NAME.")
        return load_model(self.model, cache=self.cache, **server)

    def _retriever(self, policy: Policy) -> Retriever | None:
        if self.docs and self.retriever:
            raise InputError("Give --docs or --retriever, not both.")
        k = self.passages or frozen.counts(policy, "retrieve", "passages").get("passages", DEFAULT_PASSAGES)
        if self.retriever:
            return Retriever(load_function(self.retriever), k=k)
        return Retriever.from_path(self.docs, k=k) if self.docs else None

    def _tools(self, policy: Policy) -> ToolRoute | None:
        if not self.tools:
            return None
        settings = frozen.tool_settings(policy) | _without_none(
            {"rounds": self.tool_rounds, "timeout": self.tool_timeout}
        )
        return ToolRoute(
            load_tools(self.tools), approve=(lambda call: True) if self.approve else ask_user, **settings
        )

    def _policy(self) -> Policy:
        thresholds = _without_none({"low": self.low, "high": self.high})
        self_dc = _without_none({"alpha": self.alpha, "beta": self.beta})
        if sum(map(bool, (self.policy, thresholds, self_dc))) > 1:
            raise InputError("Give only one of: --policy; --low and --high; --alpha and --beta.")
        if self.policy:
            return Policy.load(self.policy)
        if self_dc and self.alpha is None:
            raise InputError("--beta needs --alpha.")
        return Policy.from_alpha_beta(**self_dc) if self_dc else Policy(**thresholds)


def with_router_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of RouterOptions in place of a command's `options` parameter."""
    shared = inspect.signature(RouterOptions).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(options=RouterOptions(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
