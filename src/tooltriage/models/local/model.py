"""The in-process backend."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import get_args

from tooltriage.core.errors import ContextWindowError, InputError, one_line
from tooltriage.core.usage import Usage
from tooltriage.models.huggingface import no_progress_bars
from tooltriage.models.local.batcher import Batcher
from tooltriage.models.local.chat import ChatFormat
from tooltriage.models.local.constraint import Constraints
from tooltriage.models.local.loading import Precision, best_device, best_runner, load_weights, revision
from tooltriage.models.local.sampling import Sample
from tooltriage.models.protocol import Abilities, Message, Reply, Request

_MIN_REPLY_TOKENS = 32
_THINKING_TOKENS = 2048

# Prose, names, digits and code, so that the int8 scales see each kind of activation.
_PROBE = (
    Message("user", "Why is the sky over Lisbon blue, and what is 12 * 31?"),
    Message("assistant", "Air scatters short wavelengths most, as Rayleigh showed.\n\nprint(12 * 31)  # 372"),
)


class LocalModel:
    """Any causal chat model that transformers can load, by Hugging Face name or folder.

    `precision="auto"` is int8 on a CPU, falling back to fp32, and the checkpoint's own type on a GPU.
    """

    def __init__(self, name: str, *, device: str | None = None, precision: Precision = "auto") -> None:
        if precision not in get_args(Precision):
            raise InputError(f"precision must be one of {', '.join(get_args(Precision))}, not {precision!r}.")
        self.device = device or ("cpu" if precision == "int8" else best_device())
        self.name = f"hf:{name}"
        source = str(Path(name).expanduser()) if name.startswith("~") else name
        with _loading(name):
            self._chat = ChatFormat(source)
            probe = self._chat.encode(_PROBE)
            model, self.precision = load_weights(source, self.device, precision, probe)
        self._batcher = Batcher(best_runner(model, probe))
        ends = model.generation_config.eos_token_id
        self._end_tokens = {*(ends if isinstance(ends, list) else [ends]), self._chat.tokenizer.eos_token_id}
        config = model.config.get_text_config()
        call_token = self._chat.call_token
        self._constraints = Constraints(self._chat.tokenizer, config.vocab_size, self._end_tokens, call_token)
        window = getattr(config, "max_position_embeddings", None)
        self.abilities = Abilities(
            logprobs=True, context_window=window, tool_calls=call_token is not None, enforces_schemas=True
        )
        self.cache_identity = f"{self.name} {revision(source)} {self.precision}"

    async def generate(self, request: Request) -> Reply:
        if not self.abilities.tool_calls:
            request = replace(request, tools=())
        prompt = self._chat.encode(request.messages, request.tools)
        most = request.max_tokens + _THINKING_TOKENS
        if window := self.abilities.context_window:
            most = min(most, window - len(prompt))
            if most < min(request.max_tokens, _MIN_REPLY_TOKENS):
                raise ContextWindowError(
                    f"The prompt takes {len(prompt):,} tokens, which leaves no room for a reply "
                    f"in the {window:,}-token context window of {self.name}."
                )
        samples = [
            Sample(request, at, prompt, self._chat, self._end_tokens, most, self._constraints.start(request))
            for at in request.sample_indexes
        ]
        await asyncio.wrap_future(self._batcher.submit(samples, min(request.max_tokens, most)))
        usage = Usage(
            model_calls=len(samples),
            prompt_tokens=len(prompt),
            completion_tokens=sum(sample.generated for sample in samples),
        )
        return Reply(tuple(sample.completion for sample in samples if sample.completion), usage)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """No progress bars, and one line for a model that cannot be loaded."""
    try:
        with no_progress_bars():
            yield
    except InputError:
        raise
    except Exception as error:  # The hub, the tokenizers and safetensors share no base class.
        raise InputError(
            f"Cannot load the model {name!r}. Check the name or folder, and the network: "
            f"{one_line(error, 160)}"
        ) from error
