"""Call tools only when the model needs them."""

from tooltriage.core.errors import InputError, ModelError, OutageError, TooltriageError
from tooltriage.core.result import Decision, Result
from tooltriage.core.usage import Limits, Usage
from tooltriage.decide.policy import Policy
from tooltriage.models import load_model
from tooltriage.router import Router
from tooltriage.toolmaker import Toolbox
from tooltriage.tools.record import Tool, ToolError, tool
from tooltriage.tools.retrieval.retriever import Retriever

__all__ = [
    "Decision",
    "InputError",
    "Limits",
    "ModelError",
    "OutageError",
    "Policy",
    "Result",
    "Retriever",
    "Router",
    "Tool",
    "ToolError",
    "Toolbox",
    "TooltriageError",
    "Usage",
    "load_model",
    "tool",
]
