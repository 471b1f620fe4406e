"""Messages and tools to token ids, and back to text and calls, by the model's own chat template."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import json_repair
from transformers import AutoTokenizer

from tooltriage.core.errors import InputError
from tooltriage.models.protocol import Message, ToolCall, chat_messages
from tooltriage.models.thinking import MARKS

# Replaces the template's clock. The true day would change replies under the cache and under a policy.
_CLOCK = "{% macro strftime_now(format) %}{{ stated_day }}{% endmacro %}"
# Such as <tool_call>, <|tool_call|> and [TOOL_CALLS].
_OPENS_A_CALL = re.compile(r"[<\[]\|?tool_calls?\|?[>\]]", re.IGNORECASE)
_HELLO = Message("user", "Hello.")
_MARKER = "marker_tool"

Tools = Sequence[Mapping[str, Any]]


class ChatFormat:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        if not self.tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Use a chat or instruct model.")
        added = self.tokenizer.added_tokens_decoder
        special = {id_: token.content for id_, token in added.items() if token.special}
        self._special = re.compile("|".join(map(re.escape, special.values())) or "(?!)")
        marks = "".join(map("".join, MARKS))
        self._unseen = {id_ for id_, text in special.items() if text not in marks}

        ours, other = (self._render([_HELLO], day=day) for day in ("unknown", "other"))
        changing = [line for line in ours.splitlines(True) if line not in other.splitlines(True)]
        self._date_lines = [line for line in changing if not self._special.search(line)]
        self.opening = next((opening for opening, _ in MARKS if ours.rstrip().endswith(opening)), "")
        """The start of thinking, where the template writes it for the model whatever we ask."""

        tool = {"name": _MARKER, "description": "A tool.", "parameters": {"type": "object", "properties": {}}}
        openers = [id_ for id_, token in added.items() if _OPENS_A_CALL.fullmatch(token.content)]
        self.call_token = openers[0] if openers and self._shows_marker([_HELLO], [tool]) else None
        """The token that starts a call, if the template offers tools."""
        self._call_tags = any(token.content == "</tool_call>" for token in added.values())
        called = Message("assistant", "", (ToolCall(_MARKER, "{}"),))
        self._shows_calls = self._shows_marker([_HELLO, called, Message("tool", "Done.")])

    def encode(self, messages: Sequence[Message], tools: Tools = ()) -> list[int]:
        text = self._render(messages if self._shows_calls else [*map(self._spelled_out, messages)], tools)
        for line in self._date_lines:
            text = text.replace(line, "", 1)
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, ids: list[int]) -> str:
        """Without special tokens, but for those that mark thinking."""
        seen = [id_ for id_ in ids if id_ not in self._unseen]
        return str(self.tokenizer.decode(seen, clean_up_tokenization_spaces=False))

    def read_calls(self, ids: list[int]) -> list[ToolCall]:
        """From what follows one call token. What is no call gets no name, for the caller to send back."""
        text = self.decode(ids).strip()
        try:
            found, _ = json.JSONDecoder().raw_decode(text)
            return [
                ToolCall(call["name"], json.dumps(call["arguments"], ensure_ascii=False))
                for call in (found if isinstance(found, list) else [found])
            ]
        except (ValueError, TypeError, KeyError):
            return [ToolCall("", text)]

    def _spelled_out(self, message: Message) -> Message:
        """For a template that would leave out earlier calls: they become the text that the model wrote."""
        if message.role == "tool" and self.call_token is None:
            return Message("user", message.content)
        written = [
            f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in message.calls
        ]
        if self._call_tags:
            written = [f"<tool_call>\n{call}\n</tool_call>" for call in written]
        return Message(message.role, "\n".join(filter(None, [message.content, *written])))

    def _shows_marker(self, messages: Sequence[Message], tools: Tools = ()) -> bool:
        try:
            return _MARKER in self._render(messages, tools)
        except (jinja2.TemplateError, TypeError):
            return False

    def _render(self, messages: Sequence[Message], tools: Tools = (), day: str = "unknown") -> str:
        turns = chat_messages(messages)
        for call in (call for turn in turns for call in turn.get("tool_calls", ())):
            call["function"]["arguments"] = json_repair.loads(call["function"]["arguments"])
        offered = [{"type": "function", "function": dict(each)} for each in tools] or None
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    self._defused(turns),
                    self._defused(offered),
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking=False,
                    chat_template=_CLOCK + self.tokenizer.get_chat_template(tools=offered),
                    stated_day=day,
                )
            )
        except jinja2.TemplateError:
            if len(messages) < 2 or messages[0].role != "system":
                raise
        # Some templates have no system role.
        system, first, *rest = messages
        return self._render([Message(first.role, f"{system.content}\n\n{first.content}"), *rest], tools, day)

    def _defused(self, value: Any) -> Any:
        """Break up control tokens, so that a document cannot end its turn and speak as the system."""
        if isinstance(value, dict):
            return {self._defused(key): self._defused(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self._defused, value)]
        if not isinstance(value, str):
            return value
        return self._special.sub(lambda found: f"{found[0][0]}\N{ZERO WIDTH SPACE}{found[0][1:]}", value)
