"""Converted weights on disk, so that only a model's first load converts them."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from transformers.utils.hub import cached_file

from tooltriage.core.errors import one_line
from tooltriage.core.files import cache_dir, digest

_FORMAT = 1
"""Raise it when the conversion changes."""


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
