"""What search needs from an embedding model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"


@runtime_checkable
class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Recorded in a policy's setup, so it must change when the model does."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """One row for each text, of any length. It may be called from several threads."""
