"""What a caller gets back."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class SandboxResult:
    """The outcome of one call. `error` is None exactly when `ok` is true."""

    ok: bool
    value: Any = None
    stdout: str = ""
    error: str | None = None

    @property
    def error_type(self) -> str | None:
        """The name of the exception's class, or of the limit that was passed, such as `TimeoutError`."""
        return self.error and self.error.partition("\n")[0].partition(":")[0]


class SandboxError(RuntimeError):
    """The sandbox cannot start, or cannot confine code as required. Never caused by the code it runs."""


class SandboxWarning(RuntimeWarning):
    """The libraries that were asked for cannot be had on this machine."""
