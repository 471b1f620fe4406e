"""Holding a reply to a JSON schema, or its calls to their tools' schemas, token by token."""

import json
import warnings
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from tooltriage.core.errors import MissingExtraError, ModelError, one_line
from tooltriage.models.protocol import Request, closed_schema

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

# Fixed whitespace, or a small model can fill its whole reply with it.
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Constraint:
    """With a `trigger`, it holds only from each such token to the end of the grammar."""

    def __init__(self, matcher: "LLMatcher", trigger: int | None) -> None:
        self._matcher = matcher
        self._trigger = trigger
        self._holds = trigger is None

    def mask(self, logprobs: Tensor) -> Tensor:
        """With only the tokens that the grammar allows next left possible."""
        if not self._holds:
            return logprobs
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return logprobs.masked_fill(allowed[: len(logprobs)] == 0, -torch.inf)

    def advance(self, token: int) -> None:
        if self._holds:
            self._matcher.consume_token(token)
            self._holds = self._trigger is None or not self._matcher.is_stopped()
        elif token == self._trigger:
            self._holds = self._matcher.reset()


class Constraints:
    """Makes constraints for one vocabulary, which it reads on first use."""

    def __init__(
        self, tokenizer: Any, size: int, end_tokens: Collection[int | None], call_token: int | None
    ) -> None:
        self._tokenizer = tokenizer
        self._size = max(size, len(tokenizer))
        self._end_tokens = sorted(token for token in end_tokens if token is not None)
        self._call_token = call_token

    def start(self, request: Request) -> Constraint | None:
        """None leaves the reply free. Callers validate it either way."""
        if request.tools:
            grammar, trigger = _calls_grammar(request.tools), self._call_token
        elif request.schema is not None:
            grammar, trigger = f"start: {_json(request.schema)}", None
        else:
            return None
        try:
            from llguidance import LLMatcher
        except ImportError:
            raise MissingExtraError("Tool calling with a local model", "local") from None
        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_lark(grammar), log_level=0)
        if matcher.is_error():
            warnings.warn(f"Decoding without the schema: {one_line(matcher.get_error(), 120)}", stacklevel=2)
            return None
        return Constraint(matcher, trigger)

    @cached_property
    def _vocabulary(self) -> "LLTokenizer":
        from llguidance.hf import from_tokenizer

        try:
            return from_tokenizer(self._tokenizer, self._size, self._end_tokens)
        except ValueError as error:
            raise ModelError(f"This tokenizer cannot be held to a schema: {one_line(error)}") from error


def _calls_grammar(tools: Sequence[Mapping[str, Any]]) -> str:
    """One call or a list of them, whichever the model was trained to write."""
    openings = (f'{{"name": {json.dumps(each["name"], ensure_ascii=False)}, "arguments": ' for each in tools)
    calls = " | ".join(
        f'{json.dumps(opening, ensure_ascii=False)} {_json(closed_schema(tool["parameters"]))} "}}"'
        for opening, tool in zip(openings, tools, strict=True)
    )
    return f'start: /[ \\n]/? (call | "[" call (", " call)* "]")\ncall: {calls}'


def _json(schema: Mapping[str, Any]) -> str:
    return f"%json {json.dumps({**schema, 'x-guidance': _LAYOUT})}"
