"""What a model backend takes and returns."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from tooltriage.core.usage import Usage


class SamplingCheck:
    """Whether a server heeds the temperature. Callers on any thread or event loop share one probe."""

    def __init__(self) -> None:
        self._probes: dict[str, Future[bool | None]] = {}  # A dict, as `setdefault` needs no lock.

    async def passes(self, probe: Callable[[], Awaitable[bool]]) -> bool:
        """A probe that fails or is cancelled leaves the matter to the next caller."""
        own: Future[bool | None] = Future()
        own.set_running_or_notify_cancel()  # So that no waiter can cancel it for the others.
        while (shared := self._probes.setdefault("only", own)) is not own:
            if (known := await asyncio.wrap_future(shared)) is not None:
                return known
        try:
            own.set_result(passed := await probe())
        except BaseException:
            self._probes.clear()
            own.set_result(None)
            raise
        return passed


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str
    """As the model wrote them, so not always valid JSON."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()
    """An assistant's. Their results follow as `tool` messages, in the same order."""

    def __post_init__(self) -> None:
        # Half an emoji, as in a cut log line, can be neither sent nor tokenized.
        object.__setattr__(self, "content", self.content.encode(errors="replace").decode())


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int = 64
    """The cap on visible text. A backend for reasoning models adds room for the thinking."""
    temperature: float = 0.0
    samples: int = 1
    first_sample: int = 0
    """Indexes seed the sampling and key the cache, so further samples need further indexes."""
    logprobs: bool = False
    stop: tuple[str, ...] = ()
    """The text ends before the first of these, not counting any in leading whitespace."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the text. A backend that cannot enforce one ignores it."""
    tools: tuple[Mapping[str, Any], ...] = ()
    """Each with a name, description and parameters. Sent only to a backend that has `tool_calls`."""

    @property
    def sample_indexes(self) -> range:
        return range(self.first_sample, self.first_sample + self.samples)


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    """Natural log, before temperature. None where the backend did not give it."""
    alternatives: tuple[tuple[str, float], ...] = ()
    """The likeliest tokens at this position with their log-probabilities, best first."""
    entropy: float | None = None
    """In nats, over the whole vocabulary. None where the backend shows only some alternatives."""


@dataclass(frozen=True)
class Completion:
    text: str
    """The visible answer, without reasoning text."""
    tokens: tuple[Token, ...] = ()
    """The tokens of `text`, when log-probabilities were asked for and given."""
    finish: Literal["stop", "length", "refusal"] = "stop"
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Reply:
    completions: tuple[Completion, ...]
    """Exactly as many as the request's `samples`."""
    usage: Usage
    model: str | None = None
    """The name that the server gives, which may be a snapshot of the one that was asked for."""


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What a backend can do. A remote backend corrects these as it sees replies."""

    logprobs: bool = False
    context_window: int | None = None
    tool_calls: bool = False
    enforces_schemas: bool = False
    checks_needs: bool = True
    """It can be put the need check, and be a judge. Otherwise clear signs and plain matching decide."""
    may_drop_tools: bool = False
    """A reply without calls may then mean that the model never saw the tools."""
    sampling_check: SamplingCheck | None = field(default=None, compare=False, repr=False)
    """From a backend that cannot promise to obey `temperature`."""


class Model(Protocol):
    """A backend. It must work from any event loop and thread, several requests at a time."""

    @property
    def name(self) -> str:
        """Identifies the model in caches and policies, such as `openai:gpt-4.1`."""

    @property
    def abilities(self) -> Abilities: ...

    async def generate(self, request: Request) -> Reply:
        """Raises ContextWindowError, OutageError, InputError (a wrong name or key) or ModelError."""


def cut_at_stop(text: str, stop: tuple[str, ...]) -> tuple[str, bool]:
    """The text before the first stop string, and whether there was one."""
    start = len(text) - len(text.lstrip())
    found = [at for marker in stop if (at := text.find(marker, start)) >= 0]
    return (text[: min(found)], True) if found else (text, False)


def tokens_between(tokens: Sequence[Token], start: int, end: int) -> tuple[Token, ...]:
    """Those that spell this span of their joined text, cut to it."""
    kept, at = [], 0
    for token in tokens:
        if at < end and (at >= start or at + len(token.text) > start):
            kept.append(replace(token, text=token.text[max(0, start - at) : end - at]))
        at += len(token.text)
    return tuple(kept)


def chat_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """In the shape of Chat Completions, which chat templates read too."""
    turns: list[dict[str, Any]] = []
    unanswered: list[str] = []
    for at, message in enumerate(messages):
        turns.append({"role": message.role, "content": message.content})
        if message.calls:
            # Mistral takes only ids of nine letters or digits.
            unanswered = [f"c{at:05}{number:03}" for number in range(len(message.calls))]
            turns[-1]["tool_calls"] = [
                {"id": id_, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for id_, call in zip(unanswered, message.calls, strict=True)
            ]
        elif message.role == "tool" and unanswered:
            turns[-1]["tool_call_id"] = unanswered.pop(0)
    return turns


def closed_schema(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A function takes no argument that it does not name, unless its schema says so."""
    names_them_elsewhere = not parameters.keys().isdisjoint({"allOf", "anyOf", "oneOf", "$ref"})
    return {"type": "object", "additionalProperties": names_them_elsewhere, **parameters}
