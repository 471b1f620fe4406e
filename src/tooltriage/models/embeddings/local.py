"""A sentence-transformers model, run in this process with plain transformers."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tooltriage.core.errors import InputError, one_line
from tooltriage.models.embeddings.protocol import Floats
from tooltriage.models.huggingface import no_progress_bars

_BATCH = 32
_MOST_TOKENS = 512


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        self.name = f"hf:{name}"
        folder = Path(name).expanduser()
        files = sorted(folder.resolve().glob("*.*")) if folder.is_dir() else []
        self.cache_identity = [self.name, *(f"{file} {file.lstat().st_mtime_ns}" for file in files)]
        self._source = str(folder) if files else name
        self._encoder: _Encoder | None = None
        self._lock = threading.Lock()  # A fast tokenizer cannot be shared between threads.

    def embed(self, texts: Sequence[str]) -> Floats:
        # Texts of like length share a batch, so that little of it is padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        with self._lock:
            encoder = self._encoder = self._encoder or self._load()
            batches = [
                encoder.encode([texts[at] for at in order[start : start + _BATCH]])
                for start in range(0, len(order), _BATCH)
            ]
        return np.concatenate(batches)[order.argsort()]

    def _load(self) -> "_Encoder":
        try:
            return _Encoder(self._source)
        except Exception as error:  # The hub, the files and the architecture each fail in their own way.
            raise InputError(f"Cannot load the embedding model {self.name}: {one_line(error)}") from error


class _Encoder:
    def __init__(self, source: str) -> None:
        import torch
        from transformers import AutoModel, AutoTokenizer

        with no_progress_bars():
            self._model = AutoModel.from_pretrained(source, dtype=torch.float32, use_safetensors=True)
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        self._tokenizer = AutoTokenizer.from_pretrained(source, padding_side="right")
        self._pooling = _pooling_settings(source)

    def encode(self, texts: list[str]) -> Floats:
        import torch

        limit = min(self._tokenizer.model_max_length, _MOST_TOKENS)
        inputs = self._tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        with torch.inference_mode():
            states = self._model(**inputs.to(self._model.device)).last_hidden_state
            mask = inputs["attention_mask"]
            if self._pooling.get("pooling_mode_cls_token"):
                pooled = states[:, 0]
            elif self._pooling.get("pooling_mode_lasttoken"):
                pooled = states[range(len(texts)), mask.sum(1) - 1]
            else:
                pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            return np.array(pooled.cpu().numpy(), dtype=np.float32)


def _pooling_settings(source: str) -> dict[str, object]:
    from transformers.utils.hub import cached_file

    try:
        path = cached_file(source, "1_Pooling/config.json")
    except OSError:
        return {}
    return json.loads(Path(path).read_bytes()) if path else {}
