"""The forward pass that suits every architecture: one sequence at a time, with the model's own cache."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel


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
