"""A server's reply as the visible text and tokens of each of its samples."""

import codecs
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from tooltriage.models.protocol import Completion, Token, ToolCall, cut_at_stop, tokens_between
from tooltriage.models.thinking import split_thinking
from tooltriage.wire import CHAT, Codec
from tooltriage.wire.codec import at, list_at, object_at, parse_object, text_at
from tooltriage.wire.vocabulary import Reply, Tokens

PLACEHOLDER_LOGPROB = -9999.0
END_MARKER = re.compile(r"<\|.+\|>|</s>|<eos>|<end_of_turn>")
BROKEN = "\N{REPLACEMENT CHARACTER}"

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class Served:
    """One response, with a reply for each sample."""

    choices: tuple[Reply, ...]
    tokens: Tokens | None
    is_llama_cpp: bool = False
    is_ollama: bool = False

    @classmethod
    def parse(cls, codec: Codec, body: str | bytes) -> "Served | None":
        """None if it holds no reply. A gateway whose provider fails half way still says 200."""
        document = parse_object(body) or {}
        if codec is CHAT:
            listed = [object_at(each) for each in list_at(document, "choices")]
            choices = [codec.read_reply(document | {"choices": [each | {"index": 0}]}) for each in listed]
            is_whole = all(
                object_at(each, "message") or c.finish == "refusal"
                for each, c in zip(listed, choices, strict=True)
            )
        else:
            choices = [codec.read_reply(document)]
            is_whole = choices[0].finish is not None
        if not (choices and is_whole) or any(each.finish == "error" for each in choices):
            return None
        tokens, is_llama_cpp = choices[0].tokens, "timings" in document
        if tokens and not tokens.prompt:  # No prompt is free, so the server does not count.
            tokens = None
        if tokens and is_llama_cpp:  # It counts the first sample only.
            lengths = [len(each.text) or 1 for each in choices]
            tokens = replace(tokens, completion=round(tokens.completion * sum(lengths) / lengths[0]))
        return cls(tuple(choices), tokens, is_llama_cpp, document.get("system_fingerprint") == "fp_ollama")

    @property
    def model(self) -> str | None:
        return self.choices[0].model or None

    @property
    def reasoning_tokens(self) -> int:
        return self.tokens.reasoning if self.tokens else 0

    @property
    def visible_tokens(self) -> int:
        return self.tokens.completion - self.tokens.reasoning if self.tokens else 0


@dataclass(frozen=True)
class Reading:
    completion: Completion
    thought: bool = False
    """The model reasoned before it answered, or in place of answering."""
    unopened_thinking: bool = False
    """The thinking had only a closing tag, because the chat template supplies the opening one."""
    silent: bool = False
    """There was no content at all. At the token cap, that suggests thinking which the server hides."""


def read_choice(choice: Reply, stop: tuple[str, ...], *, unopened_thinking: bool) -> Reading:
    if choice.finish == "refusal":
        return Reading(Completion(choice.text.strip(), finish="refusal"))

    calls = tuple(ToolCall(call.name, call.arguments or "{}") for call in choice.calls)
    capped = choice.finish == "length"
    split = split_thinking(choice.text)
    unclosed = split.unclosed or (unopened_thinking and capped and not split.closed)
    thought = split.closed or unclosed or choice.thought
    visible = "" if unclosed else split.answer.removesuffix("<|return|>")

    text, stopped = cut_at_stop(visible, stop)
    text = text.rstrip()
    finish: Literal["stop", "length"] = "length" if capped and not stopped else "stop"
    tokens = _tokens_of(text, visible.rstrip(), choice.logprobs, thought)
    return Reading(
        Completion(text, tokens, finish, calls), thought, split.unopened, not (choice.text or calls)
    )


def _tokens_of(text: str, visible: str, entries: Sequence[Entry], thought: bool) -> tuple[Token, ...]:
    """The tokens that spell `text`, which `visible` starts with. Better none than the wrong ones."""
    if entries and END_MARKER.fullmatch(last := text_at(entries[-1], "token")) and not visible.endswith(last):
        entries = entries[:-1]
    pieces = _spell(entries)
    spelled = "".join(pieces)
    # Thinking comes first, and often holds the answer's words too.
    start = spelled.rfind(visible) if thought else spelled.find(text)
    if start < 0 or not text:
        return ()
    tokens = [
        Token(piece, math.nan if _is_half_scored(entry) else _logprob(entry), _alternatives(entry))
        for entry, piece in zip(entries, pieces, strict=True)
    ]
    kept = tokens_between(tokens, start, start + len(text))
    return () if any(math.isnan(each.logprob or 0) for each in kept) else kept


def _is_half_scored(entry: Entry) -> bool:
    """llama.cpp joins the tokens of one letter, and gives only the last one's probability."""
    word = text_at(entry, "token")
    return any(map(str.isalnum, word)) and any(
        "id" in entry and at(top, "id") == entry["id"] and text_at(top, "token").startswith(BROKEN)
        for top in list_at(entry, "top_logprobs")
    )


def _spell(entries: Sequence[Entry]) -> list[str]:
    """Each token's text. A character that spans tokens goes to the last of them."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    raw = (bytes(each % 256 for each in list_at(entry, "bytes") if type(each) is int) for entry in entries)
    return [
        decoder.decode(some) if some else text_at(entry, "token")
        for entry, some in zip(entries, raw, strict=True)
    ]


def _logprob(entry: object) -> float | None:
    value = at(entry, "logprob")
    return float(min(value, 0)) if type(value) in (int, float) and value > PLACEHOLDER_LOGPROB else None


def _alternatives(entry: Entry) -> tuple[tuple[str, float], ...]:
    tops = list_at(entry, "top_logprobs")
    known = [(text_at(top, "token"), value) for top in tops if (value := _logprob(top)) is not None]
    return tuple(sorted(known, key=lambda pair: -pair[1]))
