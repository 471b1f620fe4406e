"""The backend for Anthropic's Messages API."""

from dataclasses import replace
from typing import Any

from tooltriage.models.openai import OpenAIModel
from tooltriage.models.openai.provider import ANTHROPIC
from tooltriage.models.protocol import Request, chat_messages
from tooltriage.wire import CHAT, MESSAGES

__all__ = ["AnthropicModel"]


class AnthropicModel(OpenAIModel):
    """It takes the options of `OpenAIModel`, with ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY as defaults."""

    _provider = ANTHROPIC
    _codec = MESSAGES

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        # The API has none of these, except stop strings, which it refuses if they are whitespace.
        self._dialect.refused |= {"n", "seed", "logprobs", "stop", "max_completion_tokens"}

    def _body(self, request: Request, fields: dict[str, object]) -> dict[str, object]:
        said = CHAT.read_request({"messages": chat_messages(request.messages), "tools": fields.get("tools")})
        # It refuses a turn that is blank, such as an empty reply that we send back to be mended.
        turns = [replace(each, text=each.text if each.text.strip() else "") for each in said.messages]
        kept = tuple(each for each in turns if each.text or each.calls or each.role == "tool")
        return fields | MESSAGES.write_request(replace(said, model=self._model, messages=kept))
