"""Int8 linear layers for CPUs.

Plain int8 turns language models into gibberish, because a few activation channels are far larger than
the rest. Two exact changes of basis, applied to weights and activations alike, tame them before rounding:
a scale per channel, then a Hadamard rotation of each block of channels.

torch has deprecated the kernel used here, but its successor decodes four times slower on AVX2. So all use
of it stays in this file, and the caller falls back to fp32 if `quantize` fails.
"""

import ctypes
import math
import sys
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor, nn

_BLOCK = 64
# AVX2 adds two products in 16 bits, which leaves 8 bits for one factor and 7 for the other.
_ACTIVATION_LEVELS = 127
_WEIGHT_LEVELS = 63
_SLICE = 512
"""Rows widened to fp32 at a time. The whole output layer would take a gigabyte for each copy."""
_MAX_DIVERGENCE = 0.25
_RECHECKED_TOKENS = 6
_PREDICTIONS = "predictions"

Rounded = dict[str, Tensor]
"""One layer's int8 rows, and the scales and offset that go with them."""


class QuantizationError(Exception):
    """The int8 model does not predict what the original does."""


@torch.inference_mode()
def quantize(model: nn.Module, probe: list[int]) -> dict[str, Tensor]:
    """What `restore` needs, with the scales fitted on `probe`. The model is unusable afterwards."""
    pending = {name: _Pending(layer) for name, layer in model.named_modules() if type(layer) is nn.Linear}
    for name, layer in pending.items():
        model.set_submodule(name, layer)
    _widen_the_rest(model)
    expected = _log_probabilities(model, probe)
    for layer in pending.values():
        layer.fitting = False
    found = _checked(model, probe, expected)
    stored = {
        f"{name}:{part}": tensor for name, layer in pending.items() for part, tensor in layer.rounded.items()
    }
    return {**stored, _PREDICTIONS: found[:_RECHECKED_TOKENS].clone()}


@torch.inference_mode()
def restore(model: nn.Module, probe: list[int], stored: dict[str, Tensor]) -> None:
    """Put in place what `quantize` made of this model, and check that it predicts what it did then.

    `stored` is emptied layer by layer, so that the weights are never in memory twice.
    """
    layers: dict[str, Rounded] = defaultdict(dict)
    for key in sorted(stored.keys() - {_PREDICTIONS}):
        name, part = key.split(":")
        layers[name][part] = stored.pop(key)
    names = list(layers)
    # The kernel lays out each layer's weights on one core, and that is most of a warm load.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool, warnings.catch_warnings(action="ignore"):
        for name, layer in zip(
            names, pool.map(lambda name: Int8Linear(layers.pop(name)), names), strict=True
        ):
            model.set_submodule(name, layer)
            _release_freed_memory()
    _widen_the_rest(model)
    _checked(model, probe[:_RECHECKED_TOKENS], stored.pop(_PREDICTIONS))


def _release_freed_memory() -> None:
    """glibc would keep the gaps that each layer's scratch copies leave: gigabytes in all."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _widen_the_rest(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if type(layer) is nn.Embedding:
            model.set_submodule(name, _Lookup(layer))
    model.float()


def _checked(model: nn.Module, tokens: list[int], expected: Tensor) -> Tensor:
    found = _log_probabilities(model, tokens)
    divergence = float((expected.exp() * (expected - found)).sum(-1).mean())
    if not divergence <= _MAX_DIVERGENCE:
        raise QuantizationError(f"its predictions differ from fp32 by {divergence:.2f} nats")
    return found


def _log_probabilities(model: nn.Module, tokens: list[int]) -> Tensor:
    return torch.log_softmax(model(torch.tensor([tokens]), use_cache=False).logits[0], -1)


def round_layer(weight: Tensor, bias: Tensor | None, typical_input: Tensor) -> Rounded:
    balance = _balance(weight, typical_input)
    rows = torch.empty(weight.shape, dtype=torch.int8)
    scale = torch.empty(len(weight), 1, dtype=torch.float64)
    for start in range(0, len(weight), _SLICE):
        at = slice(start, start + _SLICE)
        scaled, scale[at] = _scale_rows(_rotate(weight[at] * balance), _WEIGHT_LEVELS)
        rows[at] = scaled.round_()
    rounded = {"rows": rows, "scale": scale[:, 0], "balance": balance}
    return rounded if bias is None else {**rounded, "offset": bias.float().clone()}


class Int8Linear(nn.Module):
    def __init__(self, rounded: Rounded) -> None:
        super().__init__()
        # Copies, or they would keep the whole stored file mapped.
        self.balance = rounded["balance"].clone()
        self.offset = rounded["offset"].clone() if "offset" in rounded else None
        rows, zeros = rounded["rows"], torch.zeros(len(rounded["rows"]), dtype=torch.long)
        weight = torch._make_per_channel_quantized_tensor(rows, rounded["scale"].clone(), zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(weight, None)

    def forward(self, inputs: Tensor) -> Tensor:
        # A scale per token, not per batch, keeps each row's result independent of its neighbours.
        rows, scale = _scale_rows(_rotate(inputs / self.balance), _ACTIVATION_LEVELS)
        outputs: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows, 1.0, 128, self.packed
        )
        outputs.mul_(scale)
        return outputs if self.offset is None else outputs.add_(self.offset)


class _Lookup(nn.Module):
    """An embedding table left in the checkpoint's type. Only the rows that are read get widened."""

    def __init__(self, original: nn.Embedding) -> None:
        super().__init__()
        # Not a parameter, so out of reach of `Module.float`. A copy, or the checkpoint would stay mapped.
        self.weight = original.weight.data.clone()

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float()


class _Pending(nn.Module):
    """While fitting, computes in fp32 and rounds the layer to suit its input. After that, in int8."""

    def __init__(self, original: nn.Linear) -> None:
        super().__init__()
        self.fitting = True
        self.rounded: Rounded = {}
        self.weight, self.bias = original.weight.data, getattr(original.bias, "data", None)

    def forward(self, inputs: Tensor) -> Tensor:
        _release_freed_memory()
        if self.fitting:
            self.rounded = round_layer(self.weight, self.bias, inputs)
        elif self.rounded:
            with warnings.catch_warnings(action="ignore"):
                return Int8Linear(self.rounded).forward(inputs)
        outputs = torch.cat([inputs @ rows.float().T for rows in self.weight.split(_SLICE)], -1)
        return outputs if self.bias is None else outputs + self.bias


def _balance(weight: Tensor, inputs: Tensor) -> Tensor:
    """Per-channel divisors that share the spread evenly between activations and weights."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    # The first token's activations are huge and unlike any other's.
    activity = rows[1:].square().mean(0).sqrt() if len(rows) > 1 else rows[0].abs()
    size = weight[:: max(1, len(weight) // 512)].float().square().mean(0).sqrt()
    # The medians keep a channel that the short probe left idle from being magnified.
    return ((activity + activity.median() / 2 + 1e-8) / (size + size.median() / 8 + 1e-8)).sqrt()


def _rotate(rows: Tensor) -> Tensor:
    rotation = _hadamard(math.gcd(rows.shape[-1], _BLOCK))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


def _scale_rows(rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    largest = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
    scale = largest.clamp_min_(1e-12) / levels
    return rows.div_(scale), scale


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))
