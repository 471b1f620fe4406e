"""Holding a reply to a JSON schema, token by token."""

import warnings
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from tooltriage.core.errors import MissingExtraError, ModelError, one_line

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer


class Constraint:
    def __init__(self, matcher: "LLMatcher") -> None:
        self._matcher = matcher

    def mask(self, logprobs: Tensor) -> Tensor:
        """A copy in which only the tokens that the schema allows next are possible."""
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return logprobs.masked_fill(allowed[: len(logprobs)] == 0, -torch.inf)

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)


class Constraints:
    """Makes constraints for one vocabulary, which it reads on first use."""

    def __init__(self, tokenizer: Any, size: int, end_tokens: Collection[int | None]) -> None:
        self._tokenizer = tokenizer
        self._size = max(size, len(tokenizer))
        self._end_tokens = sorted(token for token in end_tokens if token is not None)

    def start(self, schema: Mapping[str, Any] | None) -> Constraint | None:
        """None leaves the reply free. Callers validate it either way."""
        if schema is None:
            return None
        try:
            from llguidance import LLMatcher
        except ImportError:
            raise MissingExtraError("Tool calling with a local model", "local") from None
        # Fixed whitespace, or a small model can fill its whole reply with it.
        grammar = LLMatcher.grammar_from_json_schema(
            dict(schema),
            {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True},
        )
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            warnings.warn(f"Decoding without the schema: {one_line(matcher.get_error(), 120)}", stacklevel=2)
            return None
        return Constraint(matcher)

    @cached_property
    def _vocabulary(self) -> "LLTokenizer":
        from llguidance.hf import from_tokenizer

        try:
            return from_tokenizer(self._tokenizer, self._size, self._end_tokens)
        except ValueError as error:
            raise ModelError(f"This tokenizer cannot be held to a schema: {one_line(error)}") from error
