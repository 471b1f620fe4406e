"""A verified question with its arguments cut out. Another question must have every word that is left."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tooltriage.toolmaker.values import Value, find_values, spellings, words_in

_NEXT_WORD = re.compile(r"[ -]?([^\W\d_]{1,3})\b")
_CLOSING = " .?"


@dataclass(frozen=True)
class Wording:
    text: str
    slots: tuple[tuple[str, Value], ...]
    """Each parameter, and the value that the question had for it, in order."""
    fixed: Mapping[str, Any]
    """Arguments that the words imply, as "a man" does."""

    @classmethod
    def of(cls, text: str, arguments: Mapping[str, Any], *, has_table: bool) -> "Wording":
        """A value that stands twice is not cut out, since nothing shows which of the two counts."""
        text = tidy(text)
        values, given = find_values(text), list(arguments.values())
        places = {name: _places(value, text, values, has_table) for name, value in arguments.items()}
        slots = sorted(
            ((name, at[0]) for name, at in places.items() if len(at) == 1 == given.count(arguments[name])),
            key=lambda slot: slot[1].start,
        )
        # An argument that is found in no one place, or inside another, may depend on any of the values.
        is_clear = all(left.end <= right.start for (_, left), (_, right) in pairwise(slots))
        if not is_clear or any(at and name not in dict(slots) for name, at in places.items()):
            slots = []
        cut = dict(slots)
        return cls(text, tuple(slots), {name: value for name, value in arguments.items() if name not in cut})

    @property
    def template(self) -> str:
        return self.write({name: f"{{{name}}}" for name, _ in self.slots})

    def write(self, values: Mapping[str, Any], ends: Mapping[str, int] | None = None) -> str:
        """The question with other values. `ends` are for those that bring their own unit."""
        parts, at = [], 0
        for name, slot in self.slots:
            end = (ends or {}).get(name)
            items = values[name] if isinstance(values[name], list) else [values[name]]
            between = ", " if "," in self.text[slot.start : slot.end] or slot.kind == "numbers" else " "
            parts += [self.text[at : slot.start], "" if end else slot.currency, between.join(map(str, items))]
            at = end or slot.end
        return "".join([*parts, self.text[at:]])

    def read(self, text: str, values: Sequence[Value]) -> dict[str, Value] | None:
        """The value in each slot, if a `tidy` question has this wording. Only case may differ."""
        found, ours, theirs = {}, 0, 0
        for name, slot in self.slots:
            words = self.text[ours : slot.start]
            if text[theirs : theirs + len(words)].lower() != words.lower():
                return None
            value = _at(theirs + len(words), slot, text, values)
            # Case does tell mg from Mg.
            if value is None or _next_word(text, value) != _next_word(self.text, slot):
                return None
            found[name], ours, theirs = value, slot.end, value.end
        return (
            found
            if text[theirs:].rstrip(_CLOSING).lower() == self.text[ours:].rstrip(_CLOSING).lower()
            else None
        )

    def arguments(self, found: Mapping[str, Value]) -> dict[str, Any]:
        return {name: value.value for name, value in found.items()} | dict(self.fixed)


def tidy(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text).strip()


def _places(argument: object, text: str, values: Sequence[Value], has_table: bool) -> list[Value]:
    if isinstance(argument, bool):
        return []
    if isinstance(argument, str) and has_table:
        return [Value("name", argument, *span) for span in spellings(argument, text)]
    if found := {each.start: each for each in reversed(values) if each.value == argument}:
        return list(found.values())
    return [each for each in words_in(text) if each.value == argument]


def _at(start: int, slot: Value, text: str, values: Sequence[Value]) -> Value | None:
    if slot.kind == "word":
        return next((each for each in words_in(text) if each.start == start), None)
    fitting = [
        each for each in values if (each.start, each.kind, each.currency) == (start, slot.kind, slot.currency)
    ]
    # Two cells may be spelt alike, such as "paid" and "Paid".
    return fitting[0] if fitting and not any(each.end == fitting[0].end for each in fitting[1:]) else None


def _next_word(text: str, value: Value) -> str:
    found = _NEXT_WORD.match(text, value.end) if value.kind == "number" else None
    return found[1] if found else ""
