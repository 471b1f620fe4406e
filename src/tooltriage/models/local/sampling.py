"""One completion as it grows, token by token."""

from collections.abc import Collection
from itertools import pairwise

import torch
from torch import Tensor

from tooltriage.core.files import digest
from tooltriage.models.local.chat import ChatFormat
from tooltriage.models.local.constraint import Constraint
from tooltriage.models.protocol import Completion, Request, Token, cut_at_stop, tokens_between
from tooltriage.models.thinking import split_thinking

_ALTERNATIVES = 5


class Sample:
    """Thinking does not count towards the request's cap, but ends at `most_tokens` all the same."""

    def __init__(
        self,
        request: Request,
        index: int,
        prompt: list[int],
        chat: ChatFormat,
        end_tokens: Collection[int],
        most_tokens: int,
        constraint: Constraint | None,
    ) -> None:
        self.ids = list(prompt)
        self.completion: Completion | None = None
        self._request = request
        self._start = len(prompt)
        self._chat = chat
        self._end_tokens = end_tokens
        self._cap, self._most_tokens = request.max_tokens, most_tokens
        self._constraint = constraint
        self._written = ""
        """Up to the first call, with any thinking."""
        self._tokens: list[Token] = []
        self._call_starts: list[int] = []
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
        ended = token in self._end_tokens
        if self._constraint and not ended:
            self._constraint.advance(token)
        if self._request.tools and token == self._chat.call_token:
            self._call_starts.append(len(self.ids))
        elif not (ended or self._call_starts):
            self._write(token, logprobs)

        split = split_thinking(self._chat.opening + self._written)
        if split.unclosed:
            self._cap = self.generated + 1 + self._request.max_tokens
        answer = split.answer if split.closed or split.unclosed else self._written
        text, stopped = cut_at_stop(answer, self._request.stop)
        if ended or stopped or self.generated >= min(self._cap, self._most_tokens):
            start = len(self._written) - len(answer)
            spans = pairwise([*self._call_starts, len(self.ids)])
            self.completion = Completion(
                text,
                tokens_between(self._tokens, start, start + len(text)),
                "stop" if ended or stopped else "length",
                tuple(call for at, end in spans for call in self._chat.read_calls(self.ids[at:end])),
            )

    def _write(self, token: int, logprobs: Tensor) -> None:
        # A character that spans several tokens belongs to the last of them.
        written = self._chat.decode(self.ids[self._start :]).rstrip("\N{REPLACEMENT CHARACTER}")
        if self._request.logprobs:
            self._tokens.append(self._describe(written[len(self._written) :], token, logprobs))
        self._written = written

    def _choose(self, logprobs: Tensor) -> int:
        if self._request.temperature == 0:
            return int(logprobs.argmax())
        weights = torch.softmax(logprobs / self._request.temperature, -1)
        return int(torch.multinomial(weights, 1, generator=self._random))

    def _describe(self, piece: str, token: int, logprobs: Tensor) -> Token:
        values, ids = logprobs.topk(_ALTERNATIVES)
        alternatives = tuple(
            zip((self._chat.decode([id_]) for id_ in ids.tolist()), values.tolist(), strict=True)
        )
        return Token(
            piece, float(logprobs[token]), alternatives, float(torch.special.entr(logprobs.exp()).sum())
        )
