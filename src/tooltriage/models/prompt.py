"""A prompt as data."""

import re
from dataclasses import dataclass

from tooltriage.models.protocol import Message

_FIELD = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """Instructions and worked examples, then a template. The fixed part is first, for backends to cache."""

    instructions: str
    examples: tuple[tuple[str, str], ...] = ()
    """Pairs of a user's turn and the reply to it."""
    template: str = "{question}"
    max_tokens: int = 64

    @property
    def fields(self) -> set[str]:
        return set(_FIELD.findall(self.template))

    def messages(self, **fields: str) -> tuple[Message, ...]:
        turns = [Message("system", self.instructions)]
        for asked, replied in self.examples:
            turns += [Message("user", asked), Message("assistant", replied)]
        # Not str.format: other braces in a user's template are just text.
        filled = _FIELD.sub(lambda found: fields.get(found[1], found[0]), self.template)
        return (*turns, Message("user", filled))
