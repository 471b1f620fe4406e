"""Loading weights, and choosing the fastest way to run them that passes a check."""

import warnings
from collections.abc import Sequence
from typing import Literal, Protocol

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel

from tooltriage.core.errors import one_line
from tooltriage.models.local import attention, int8, packed
from tooltriage.models.local.plain import PlainRunner
from tooltriage.models.local.weight_cache import WeightCache

Precision = Literal["auto", "int8", "fp32"]


class Runner(Protocol):
    def next_logits(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The logits of the token after each sequence, one row each."""


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def load_weights(
    name: str, device: str, precision: Precision, probe: list[int]
) -> tuple[PreTrainedModel, str]:
    """The model, and the precision that it ended up in."""
    if device != "cpu" and precision == "auto":
        model = _pretrained(name, "auto", device)
        return model, str(model.dtype).removeprefix("torch.")
    if precision != "fp32" and (converted := _in_int8(name, device, probe)) is not None:
        return converted, "int8"
    return _pretrained(name, torch.float32, device), "fp32"


def _in_int8(name: str, device: str, probe: list[int]) -> PreTrainedModel | None:
    """A missing kernel, an unusual architecture or a damaged file can fail in any way."""
    model, cache = _pretrained(name, "auto", device), WeightCache(name)
    if stored := cache.read():
        try:
            int8.restore(model, probe, stored)
            return model
        except Exception:
            cache.discard()
            model = _pretrained(name, "auto", device)
    try:
        stored = int8.quantize(model, probe)
        cache.write(stored)
        model = _pretrained(name, "auto", device)
        # From the file if it was written, since the system can drop those pages when memory is short.
        stored = cache.read() or stored
        int8.restore(model, probe, stored)
    except Exception as error:
        warnings.warn(f"{name} runs in fp32, as int8 failed: {one_line(error, 120)}", stacklevel=2)
        return None
    return model


def _pretrained(name: str, dtype: str | torch.dtype, device: str) -> PreTrainedModel:
    model: PreTrainedModel = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    torch.nn.Module.to(model, device)
    return model


@torch.inference_mode()
def best_runner(model: PreTrainedModel, probe: list[int]) -> Runner:
    """The packed runner where it predicts what the plain one does."""
    plain = PlainRunner(model)
    layer_types = getattr(model.config.get_text_config(), "layer_types", None) or ()
    if not model.is_backend_compatible() or set(layer_types) - {"full_attention", "sliding_attention"}:
        return plain
    sequences = [probe[:6], probe[:3] + probe[-3:]]
    expected = plain.next_logits(sequences).float()
    original = model.config._attn_implementation
    try:
        model.set_attn_implementation(attention.ATTENTION)
        runner = packed.PackedRunner(model)
        found = runner.next_logits(sequences).float()
        if (found - expected).norm() < 0.1 * (expected - expected.mean()).norm():
            return runner
    except (NotImplementedError, TypeError, ValueError, RuntimeError, IndexError):
        pass
    model.set_attn_implementation(original)
    return plain
