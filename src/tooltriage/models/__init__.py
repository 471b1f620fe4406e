"""Model backends behind one protocol."""

from tooltriage.core.errors import ContextWindowError
from tooltriage.models.loading import load_model
from tooltriage.models.prompt import Prompt
from tooltriage.models.protocol import Abilities, Completion, Message, Model, Reply, Request, Token, ToolCall
from tooltriage.models.scripted import ScriptedModel

__all__ = [
    "Abilities",
    "Completion",
    "ContextWindowError",
    "Message",
    "Model",
    "Prompt",
    "Reply",
    "Request",
    "ScriptedModel",
    "Token",
    "ToolCall",
    "load_model",
]
