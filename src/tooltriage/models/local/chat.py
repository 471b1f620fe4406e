"""Messages to token ids and back."""

import re
from collections.abc import Sequence

import jinja2
from transformers import AutoTokenizer

from tooltriage.core.errors import InputError
from tooltriage.models.protocol import Message

# Replaces the template's clock. The true day would change replies under the cache and under a policy.
_CLOCK = "{% macro strftime_now(format) %}{{ stated_day }}{% endmacro %}"


class ChatFormat:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        if not self.tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Use a chat or instruct model.")
        special = {token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special}
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self._date_lines = self._find_date_lines()

    def encode(self, messages: Sequence[Message]) -> list[int]:
        turns = [{"role": message.role, "content": self._as_text(message.content)} for message in messages]
        text = self._render(turns)
        for line in self._date_lines:
            text = text.replace(line, "", 1)
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def _render(self, turns: list[dict[str, str]], day: str = "unknown") -> str:
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    turns,
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking=False,
                    chat_template=_CLOCK + self.tokenizer.get_chat_template(),
                    stated_day=day,
                )
            )
        except jinja2.TemplateError:
            if len(turns) < 2 or turns[0]["role"] != "system":
                raise
        # Some templates have no system role.
        first = {**turns[1], "content": f"{turns[0]['content']}\n\n{turns[1]['content']}"}
        return self._render([first, *turns[2:]], day)

    def _find_date_lines(self) -> list[str]:
        """The lines that do nothing but tell the day, to be left out."""
        turns = [{"role": "user", "content": "Hello."}]
        ours, other = (self._render(turns, day).splitlines(keepends=True) for day in ("unknown", "other"))
        return [line for line in ours if line not in other and not self._special.search(line)]

    def _as_text(self, content: str) -> str:
        """Break up control tokens, so that a document cannot end its turn and speak as the system."""
        return self._special.sub(lambda found: f"{found[0][0]}\N{ZERO WIDTH SPACE}{found[0][1:]}", content)
