"""The embeddings endpoint of an OpenAI-compatible server."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from tooltriage.core.concurrency import gather, run_sync
from tooltriage.core.errors import OutageError
from tooltriage.models.embeddings.protocol import Floats
from tooltriage.models.openai.endpoint import Endpoint
from tooltriage.models.openai.rejection import Rejection

_BATCH = 32  # Some servers take no more.


class _Item(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Reply(BaseModel):
    data: list[_Item]


class RemoteEmbedder(Endpoint):
    def __init__(self, model: str, base_url: str | None, api_key: str | None) -> None:
        super().__init__(base_url, api_key, timeout=120, concurrency=4, retries=3)
        self.name = f"openai:{model}"
        self._model = model
        base = self._url.path.removesuffix("/chat/completions").removesuffix("/embeddings")
        self._url = self._url.copy_with(path=f"{base}/embeddings")

    def embed(self, texts: Sequence[str]) -> Floats:
        starts = range(0, len(texts), _BATCH)
        batches = run_sync(gather(self._embed(texts[start : start + _BATCH]) for start in starts))
        rows = [row for batch in batches for row in batch]
        if len(set(map(len, rows))) > 1:
            raise OutageError(f"{self.public_url} returned embeddings of different sizes.")
        return np.array(rows, dtype=np.float32)

    async def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        body = {"model": self._model, "input": list(texts)}
        response = await self._http.request("POST", self._url, headers=self._headers, json=body)
        if not response.is_success:
            raise self.error(Rejection.parse(response.status_code, response.text), self._model)
        try:
            items = _Reply.model_validate_json(response.content).data
        except ValidationError:
            items = []
        if len(items) != len(texts):
            raise OutageError(f"{self.public_url} did not return one embedding for each text.")
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]
