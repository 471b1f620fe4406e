"""The forward passes: a fast one over shared prefixes, and a plain one that suits every architecture."""

import copy
import heapq
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from tooltriage.models.local.attention import DenseView, Run, SparseView, Step, Store

_ROOT = -1
_IDLE_CELLS = 2048


class PrefixTree:
    """Gives each token a cell. Sequences that start alike get the same cells for what they share."""

    def __init__(self, idle_cells: int) -> None:
        self._idle_cells = idle_cells
        self._cells: OrderedDict[tuple[int, int], int] = OrderedDict()
        """(The previous token's cell, token) to cell, least recently used first."""
        self._free: list[int] = []
        self.size = 0

    def place(self, sequences: Sequence[Sequence[int]]) -> tuple[list[list[int]], set[int]]:
        """Each sequence's cells, and those among them that have no content yet."""
        paths, fresh = [], set()
        for tokens in sequences:
            path, parent = [], _ROOT
            for token in tokens:
                if (parent, token) not in self._cells:
                    self._cells[parent, token] = cell = self._take_cell()
                    fresh.add(cell)
                parent = self._cells[parent, token]
                path.append(parent)
            # Touching from the end means that a cell is always evicted before its parent.
            for edge in reversed(list(zip([_ROOT, *path], tokens, strict=False))):
                self._cells.move_to_end(edge)
            paths.append(path)
        in_use = len(set().union(*paths))
        while len(self._cells) > in_use + self._idle_cells:
            heapq.heappush(self._free, self._cells.popitem(last=False)[1])
        return paths, fresh

    def _take_cell(self) -> int:
        # Lowest first, which keeps the cells in use close together.
        if self._free:
            return heapq.heappop(self._free)
        self.size += 1
        return self.size - 1


class PackedRunner:
    """Computes each distinct prefix once, whether samples, prompts or successive calls share it.

    The model must have `attention.ATTENTION` as its attention implementation.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._tree = PrefixTree(_IDLE_CELLS)
        self._store: Store = {}
        self._decoding_view = SparseView if model.device.type == "cpu" else DenseView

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
        prompts: list[Run] = []
        decoding: list[Run] = []
        for tokens, path in zip(sequences, paths, strict=True):
            if positions := [at for at, cell in enumerate(path) if cell in due]:
                due.difference_update(path)
                (prompts if len(positions) > 1 else decoding).append(Run(tokens, path, positions))
        device = self._model.device
        views = [DenseView([run], device) for run in prompts]
        if decoding:
            views.append(self._decoding_view(decoding, device))
        inputs = [(run.tokens[at], at, run.path[at]) for run in prompts + decoding for at in run.positions]
        token_ids, position_ids, cells = torch.tensor(inputs, device=device).T
        row_of = {cell: row for row, (_, _, cell) in enumerate(inputs)}
        ends = torch.tensor([row_of[path[-1]] for path in paths], device=device)
        wanted, order = ends.unique(return_inverse=True)
        logits: Tensor = self._model(
            input_ids=token_ids[None],
            position_ids=position_ids[None],
            use_cache=False,
            logits_to_keep=wanted,
            packed_step=Step(self._store, self._tree.size, cells, views),
        ).logits
        return logits[0, order]


class PlainRunner:
    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._caches: dict[tuple[int, ...], Any] = {}

    def next_logits(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        previous, self._caches = self._caches, {}
        distinct = dict.fromkeys(map(tuple, sequences))
        heirs = Counter(tokens[:-1] for tokens in distinct)
        logits = {}
        for tokens in distinct:
            cache = previous.get(tokens[:-1])
            heirs[tokens[:-1]] -= 1
            if heirs[tokens[:-1]]:
                cache = copy.deepcopy(cache)
            new = torch.tensor([tokens if cache is None else tokens[-1:]], device=self._model.device)
            output = self._model(input_ids=new, cache=cache, use_cache=True)
            self._caches[tokens] = output.get("cache")
            logits[tokens] = output.logits[0, -1].clone()
        return torch.stack([logits[tuple(tokens)] for tokens in sequences])
