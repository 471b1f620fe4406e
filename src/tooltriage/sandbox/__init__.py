"""Run untrusted Python in a confined, single-use process."""

from .box import Sandbox
from .result import SandboxError, SandboxResult, SandboxWarning

__all__ = ["Sandbox", "SandboxError", "SandboxResult", "SandboxWarning"]
