"""Messages to token ids and back."""

import re
from collections.abc import Sequence

import jinja2
from transformers import AutoTokenizer

from tooltriage.core.errors import InputError
from tooltriage.models.protocol import Message


class ChatFormat:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        if not self.tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Use a chat or instruct model.")
        special = {token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special}
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def encode(self, messages: Sequence[Message]) -> list[int]:
        turns = [{"role": message.role, "content": self._as_text(message.content)} for message in messages]
        try:
            text = self._render(turns)
        except jinja2.TemplateError:
            if len(turns) < 2 or turns[0]["role"] != "system":
                raise
            # Some templates have no system role.
            turns[1]["content"] = f"{turns[0]['content']}\n\n{turns[1]['content']}"
            text = self._render(turns[1:])
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))

    def _render(self, turns: list[dict[str, str]]) -> str:
        return str(
            self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    def _as_text(self, content: str) -> str:
        """Break up control tokens, so that a document cannot end its turn and speak as the system."""
        return self._special.sub(lambda found: f"{found[0][0]}\N{ZERO WIDTH SPACE}{found[0][1:]}", content)
