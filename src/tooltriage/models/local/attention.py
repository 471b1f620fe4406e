"""Attention over one store of keys and values, in which each sequence owns scattered cells."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

ATTENTION = "tooltriage_packed"
_GROWTH = 1024

Store = dict[nn.Module, tuple[Tensor, Tensor]]
"""Each attention layer's keys and values, as heads by cells by width."""


@dataclass
class Run:
    """One sequence, its cells, and the positions in it that this step computes."""

    tokens: Sequence[int]
    path: list[int]
    positions: list[int]


class DenseView:
    """Copies out the cells that some rows use, and masks for each row those that are not its own."""

    def __init__(self, runs: list[Run], device: torch.device) -> None:
        cells = sorted(set().union(*(run.path for run in runs)))
        column = {cell: at for at, cell in enumerate(cells)}
        blocks = []
        for run in runs:
            position = torch.full((len(cells),), len(run.path), dtype=torch.int32)
            position[[column[cell] for cell in run.path]] = torch.arange(len(run.path), dtype=torch.int32)
            blocks.append(torch.tensor(run.positions, dtype=torch.int32)[:, None] - position)
        self.cells = torch.tensor(cells, device=device)
        self.distance = torch.cat(blocks).to(device)
        """Rows by cells: how many tokens back the cell lies. Negative where the row must not see it."""

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float, window: int | None) -> Tensor:
        keys, values = keys.index_select(1, self.cells), values.index_select(1, self.cells)
        visible = self._visible(window)
        return nn.functional.scaled_dot_product_attention(
            query[None], keys[None], values[None], visible, scale=scale, enable_gqa=True
        )[0]

    def _visible(self, window: int | None) -> Tensor:
        return (self.distance >= 0) & (self.distance < window) if window else self.distance >= 0


@dataclass(frozen=True)
class _Pattern:
    shared: Tensor
    """The cells that many rows see."""
    hidden: Tensor
    """Rows by shared cells: which of them a row must not see."""
    pairs: Tensor
    """Which other keys each query meets, as a sparse matrix."""
    filled: Tensor
    """Where those pairs lie once padded to a rectangle."""


class SparseView(DenseView):
    """For decoding on a CPU: one product for the cells that rows share, and each row's own read in place.

    Masking every other row's cells would double the time of a step.
    """

    def __init__(self, runs: list[Run], device: torch.device) -> None:
        super().__init__(runs, device)
        self._patterns: dict[tuple[int | None, ...], _Pattern] = {}

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float, window: int | None) -> Tensor:
        shape = (len(query), len(keys), keys.shape[1], window)
        if shape not in self._patterns:
            self._patterns[shape] = self._pattern(*shape)
        pattern, queries = self._patterns[shape], query.flatten(0, 1) * scale
        grouped = queries.view(len(keys), -1, queries.shape[-1])
        shared = (grouped @ keys.index_select(1, pattern.shared).mT).view(*query.shape[:2], -1)
        shared = shared.masked_fill_(pattern.hidden, -torch.inf).flatten(0, 1)
        dots = torch.sparse.sampled_addmm(pattern.pairs, queries, keys.flatten(0, 1).T, beta=0)
        own = query.new_full(pattern.filled.shape, -torch.inf).masked_scatter_(pattern.filled, dots.values())
        shared, own = torch.cat([shared, own], 1).softmax(-1).tensor_split([len(pattern.shared)], 1)
        from_shared = torch.bmm(
            shared.unflatten(0, grouped.shape[:2]), values.index_select(1, pattern.shared)
        )
        from_own = nn.functional.embedding_bag(
            pattern.pairs.col_indices(),
            values.flatten(0, 1),
            pattern.pairs.crow_indices()[:-1],
            mode="sum",
            per_sample_weights=own.masked_select(pattern.filled),
        )
        return (from_shared.flatten(0, 1) + from_own).view(*query.shape[:2], -1)

    def _pattern(self, heads: int, key_heads: int, capacity: int, window: int | None) -> _Pattern:
        visible = self._visible(window)
        # Where reading a cell in place, row by row, starts to cost more than copying it out.
        is_shared = visible.sum(0) > 2 + len(visible) // 6
        own = visible & ~is_shared
        head_starts = torch.arange(heads) // (heads // key_heads) * capacity
        columns = (head_starts[:, None] + self.cells[own.nonzero()[:, 1]]).flatten()
        counts = own.sum(1).repeat(heads)
        pairs = torch.sparse_csr_tensor(
            nn.functional.pad(counts.cumsum(0), (1, 0)),
            columns,
            torch.zeros(len(columns)),
            (len(counts), key_heads * capacity),
            check_invariants=False,
        )
        filled = torch.arange(int(counts.max())) < counts[:, None]
        return _Pattern(self.cells[is_shared], ~visible[:, is_shared], pairs, filled)


@dataclass
class Step:
    """What attention needs to know about one forward pass."""

    store: Store
    size: int
    cells: Tensor
    """Where each input row's key and value go."""
    views: list[DenseView]
    """Each covers the next few input rows."""
    written: set[nn.Module] = field(default_factory=set)

    def write(self, layer: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer in self.written:
            raise NotImplementedError("a layer that attends twice in a pass would overwrite its own cells")
        self.written.add(layer)
        keys, values = self.store.get(layer, (key[:, :0], value[:, :0]))
        if keys.shape[1] < self.size:
            padding = (0, 0, 0, self.size + _GROWTH - keys.shape[1])
            keys, values = (nn.functional.pad(stored, padding).contiguous() for stored in (keys, values))
            self.store[layer] = keys, values
        keys[:, self.cells], values[:, self.cells] = key, value
        return keys, values


def _attend(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed_step: Step,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if any(each is not None for each in (attention_mask, options.get("softcap"), options.get("s_aux"))):
        raise NotImplementedError("packed attention has no masks of a model's own, logit caps or sinks")
    if sliding_window is None and _slides(layer):
        raise NotImplementedError("this layer leaves its window to a mask")
    keys, values = packed_step.write(layer, key[0], value[0])
    scale = scaling or query.shape[-1] ** -0.5
    queries = query[0].split([len(view.distance) for view in packed_step.views], dim=1)
    outputs = [
        view.attend(rows, keys, values, scale, sliding_window)
        for view, rows in zip(packed_step.views, queries, strict=True)
    ]
    return torch.cat(outputs, dim=1).transpose(0, 1).contiguous()[None], None


def _slides(layer: Any) -> bool:
    if kinds := getattr(layer.config, "layer_types", None):
        return bool(kinds[layer.layer_idx] == "sliding_attention")
    return bool(getattr(layer.config, "sliding_window", None))


AttentionInterface.register(ATTENTION, _attend)

# torch warns, once, that sparse tensors are in beta. The check at load covers that.
with warnings.catch_warnings(action="ignore"):
    torch.ones(1, 1).to_sparse_csr()
