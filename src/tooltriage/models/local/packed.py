"""The fast forward pass: the new tokens of all sequences in one row, over one shared key-value store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedModel

from tooltriage.models.local.prefix_tree import PrefixTree

ATTENTION = "tooltriage_packed"
_IDLE_CELLS = 1536
_GROWTH = 1024


class PackedRunner:
    """Computes each distinct prefix once, whether samples, prompts or successive calls share it.

    The model must have `ATTENTION` as its attention implementation.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._tree = PrefixTree(_IDLE_CELLS)
        self._store: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def next_logits(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        try:
            return self._forward(sequences)
        except BaseException:
            self._tree = PrefixTree(_IDLE_CELLS)  # It now lists cells that were never filled.
            raise

    def _forward(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        paths, fresh = self._tree.place(sequences)
        # Logits are not stored, so a last token runs again even if its cell is filled.
        due = fresh | {path[-1] for path in paths}
        runs = []
        for tokens, path in zip(sequences, paths, strict=True):
            if positions := [at for at, cell in enumerate(path) if cell in due]:
                due.difference_update(path)
                runs.append(_Run(tokens, path, positions))
        # Decoding rows attend together; each prompt attends alone, to just its own cells.
        decoding = [run for run in runs if len(run.positions) == 1]
        groups = [[run] for run in runs if len(run.positions) > 1] + ([decoding] if decoding else [])
        inputs = [
            (run.tokens[at], at, run.path[at]) for group in groups for run in group for at in run.positions
        ]
        device = self._model.device
        token_ids, position_ids, cells = torch.tensor(inputs, device=device).T
        row_of = {cell: row for row, (_, _, cell) in enumerate(inputs)}
        ends = torch.tensor([row_of[path[-1]] for path in paths], device=device)
        wanted, order = ends.unique(return_inverse=True)
        step = _Step(self._store, self._tree.size, cells, [_View.of(group, device) for group in groups])
        logits: Tensor = self._model(
            input_ids=token_ids[None],
            position_ids=position_ids[None],
            use_cache=False,
            logits_to_keep=wanted,
            packed_step=step,
        ).logits
        return logits[0, order]


@dataclass
class _Run:
    """One sequence, and the positions in it that this step computes."""

    tokens: Sequence[int]
    path: list[int]
    positions: list[int]


@dataclass
class _View:
    """The cells that some consecutive input rows attend to."""

    cells: Tensor | slice
    distance: Tensor
    """Rows by cells: how many tokens back the cell lies. Negative where the row must not see it."""

    @classmethod
    def of(cls, runs: list[_Run], device: torch.device) -> "_View":
        used = sorted(set().union(*(run.path for run in runs)))
        span = used[-1] + 1
        blocks = []
        for run in runs:
            position = torch.full((span,), len(run.path), dtype=torch.int32)
            position[run.path] = torch.arange(len(run.path), dtype=torch.int32)
            blocks.append(torch.tensor(run.positions, dtype=torch.int32)[:, None] - position)
        distance = torch.cat(blocks)
        # Copying out a cell costs about as much as masking it for 16 rows, on top of reading it.
        if len(used) * (len(distance) + 24) < span * (len(distance) + 8):
            return cls(torch.tensor(used, device=device), distance[:, used].to(device))
        return cls(slice(span), distance.to(device))

    def select(self, stored: Tensor) -> Tensor:
        chosen = stored[self.cells] if isinstance(self.cells, slice) else stored.index_select(0, self.cells)
        return chosen.transpose(0, 1)[None]


@dataclass
class _Step:
    store: dict[nn.Module, tuple[Tensor, Tensor]]
    """Each attention layer's keys and values, as cells by heads by width."""
    size: int
    cells: Tensor
    views: list[_View]

    def write(self, layer: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        key, value = key[0].transpose(0, 1), value[0].transpose(0, 1)
        keys, values = self.store.get(layer, (key[:0], value[:0]))
        if len(keys) < self.size:
            padding = (0, 0, 0, 0, 0, self.size + _GROWTH - len(keys))
            self.store[layer] = keys, values = (
                nn.functional.pad(keys, padding),
                nn.functional.pad(values, padding),
            )
        keys[self.cells], values[self.cells] = key, value
        return keys, values


def _attend(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed_step: _Step,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if any(options.get(name) is not None for name in ("softcap", "s_aux")):
        raise NotImplementedError("packed attention has no logit caps or attention sinks")
    keys, values = packed_step.write(layer, key, value)
    outputs = []
    queries = query.split([len(view.distance) for view in packed_step.views], dim=2)
    for view, rows in zip(packed_step.views, queries, strict=True):
        visible = view.distance >= 0
        if sliding_window:
            visible &= view.distance < sliding_window
        outputs.append(
            nn.functional.scaled_dot_product_attention(
                rows, view.select(keys), view.select(values), visible, scale=scaling, enable_gqa=True
            )
        )
    return torch.cat(outputs, dim=2).transpose(1, 2).contiguous(), None


AttentionInterface.register(ATTENTION, _attend)
