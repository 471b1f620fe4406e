"""The backend for any server that speaks OpenAI's Chat Completions API."""

from tooltriage.models.openai.model import OpenAIModel

__all__ = ["OpenAIModel"]
