"""The parts of a chat completion that we read, and from those its visible text and tokens."""

import codecs
import json
import re
from dataclasses import dataclass
from typing import Literal

from tooltriage.models.protocol import Completion, Token, ToolCall, cut_at_stop, tokens_between
from tooltriage.models.thinking import CLOSE, split_thinking

__all__ = ["CLOSE", "ENDINGS", "Reading", "read_choice"]

ENDINGS = ("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete")
PLACEHOLDER_LOGPROB = -9999.0
END_MARKER = re.compile(r"<\|.+\|>|</s>|<eos>|<end_of_turn>")


@dataclass(frozen=True)
class Logprob:
    token: str
    logprob: float | None = None
    bytes: list[int] | None = None
    top_logprobs: "list[Logprob] | None" = None


@dataclass(frozen=True)
class Logprobs:
    content: list[Logprob] | None = None


@dataclass(frozen=True)
class Part:
    type: str = "text"
    text: str = ""


@dataclass(frozen=True)
class Function:
    name: str | None = None
    arguments: object = None


@dataclass(frozen=True)
class Call:
    function: Function | None = None


@dataclass(frozen=True)
class ChatMessage:
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: object = None
    reasoning_content: object = None
    tool_calls: list[Call] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def has_reasoning(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        return bool(self.reasoning or self.reasoning_content) or any(part.type != "text" for part in parts)


@dataclass(frozen=True)
class Choice:
    message: ChatMessage | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    @property
    def tokens(self) -> list[Logprob]:
        return (self.logprobs and self.logprobs.content) or []


@dataclass(frozen=True)
class TokenDetails:
    reasoning_tokens: int | None = None


@dataclass(frozen=True)
class TokenCounts:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: TokenDetails | None = None


@dataclass(frozen=True)
class ChatCompletion:
    choices: list[Choice]
    model: str | None = None
    usage: TokenCounts | None = None
    system_fingerprint: object = None
    timings: object = None

    @property
    def counts(self) -> TokenCounts:
        # No prompt is free, so a zero there means that the server does not count.
        if not self.usage or self.usage.prompt_tokens == 0:
            return TokenCounts()
        counts = (self.usage.prompt_tokens, self.usage.completion_tokens)
        return self.usage if all(0 <= (count or 0) < 10**12 for count in counts) else TokenCounts()

    @property
    def reasoning_tokens(self) -> int:
        details = self.counts.completion_tokens_details
        return (details and details.reasoning_tokens) or 0

    @property
    def is_well_formed(self) -> bool:
        """A gateway whose provider fails half way through still says 200, with the text so far."""
        return bool(self.choices) and all(
            (choice.message or choice.finish_reason == "content_filter") and choice.finish_reason != "error"
            for choice in self.choices
        )


@dataclass(frozen=True)
class Reading:
    completion: Completion
    thought: bool = False
    """The model reasoned before it answered, or in place of answering."""
    unopened_thinking: bool = False
    """The thinking had only a closing tag, because the chat template supplies the opening one."""
    silent: bool = False
    """There was no content at all. At the token cap, that suggests thinking which the server hides."""


def read_choice(choice: Choice, stop: tuple[str, ...], *, unopened_thinking: bool) -> Reading:
    message = choice.message or ChatMessage()
    if message.refusal or choice.finish_reason == "content_filter":
        return Reading(Completion((message.refusal or message.text).strip(), finish="refusal"))

    calls = _calls(message)
    # Servers have many names for a reply that they broke off, and few for one that ended.
    capped = (choice.finish_reason or "stop").lower() not in (*ENDINGS, *["tool_calls"] * bool(calls))
    split = split_thinking(message.text)
    unclosed = split.unclosed or (unopened_thinking and capped and not split.closed)
    thought = split.closed or unclosed or message.has_reasoning
    visible = "" if unclosed else split.answer.removesuffix("<|return|>")

    text, stopped = cut_at_stop(visible, stop)
    text = text.rstrip()
    finish: Literal["stop", "length"] = "length" if capped and not stopped else "stop"
    tokens = _tokens_of(text, visible.rstrip(), choice.tokens, thought)
    return Reading(
        Completion(text, tokens, finish, calls), thought, split.unopened, not (message.text or calls)
    )


def _calls(message: ChatMessage) -> tuple[ToolCall, ...]:
    """Some servers give the arguments as an object, where the contract says text."""
    functions = (call.function for call in message.tool_calls or () if call.function)
    return tuple(
        ToolCall(f.name or "", f.arguments if isinstance(f.arguments, str) else json.dumps(f.arguments or {}))
        for f in functions
    )


def _tokens_of(text: str, visible: str, entries: list[Logprob], thought: bool) -> tuple[Token, ...]:
    """The tokens that spell `text`, which `visible` starts with. Better none than the wrong ones."""
    if entries and END_MARKER.fullmatch(entries[-1].token) and not visible.endswith(entries[-1].token):
        entries = entries[:-1]
    pieces = _spell(entries)
    spelled = "".join(pieces)
    # Thinking comes first, and often holds the answer's words too.
    start = spelled.rfind(visible) if thought else spelled.find(text)
    if start < 0 or not text:
        return ()
    tokens = [
        Token(piece, _logprob(entry), _alternatives(entry))
        for entry, piece in zip(entries, pieces, strict=True)
    ]
    return tokens_between(tokens, start, start + len(text))


def _spell(entries: list[Logprob]) -> list[str]:
    """Each token's text. A character that spans tokens goes to the last of them."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return [
        decoder.decode(bytes(byte % 256 for byte in entry.bytes)) if entry.bytes else entry.token
        for entry in entries
    ]


def _logprob(entry: Logprob) -> float | None:
    return entry.logprob if entry.logprob is not None and entry.logprob > PLACEHOLDER_LOGPROB else None


def _alternatives(entry: Logprob) -> tuple[tuple[str, float], ...]:
    known = [(top.token, value) for top in entry.top_logprobs or () if (value := _logprob(top)) is not None]
    return tuple(sorted(known, key=lambda pair: -pair[1]))
