"""A stand-in model for tests."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from tooltriage.core.errors import ModelError
from tooltriage.core.usage import Usage
from tooltriage.models.protocol import Abilities, Completion, Reply, Request, Token, cut_at_stop

Line = str | tuple[str, float] | Completion | Exception
Script = Sequence[Line] | Mapping[str, Line | list[Line]] | Callable[[Request, int], Line]


class ScriptedModel:
    """Replies from a script, and keeps what it was asked in `requests`. Each word counts as one token.

    The script is one of:

    - a list of lines, given out in order, one for each sample;
    - a dict, whose first key found in the last message picks a line, or a list to cycle through by sample;
    - a function from the request and the sample index to a line.

    A line is a text, a text with the probability that the model gives to it, a Completion, or an exception
    to raise. A bare text is fully confident. Only a function is put the need check, or made the judge.
    """

    def __init__(self, script: Script, *, logprobs: bool = True, name: str = "scripted") -> None:
        self.name = name
        self.abilities = Abilities(logprobs=logprobs, checks_needs=callable(script))
        self.requests: list[Request] = []
        self._script = [script] if isinstance(script, str) else script
        self._given = 0

    async def generate(self, request: Request) -> Reply:
        self.requests.append(request)
        completions = tuple(
            self._complete(self._line(request, index), request) for index in request.sample_indexes
        )
        usage = Usage(
            model_calls=len(completions),
            prompt_tokens=sum(len(message.content.split()) for message in request.messages),
            completion_tokens=sum(len(completion.text.split()) for completion in completions),
        )
        return Reply(completions, usage)

    def _line(self, request: Request, index: int) -> Line:
        prompt = request.messages[-1].content
        if callable(self._script):
            return self._script(request, index)
        if isinstance(self._script, Mapping):
            for key, line in self._script.items():
                if key in prompt:
                    return line[index % len(line)] if isinstance(line, list) else line
        elif self._given < len(self._script):
            self._given += 1
            return self._script[self._given - 1]
        raise ModelError(f"The script has no reply to {prompt[-200:]!r}.")

    def _complete(self, line: Line, request: Request) -> Completion:
        if isinstance(line, Exception):
            raise line
        if isinstance(line, Completion):
            return line
        text, probability = (line, 1.0) if isinstance(line, str) else line
        text, _ = cut_at_stop(text, request.stop)
        if not (request.logprobs and self.abilities.logprobs):
            return Completion(text)
        logprob = math.log(max(probability, 1e-12))
        words = re.findall(r"\s*\S+", text)
        return Completion(text, tuple(Token(word, logprob, ((word, logprob),), -logprob) for word in words))
