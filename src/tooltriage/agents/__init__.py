"""Standing in front of an agent that the user already has."""

from tooltriage.agents.audit import DriftWarning
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.wrapping import SkippedTurn

__all__ = ["DriftWarning", "ShadowLog", "SkippedTurn"]
