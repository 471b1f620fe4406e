"""Loading weights, and choosing the fastest way to run them that passes a check."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.utils.hub import cached_file

from tooltriage.core.errors import one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.models.local import attention, int8
from tooltriage.models.local.forward import PackedRunner, PlainRunner

_FORMAT = 1
"""Raise it when the conversion changes."""
Precision = Literal["auto", "int8", "fp32"]


@dataclass(frozen=True)
class WeightCache:
    """One file for each model, which a new revision replaces."""

    source: str

    def read(self) -> dict[str, Tensor] | None:
        with suppress(OSError, SafetensorError), safe_open(self._path, "pt") as file:
            if file.metadata() == self._identity:
                names = file.keys()
                return {name: file.get_tensor(name) for name in names}
        return None

    def write(self, tensors: dict[str, Tensor]) -> None:
        # One scratch name under a lock, so that killed runs do not pile up gigabytes.
        scratch = self._path.with_suffix(".tmp")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout), FileLock(self._path.with_suffix(".lock"), timeout=0):
                try:
                    save_file(tensors, scratch, self._identity)
                    scratch.replace(self._path)
                finally:
                    scratch.unlink(missing_ok=True)
        except (OSError, SafetensorError) as error:
            warnings.warn(f"Cannot keep the converted weights: {one_line(error)}", stacklevel=2)

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    @property
    def _path(self) -> Path:
        folder = Path(self.source)
        name = str(folder.resolve()) if folder.is_dir() else self.source
        return cache_dir("weights") / f"{digest(name)}.safetensors"

    @property
    def _identity(self) -> dict[str, str]:
        return {"format": str(_FORMAT), "revision": revision(self.source)}


def revision(source: str) -> str:
    """Changes when the weights do: the hub's commit, or the state of a folder's files."""
    if not Path(source).is_dir():
        return Path(str(cached_file(source, "config.json", local_files_only=True))).parent.name
    files = [file for file in sorted(Path(source).iterdir()) if file.is_file()]
    return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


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


@dataclass
class ByLength:
    """LongRoPE gives every position other frequencies once a sequence passes a length.

    So short and long sequences can share neither a pass nor any keys.
    """

    limit: int
    short: Runner
    long: Runner

    def next_logits(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        rows: dict[int, Tensor] = {}
        for runner, is_long in ((self.short, False), (self.long, True)):
            if own := {at: ids for at, ids in enumerate(sequences) if (len(ids) > self.limit) == is_long}:
                rows.update(zip(own, runner.next_logits(list(own.values())), strict=True))
        return torch.stack([rows[at] for at in sorted(rows)])


def best_runner(model: PreTrainedModel, probe: list[int]) -> Runner:
    kind = PackedRunner if _can_pack(model, probe) else PlainRunner
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    for each in (rope, *rope.values()):  # Some models have one for each type of layer.
        if isinstance(each, dict) and each.get("rope_type") == "longrope":
            return ByLength(each["original_max_position_embeddings"], kind(model), kind(model))
    return kind(model)


@torch.inference_mode()
def _can_pack(model: PreTrainedModel, probe: list[int]) -> bool:
    """Whether the packed runner predicts what the plain one does. If so, the model is left set up for it."""
    layer_types = getattr(model.config.get_text_config(), "layer_types", None) or ()
    if not model.is_backend_compatible() or set(layer_types) - {"full_attention", "sliding_attention"}:
        return False
    sequences = [probe[:6], probe[:3] + probe[-3:]]
    expected = PlainRunner(model).next_logits(sequences).float()
    original = model.config._attn_implementation
    with suppress(NotImplementedError, AttributeError, TypeError, ValueError, RuntimeError, IndexError):
        model.set_attn_implementation(attention.ATTENTION)
        runner = PackedRunner(model)
        runner.next_logits([each[:4] for each in sequences])  # So that stored keys are read too.
        found = runner.next_logits(sequences).float()
        if (found - expected).norm() < 0.1 * (expected - expected.mean()).norm():
            return True
    model.set_attn_implementation(original)
    return False
