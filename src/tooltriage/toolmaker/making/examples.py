"""The examples that tools are made from, and the ways in which a function's arguments may stand in one."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.readers.options import AUTOMATIC, ReadOptions
from tooltriage.readers.questions import QuestionSource, read_questions
from tooltriage.readers.sources import Structured, only_one, read_sources
from tooltriage.sandbox import SandboxResult
from tooltriage.toolmaker.cells import Labels, best_first
from tooltriage.toolmaker.records import Function, Label
from tooltriage.toolmaker.running import takes_table
from tooltriage.toolmaker.signature import Parameter, signature
from tooltriage.toolmaker.tables import column_kinds
from tooltriage.toolmaker.units import written_unit
from tooltriage.toolmaker.values import Value, find_values, shape, spellings, words_in
from tooltriage.toolmaker.verification import Check, is_right, tool_answer
from tooltriage.toolmaker.wording import tidy

Arguments = dict[str, Any]
_MOST_BINDINGS = 5000
_ABSENT = object()


@dataclass(frozen=True)
class Solution:
    """A function that was written for one example, and its arguments there."""

    function: Function
    arguments: Arguments
    is_likeliest: bool = True
    """Of the functions that its program may stand for."""


@dataclass(eq=False)
class Member:
    question: Question
    answers: tuple[str, ...]
    label: Label = "labelled"
    family: str | None = None
    solutions: list[Solution] = field(default_factory=list)
    """From programs that gave its answer."""
    requests: int = 0
    tokens: int = 0
    reason: str | None = None
    """Why it has no tool."""

    @cached_property
    def text(self) -> str:
        return tidy(self.question.text)

    @cached_property
    def values(self) -> list[Value]:
        return find_values(self.text, self.question.table)

    @cached_property
    def shape(self) -> tuple[str, ...]:
        return shape(self.text, self.question.table)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return column_kinds(self.question.table) if self.question.table else ()

    @property
    def kinds(self) -> tuple[object, ...]:
        return self.columns, *sorted(word for word in self.shape if word.startswith("<"))

    def spells(self, value: object) -> bool:
        return isinstance(value, str) and any(spellings(value, self.text))

    def check(self, arguments: Mapping[str, Any]) -> Check:
        return Check(self.question, arguments, self.answers)

    def cells(self, arguments: Mapping[str, Any]) -> dict[str, Labels]:
        """Where the table has the arguments that the text lacks."""
        unused, written, found = best_first(self.question), [each.value for each in self.values], {}
        for name, value in arguments.items():
            if value not in written and (figure := next((e for e in unused if e.value == value), None)):
                unused.remove(figure)
                found[name] = figure.labels
        return found

    def answer_from(self, value: object) -> str | None:
        return tool_answer(SandboxResult(ok=True, value=value), self.question)

    def is_answered_by(self, value: object) -> bool:
        answer = self.answer_from(value)
        return answer is not None and is_right(answer, self.answers, self.question.choices)


Examples = QuestionSource | Sequence[Member]


def read_members(source: Examples, options: ReadOptions = AUTOMATIC) -> list[Member]:
    """A question that is given twice with one answer is no unseen example of itself."""
    records: Any = source if isinstance(source, str | os.PathLike) else list(source)
    if isinstance(records, list) and records and isinstance(records[0], Member):
        return records
    examples, families = read_questions(records, options), _families(records, options)
    members = {
        (each.question, each.answers): Member(each.question, each.answers, family=family)
        for each, family in zip(examples, families or [None] * len(examples), strict=True)
    }
    answered = {question for question, answers in members if answers}
    return [each for each in members.values() if each.answers or each.question not in answered]


def _families(source: str | Path | Sequence[Any], options: ReadOptions) -> list[str | None]:
    records: Any = source
    if not isinstance(source, Sequence) or isinstance(source, str):
        if not Path(source).is_file():  # A pipe cannot be read again.
            return []
        with suppress(InputError):  # Raised unless every record has the column.
            named = read_questions(source, replace(options, answer_column="family"))
            return [each.answers[0] if each.answers else None for each in named]
        content = (
            only_one(read_sources(source, options, bool), source) if ".json" in Path(source).suffix else None
        )
        records = content.value if isinstance(content, Structured) and isinstance(content.value, list) else []
    given = (each.get("family") if isinstance(each, Mapping) else None for each in records)
    return [None if each in (None, "") else str(each) for each in given]


def bindings(function: Function, member: Member) -> list[Arguments]:
    """The ways to give each parameter a value of its own from the example, in the text's order first."""
    parameters = signature(function).parameters
    if takes_table(function) and not member.question.table:
        return []
    options = [list(_options(each, member, takes_table(function))) for each in parameters.values()]
    distinct = (
        {name: value for name, (_, value) in zip(parameters, choice, strict=True) if value is not _ABSENT}
        for choice in islice(product(*options), 20 * _MOST_BINDINGS)
        if len(places := [place for place, _ in choice if place is not None]) == len(set(places))
    )
    return list({repr(each): each for each in islice(distinct, _MOST_BINDINGS)}.values())


def _options(parameter: Parameter, member: Member, has_rows: bool) -> Iterator[tuple[object, Any]]:
    """Each value that fits, after its place."""
    found: list[tuple[object, Any]] = []
    numbers = [each for each in member.values if each.kind == "number"]
    if parameter.choices or parameter.type == "bool":
        found = [(None, each) for each in parameter.choices or (False, True)]
    elif parameter.is_number and not parameter.is_list:
        units = {each: written_unit(member.text, each)[0] if parameter.unit else None for each in numbers}
        # In a long text, numbers with a unit that fits are far likelier than bare ones.
        for each in sorted(numbers, key=lambda each: units[each] is None):
            found.append((each.start, parameter.converted(each.value, units[each], parameter.unit)))
        if not has_rows:
            found += [(each.place, each.value) for each in best_first(member.question)]
    else:
        values = [each for each in member.values if each.kind != "date parts" and each.kind != "number"]
        found = [(each.start, each.value) for each in values]
        if parameter.is_number:
            found.append((None, [each.value for each in numbers]))
        elif parameter.type is None:
            found += [(each.start, each.value) for each in numbers]
        elif not found:
            found = [(each.start, each.value) for each in words_in(member.text)]
    yield from (
        (place, value) for place, value in found if value is not None and not parameter.problem(value)
    )
    if not parameter.is_required:
        yield None, _ABSENT
