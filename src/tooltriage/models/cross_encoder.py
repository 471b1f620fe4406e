"""A Hugging Face cross-encoder, which scores how well each text answers a query."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError, MissingExtraError, one_line
from tooltriage.models.huggingface import has_local_extra, no_progress_bars

_MOST_TOKENS = 512


class CrossEncoder:
    def __init__(self, name: str) -> None:
        if not has_local_extra():
            raise MissingExtraError("A local reranker", "local")
        folder = Path(name).expanduser()
        try:
            self._model, self._tokenizer = _load(str(folder) if folder.is_dir() else name)
        except Exception as error:  # The hub, the files and the architecture each fail in their own way.
            raise InputError(f"Cannot load the reranker hf:{name}: {one_line(error)}") from error
        self._lock = threading.Lock()  # A fast tokenizer cannot be shared between threads.

    def __call__(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1. Texts go one by one, since on a CPU padding costs more than a batch saves."""
        with self._lock:
            return [self._score(query, text) for text in texts]

    def _score(self, query: str, text: str) -> float:
        import torch

        limit = min(self._tokenizer.model_max_length, _MOST_TOKENS)
        pair = (each.encode(errors="replace").decode() for each in (query, text))  # No lone surrogates.
        inputs = self._tokenizer(*pair, truncation=True, max_length=limit, return_tensors="pt")
        with torch.inference_mode():
            return float(self._model(**inputs.to(self._model.device)).logits.sigmoid())


def _load(source: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    if AutoConfig.from_pretrained(source).num_labels != 1:
        raise ValueError("it is not a cross-encoder with one score")
    with no_progress_bars():
        model, loading = AutoModelForSequenceClassification.from_pretrained(
            source, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    if loading["missing_keys"]:  # They would be random, and the scores would mean nothing.
        raise ValueError("it lacks the weights of a cross-encoder")
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), AutoTokenizer.from_pretrained(source)
