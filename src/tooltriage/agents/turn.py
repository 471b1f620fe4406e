"""What an agent did with one turn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgentTurn:
    """A whole turn, with its tool loop. None means unknown."""

    answer: str
    tool_calls: int = 1
    """As many as the agent reports, else one."""
    tokens: int | None = None
    model_calls: int | None = None
    seconds: float | None = None
    cost: float | None = None
