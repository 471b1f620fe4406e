"""One completion as it grows, token by token."""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from tooltriage.core.files import digest
from tooltriage.models.local.constraint import Constraint
from tooltriage.models.protocol import Completion, Request, Token, cut_at_stop

_ALTERNATIVES = 5


class Sample:
    def __init__(
        self,
        request: Request,
        index: int,
        prompt: list[int],
        decode: Callable[[list[int]], str],
        end_tokens: Collection[int],
        constraint: Constraint | None = None,
    ) -> None:
        self.ids = list(prompt)
        self.completion: Completion | None = None
        self._request = request
        self._start = len(prompt)
        self._decode = decode
        self._end_tokens = end_tokens
        self._constraint = constraint
        self._text = ""
        self._tokens: list[Token] = []
        # Its own generator makes a sample repeatable, whatever else is in the batch.
        self._random = torch.Generator().manual_seed(int(digest([prompt, index])[:15], 16))

    @property
    def generated(self) -> int:
        return len(self.ids) - self._start

    def advance(self, logprobs: Tensor) -> None:
        """Choose the next token, and set `completion` if that was the last."""
        # Only the choice is masked: a token that the schema forces must not look certain.
        token = self._choose(self._constraint.mask(logprobs) if self._constraint else logprobs)
        self.ids.append(token)
        if token in self._end_tokens:
            self.completion = Completion(self._text, tuple(self._tokens))
            return
        if self._constraint:
            self._constraint.advance(token)
        # A character that spans several tokens belongs to the last of them.
        decoded = self._decode(self.ids[self._start :]).rstrip("\N{REPLACEMENT CHARACTER}")
        text, stopped = cut_at_stop(decoded, self._request.stop)
        piece, self._text = text[len(self._text) :], text
        if self._request.logprobs and (piece or not stopped):
            self._tokens.append(self._describe(piece, token, logprobs))
        if stopped or self.generated >= self._request.max_tokens:
            self.completion = Completion(text, self._tokens_within_text(), "stop" if stopped else "length")

    def _choose(self, logprobs: Tensor) -> int:
        if self._request.temperature == 0:
            return int(logprobs.argmax())
        weights = torch.softmax(logprobs / self._request.temperature, -1)
        return int(torch.multinomial(weights, 1, generator=self._random))

    def _describe(self, piece: str, token: int, logprobs: Tensor) -> Token:
        values, ids = logprobs.topk(_ALTERNATIVES)
        alternatives = tuple(zip((self._decode([id_]) for id_ in ids.tolist()), values.tolist(), strict=True))
        return Token(
            piece, float(logprobs[token]), alternatives, float(torch.special.entr(logprobs.exp()).sum())
        )

    def _tokens_within_text(self) -> tuple[Token, ...]:
        """Leave out the first tokens of a stop string that took several."""
        kept, offset = [], 0
        for token in self._tokens:
            if offset < len(self._text):
                kept.append(token)
            offset += len(token.text)
        return tuple(kept)
