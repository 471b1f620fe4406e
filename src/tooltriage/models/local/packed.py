"""The fast forward pass: the new tokens of all sequences in one row, over one shared key-value store."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from tooltriage.models.local.attention import DenseView, Run, SparseView, Step, Store
from tooltriage.models.local.prefix_tree import PrefixTree

_IDLE_CELLS = 2048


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
