"""Reading a chat request: a fresh turn that may be decided, a step of a tool loop, or neither."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tooltriage.agents.messages import read_message, read_question
from tooltriage.core.files import digest
from tooltriage.core.question import Question
from tooltriage.integrations.proxy.exchange import Call, parse_object
from tooltriage.tools.record import Tool

CHARACTERS_A_TOKEN = 4
_LARGEST_BODY = 4_000_000  # Reading more would hold up every other client.
_LONGEST_QUESTION = 20_000
_ANY_VALUE = {
    *("model", "messages", "tools", "parallel_tool_calls", "stream", "stream_options"),
    *("max_tokens", "max_completion_tokens", "stop", "reasoning_effort", "verbosity"),
    *("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty", "logit_bias"),
    *("user", "safety_identifier", "metadata", "store", "service_tier"),
    *("prompt_cache_key", "prompt_cache_retention"),
}
_ONLY_VALUE = {
    "tool_choice": "auto",
    "n": 1,
    "logprobs": False,
    "response_format": {"type": "text"},
    "modalities": ["text"],
}
_RESULTS = ("tool", "function")


@dataclass(frozen=True, repr=False)
class Chat:
    call: Call
    """As it goes to the upstream."""
    client: bytes
    body: dict[str, Any]
    asked_at: int
    """Where the last user message stands."""

    @classmethod
    def read(cls, call: Call, client: bytes) -> "Chat | None":
        if call.method != "POST" or not call.path.endswith(b"/chat/completions"):
            return None
        if len(call.body) > _LARGEST_BODY or b'"tool' not in call.body:
            return None
        body = parse_object(call.body) or {}
        messages = body.get("messages")
        if not (isinstance(body.get("model"), str) and _is_objects(messages)):
            return None
        users = [at for at, message in enumerate(body["messages"]) if message.get("role") == "user"]
        return cls(call, client, body, users[-1]) if users else None

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def loop(self) -> list[dict[str, Any]]:
        """What has passed since the user spoke."""
        return self.messages[self.asked_at + 1 :]

    @property
    def rounds(self) -> int:
        return sum(bool(message.get("tool_calls")) for message in self.loop)

    @property
    def tool_results(self) -> int:
        return sum(message.get("role") in _RESULTS for message in self.loop)

    @property
    def unstreamed(self) -> dict[str, Any]:
        return {name: value for name, value in self.body.items() if name not in ("stream", "stream_options")}

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes to keep."""
        return 2 * len(self.call.body) + 8000

    @property
    def is_decidable(self) -> bool:
        """A fresh turn of plain text that leaves tools to the model, with no field that we do not know."""
        tools = self.body.get("tools")
        return (
            not self.loop
            and all(
                name in _ANY_VALUE or value is None or value == _ONLY_VALUE.get(name)
                for name, value in self.body.items()
            )
            and isinstance(self.body.get("stream_options") or {}, dict)
            and isinstance(tools, list)
            and bool(tools)
            and all(map(_is_function, tools))
            and 0 < len(self.question.text) <= _LONGEST_QUESTION
        )

    @cached_property
    def question(self) -> Question:
        """Empty if only the agent can take the turn."""
        return read_question(list(map(read_message, self.messages)), sees_tool_results=True) or Question("")

    @cached_property
    def tools(self) -> list[Tool]:
        functions = (each["function"] for each in self.body["tools"])
        return [Tool(each["name"], str(each.get("description") or "")) for each in functions]

    @property
    def prompt_tokens(self) -> float:
        return len(self.call.body) / CHARACTERS_A_TOKEN

    @property
    def loop_tokens(self) -> float:
        return len(json.dumps(self.loop)) / CHARACTERS_A_TOKEN

    @cached_property
    def turn_id(self) -> str:
        """The same in each request of a tool loop. Some agents rewrite their system prompt as they go."""
        said = [each for each in self.messages[: self.asked_at + 1] if each.get("role") == "user"]
        return digest([self.client.hex(), self.model, [each.get("content") for each in said]])


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _is_function(tool: object) -> bool:
    function = tool.get("function") if isinstance(tool, dict) else None
    name = function.get("name") if isinstance(function, dict) else None
    return isinstance(name, str) and bool(name.strip())
