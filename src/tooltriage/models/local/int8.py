"""Int8 linear layers for CPUs.

Plain int8 turns language models into gibberish, because a few activation channels are far larger than
the rest. Two exact changes of basis, applied to weights and activations alike, tame them before rounding:
a scale per channel, then a Hadamard rotation of each block of channels.

torch has deprecated the kernel used here, but its successor decodes four times slower on AVX2. So all use
of it stays in this file, and the caller falls back to fp32 if `quantize` fails.
"""

import math
import warnings
from functools import cache

import torch
from torch import Tensor, nn

_BLOCK = 64
# AVX2 adds two products in 16 bits, which leaves 8 bits for one factor and 7 for the other.
_ACTIVATION_LEVELS = 127
_WEIGHT_LEVELS = 63
_MAX_DIVERGENCE = 0.25


class QuantizationError(Exception):
    """The int8 model does not predict what the original does."""


@torch.inference_mode()
def quantize(model: nn.Module, probe: list[int]) -> None:
    """Convert in place, fitting the scales on `probe`. After an error the model is unusable."""
    # Layers are widened to fp32 one at a time, so the whole model is never in memory at that size.
    pending = {name: _Pending(layer) for name, layer in model.named_modules() if type(layer) is nn.Linear}
    for name, layer in pending.items():
        model.set_submodule(name, layer)
    model.float()
    expected = _log_probabilities(model, probe)
    for name, layer in pending.items():
        model.set_submodule(name, layer.finished())
    found = _log_probabilities(model, probe)
    divergence = float((expected.exp() * (expected - found)).sum(-1).mean())
    if not divergence <= _MAX_DIVERGENCE:
        raise QuantizationError(f"its predictions differ from fp32 by {divergence:.2f} nats")


def _log_probabilities(model: nn.Module, tokens: list[int]) -> Tensor:
    return torch.log_softmax(model(torch.tensor([tokens]), use_cache=False).logits[0], -1)


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, typical_input: Tensor) -> None:
        super().__init__()
        self.balance = _balance(weight, typical_input)
        self.rotation = _hadamard(math.gcd(weight.shape[1], _BLOCK))
        self.offset = None if bias is None else bias.float()
        rows, scale = _scale_rows(self._rotate(weight * self.balance), _WEIGHT_LEVELS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rounded = torch._make_per_channel_quantized_tensor(
                rows.round_().to(torch.int8),
                scale[:, 0].double(),
                torch.zeros(len(rows), dtype=torch.long),
                0,
            )
            self.packed = torch.ops.quantized.linear_prepack(rounded, None)

    def forward(self, inputs: Tensor) -> Tensor:
        # A scale per token, not per batch, keeps each row's result independent of its neighbours.
        rows, scale = _scale_rows(self._rotate(inputs / self.balance), _ACTIVATION_LEVELS)
        outputs: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows, 1.0, 128, self.packed
        )
        outputs.mul_(scale)
        return outputs if self.offset is None else outputs.add_(self.offset)

    def _rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self.rotation)) @ self.rotation).view(rows.shape)


class _Pending(nn.Module):
    """Computes in fp32, and builds the int8 layer from the input that it sees."""

    def __init__(self, original: nn.Linear) -> None:
        super().__init__()
        # In a list, the layers are out of reach of `Module.float`.
        self.stages: list[nn.Module] = [original]
        self.weight, self.bias = original.weight.data, getattr(original.bias, "data", None)

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight.float()
        self.stages.append(Int8Linear(weight, self.bias, inputs))
        return nn.functional.linear(inputs, weight, None if self.bias is None else self.bias.float())

    def finished(self) -> nn.Module:
        return self.stages[-1].float()


def _balance(weight: Tensor, inputs: Tensor) -> Tensor:
    """Per-channel divisors that share the spread evenly between activations and weights."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    # The first token's activations are huge and unlike any other's.
    activity = rows[1:].square().mean(0).sqrt() if len(rows) > 1 else rows[0].abs()
    size = weight[:: max(1, len(weight) // 512)].square().mean(0).sqrt()
    # The medians keep a channel that the short probe left idle from being magnified.
    return ((activity + activity.median() / 2 + 1e-8) / (size + size.median() / 8 + 1e-8)).sqrt()


def _scale_rows(rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    largest = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
    scale = largest.clamp_min_(1e-12) / levels
    return rows.div_(scale), scale


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))
