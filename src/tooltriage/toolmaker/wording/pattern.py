"""The wording that a family's questions share, and reading arguments from a question that has it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

from pydantic import BaseModel, Field

from tooltriage.toolmaker.wording.reading import Reading, Token
from tooltriage.toolmaker.wording.vocabulary import CUES

_SLOT = re.compile(r"<\w+>")


class Gap(BaseModel):
    """Where the examples differ in words that are neither cues nor values."""

    shortest: int = Field(ge=0)
    longest: int = Field(ge=0)
    only: list[str] | None = None
    """Set where the examples keep repeating a few phrases: a new one might mean something else."""

    def admits(self, words: Sequence[str]) -> bool:
        return self.only is None or " ".join(words) in self.only


class Source(BaseModel):
    """Where in a question one argument stands: in its nth mention, or else in its nth gap."""

    mention: int | None = Field(default=None, ge=0)
    gap: int = Field(default=0, ge=0)
    as_text: bool = False
    item: tuple[int, int] | None = None
    """One item of a list: its index, and the length that the list must have."""

    def take(self, reading: Reading, gaps: Sequence[str]) -> Any:
        """Raises IndexError if the question has no such value."""
        if self.mention is None:
            return gaps[self.gap]
        mention = reading.mentions[self.mention]
        if self.item is None:
            return mention.text if self.as_text else mention.value
        if not isinstance(mention.value, list) or len(mention.value) != self.item[1]:
            raise IndexError(self.item)
        return mention.value[self.item[0]]


class Pattern(BaseModel):
    parts: list[str | Gap]
    constants: dict[int, Any] = {}
    """Mentions with one value in every example. Nothing shows that the tool is right for another."""
    twins: list[tuple[int, int]] = []
    """Mentions that are equal in every example. Nothing shows that the tool tells them apart."""
    scene: bool = False
    """Whether sentences may introduce the table."""
    arguments: dict[str, Source] = {}

    @cached_property
    def words(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @cached_property
    def skeleton(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if word in CUES or _SLOT.fullmatch(word))

    def read_arguments(self, reading: Reading) -> dict[str, Any] | None:
        """None unless the question has this wording."""
        if (gaps := self.match(reading)) is None:
            return None
        try:
            return {name: source.take(reading, gaps) for name, source in self.arguments.items()}
        except IndexError:
            return None

    def match(self, reading: Reading) -> list[str] | None:
        """The text in each gap, if the question has this wording."""
        if not reading.vocabulary.issuperset(self.words):
            return None
        if reading.skeleton != self.skeleton or (reading.has_scene and not self.scene):
            return None
        values = dict(enumerate(mention.value for mention in reading.mentions))
        if any(values.get(at) != value for at, value in self.constants.items()):
            return None
        if any(values.get(left) != values.get(right) for left, right in self.twins):
            return None
        # For each number of tokens read so far, one way to have filled the gaps.
        ways: dict[int, list[str]] = {0: []}
        for part in self.parts:
            ways = {
                end: gaps for at, so_far in ways.items() for end, gaps in _steps(part, reading, at, so_far)
            }
        return ways.get(len(reading.tokens))


def _steps(part: str | Gap, reading: Reading, at: int, gaps: list[str]) -> Iterator[tuple[int, list[str]]]:
    if isinstance(part, str):
        if reading.words[at : at + 1] == (part,):
            yield at + 1, gaps
        return
    for end in range(at + part.shortest, min(at + part.longest, len(reading.tokens)) + 1):
        if part.admits(reading.words[at:end]):
            yield end, [*gaps, _text(reading, reading.tokens[at:end])]


def _text(reading: Reading, tokens: Sequence[Token]) -> str:
    return reading.question.text[tokens[0].start : tokens[-1].end] if tokens else ""


def learn_pattern(readings: Sequence[Reading]) -> Pattern:
    """The narrowest pattern, with a little slack, for questions that share a skeleton."""
    parts: list[str | Gap] = []
    stretches = zip(*map(_stretches, readings), strict=True)
    for stretch, word in zip(stretches, [*readings[0].skeleton, None], strict=True):
        parts += _align(readings, stretch)
        parts += [word] if word else []
    constants = {
        at: mention.value
        for at, mention in enumerate(readings[0].mentions)
        if all(each.mentions[at].value == mention.value for each in readings)
    }
    twins = [
        (left, right)
        for left, right in combinations(range(len(readings[0].mentions)), 2)
        if all(each.mentions[left].value == each.mentions[right].value for each in readings)
    ]
    return Pattern(
        parts=parts, constants=constants, twins=twins, scene=any(each.has_scene for each in readings)
    )


def _stretches(reading: Reading) -> list[list[Token]]:
    """The plain words before, between and after the skeleton's tokens."""
    stretches: list[list[Token]] = [[]]
    for token in reading.tokens:
        if token.is_structural:
            stretches.append([])
        else:
            stretches[-1].append(token)
    return stretches


def _align(readings: Sequence[Reading], stretches: Sequence[list[Token]]) -> Iterator[str | Gap]:
    rests = list(stretches)
    for word in [*reduce(_shared, ([token.word for token in each] for each in stretches)), None]:
        ends = [[*(token.word for token in rest), None].index(word) for rest in rests]
        if any(ends):
            yield _gap(readings, [rest[:end] for rest, end in zip(rests, ends, strict=True)])
        if word:
            yield word
        rests = [rest[end + 1 :] for rest, end in zip(rests, ends, strict=True)]


def _shared(left: list[str], right: list[str]) -> list[str]:
    blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
    return [word for block in blocks for word in left[block.a : block.a + block.size]]


def _gap(readings: Sequence[Reading], fillings: Sequence[list[Token]]) -> Gap:
    seen = Counter(" ".join(token.word for token in filling) for filling in fillings)
    shortest, longest = min(map(len, fillings)), max(map(len, fillings))
    names = all(_text(each, filling).istitle() for each, filling in zip(readings, fillings, strict=True))
    # With no table to say what a question is about, even one stray, as in "1 hour", leaves a gap closed.
    strays = sum(count == 1 for count in seen.values())
    if strays <= (readings[0].question.table is None) and not names:
        return Gap(shortest=shortest, longest=longest, only=sorted(seen))
    # Slack only where lengths already vary: one word more in a one-word gap could be a qualifier.
    return Gap(shortest=min(shortest, 1), longest=longest + (longest - shortest))
