"""Reading a chat request as a turn."""

import json
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from tooltriage.agents.messages import read_message
from tooltriage.core.files import digest
from tooltriage.core.question import Question, read_question
from tooltriage.core.turn import Scope, Turn
from tooltriage.integrations.proxy.exchange import Call, parse_object
from tooltriage.models.openai.dialect import CAP_FIELDS

CHARACTERS_A_TOKEN = 4
_LARGEST_BODY = 4_000_000  # Reading more would hold up every other client.
_LONGEST_QUESTION = 20_000
SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "seed"),
    *("presence_penalty", "frequency_penalty", "logit_bias"),
)
ACCOUNTING = ("user", "safety_identifier", "metadata", "store", "service_tier", "reasoning_effort")
_ANY_VALUE = {
    *("model", "messages", "tools", "parallel_tool_calls", "stream", "stream_options"),
    *("stop", "verbosity", "prompt_cache_key", "prompt_cache_retention", *CAP_FIELDS, *SAMPLING, *ACCOUNTING),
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
    turn: Turn
    """It has no question if the request is one to pass through."""

    @classmethod
    def read(cls, call: Call, client: bytes, scope: Scope) -> "Chat | None":
        if call.method != "POST" or not call.path.endswith(b"/chat/completions"):
            return None
        if len(call.body) > _LARGEST_BODY or b'"tool' not in call.body:
            return None
        body = parse_object(call.body) or {}
        messages = body.get("messages")
        if not (isinstance(body.get("model"), str) and _is_objects(messages)):
            return None
        users = [at for at, message in enumerate(body["messages"]) if message.get("role") == "user"]
        return cls(call, client, body, users[-1], _read_turn(body, scope)) if users else None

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
    def question(self) -> Question:
        return self.turn.question or Question("")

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


def _read_turn(body: dict[str, Any], scope: Scope) -> Turn:
    tools = body.get("tools")
    if not (isinstance(tools, list) and tools and all(map(_is_function, tools))):
        return Turn(None)
    question = read_question(list(map(read_message, body["messages"]))) if _leaves_free(body) else None
    functions = [each["function"] for each in tools]
    caps = [cap for name in CAP_FIELDS if isinstance(cap := body.get(name), int)]
    stops = body["stop"] if isinstance(body.get("stop"), list) else [body.get("stop")]
    return Turn(
        question if question and len(question.text) <= _LONGEST_QUESTION else None,
        tuple(
            scope.offer(each["name"], each.get("description"), each.get("parameters")) for each in functions
        ),
        watched=True,
        most_characters=min(caps, default=inf) * CHARACTERS_A_TOKEN,
        stops=tuple(map(str, filter(None, stops))),
    )


def _leaves_free(body: dict[str, Any]) -> bool:
    """It leaves the model to choose between tools and plain text, with no field that we do not know."""
    return isinstance(body.get("stream_options") or {}, dict) and all(
        name in _ANY_VALUE or value is None or value == _ONLY_VALUE.get(name) for name, value in body.items()
    )


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _is_function(tool: object) -> bool:
    function = tool.get("function") if isinstance(tool, dict) else None
    name = function.get("name") if isinstance(function, dict) else None
    return isinstance(name, str) and bool(name.strip())
