"""What a tool's cases show it to be right for: their wordings, and the values that they cover."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from tooltriage.core.errors import one_line
from tooltriage.core.numbers import parse_number
from tooltriage.core.question import Question
from tooltriage.core.table import Table
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.signature import Signature, signature
from tooltriage.toolmaker.tables import table_problem
from tooltriage.toolmaker.units import measures, units_in
from tooltriage.toolmaker.values import LETTER_CASES, Value, find_values, forms_of, plain
from tooltriage.toolmaker.verification import literals
from tooltriage.toolmaker.wording import Wording, tidy

ANY_LENGTH = "any length"


class RefusalError(Exception):
    """Why a tool is not used for a question."""


@dataclass(frozen=True)
class Argument:
    value: Any
    unit: str | None = None
    origin: str = ""
    """Where the question has it, as it is written there."""


@dataclass(frozen=True)
class Call:
    tool: MadeTool
    arguments: Mapping[str, Argument]
    unit: str | None = None

    def is_suspect(self, answer: str) -> bool:
        """Where no case or argument is negative, such an answer may come from swapped arguments."""
        known = (parse_number(case.answers[0]) or 0 for case in self.tool.record.cases)
        is_explained = any("negative" in forms_of(each.value) for each in self.arguments.values())
        return not is_explained and (parse_number(answer) or 0) < 0 <= min(known)

    @property
    def values(self) -> dict[str, Any]:
        return {name: each.value for name, each in self.arguments.items()}

    def __str__(self) -> str:
        listed = (f"{name}={each.value!r} {each.unit or ''}".strip() for name, each in self.arguments.items())
        return f"{self.tool.name}({', '.join(listed)})"


class Scope:
    def __init__(self, tool: MadeTool) -> None:
        self.tool = tool
        self._cases = tool.record.cases
        self.is_added = tool.record.origin == "added"
        self.picks_cells = not tool.record.takes_table and any(case.table for case in self._cases)
        self.by_chance = {tidy(case.question) for case in self._cases if case.may_be_chance}
        """Wordings that only the model can vouch for."""
        self.cells = {tidy(case.question): case.cells for case in self._cases if case.cells}

    @property
    def signature(self) -> Signature:
        return signature(self.tool.function)

    @property
    def unit(self) -> str | None:
        """Of the result. An abstracted tool's docstring is only one of its questions."""
        return None if self.tool.record.origin == "abstracted" else self.signature.unit

    @cached_property
    def wordings(self) -> list[Wording]:
        """One for each case."""
        has_table = self.tool.record.takes_table
        return [Wording.of(case.question, case.arguments, has_table=has_table) for case in self._cases]

    @cached_property
    def distinct_wordings(self) -> list[Wording]:
        return list({each.template: each for each in reversed(self.wordings)}.values())[::-1]

    def seen(self, name: str) -> list[Any]:
        return [case.arguments[name] for case in self._cases if name in case.arguments]

    def forms(self, name: str) -> frozenset[str]:
        written = (slot.forms for each in self.wordings for key, slot in each.slots if key == name)
        return frozenset(self.tool.record.probed.get(name, ())).union(
            *written, *map(forms_of, self.seen(name))
        )

    @cached_property
    def spare_numbers(self) -> list[list[Any]]:
        """For each case, the numbers that no argument took."""
        spare = []
        for wording in self.wordings:
            numbers = (each for each in find_values(wording.text) if each.kind == "number")
            left = [each.value for each in numbers if not any(slot.holds(each) for _, slot in wording.slots)]
            spare.append([each for each in left if each not in wording.fixed.values()])
        return spare

    @cached_property
    def built_in_numbers(self) -> list[Any]:
        """Those that every case has, and so the code may have too."""
        first, *others = self.spare_numbers
        return [each for each in first if all(each in spare for spare in others) and each != 1]

    def check_table(self, question: Question, arguments: Mapping[str, Any]) -> None:
        record, table = self.tool.record, question.table
        problems = [table_problem(family.columns, table, arguments) for family in record.families]
        if all(problems):
            raise RefusalError(problems[0])
        if record.takes_table and not self.is_added and isinstance(table, Table):
            _check_cell_units(table, question.text, arguments)

    def check_forms(self, found: Mapping[str, Value], text: str) -> None:
        for name, value in found.items():
            written = one_line(text[value.start : value.end], 60)
            if value.is_ambiguous:
                raise RefusalError(f"{written!r} can be read in two ways")
            # "Hamlet" may be the word or the play, and nothing in its form says which.
            if value.kind == "word" and value.value not in self._known(name):
                raise RefusalError(f"{written!r} is not quoted, and may stand for something else")
            if new := value.forms - self.forms(name):
                raise RefusalError(f"{written!r} has a form that it was not verified on: {min(new)}")

    def _known(self, name: str) -> list[Any]:
        parameter = self.signature.parameters.get(name)
        return [*self.seen(name), *(parameter.choices or () if parameter else ())]

    def check_domain(self, arguments: Mapping[str, Any]) -> None:
        problems = (self._unverified(name, value) for name, value in arguments.items())
        if problem := self.signature.problem(dict(arguments)) or next(filter(None, problems), None):
            raise RefusalError(problem)
        # Code that was shown only neighbouring years need never divide by the years between.
        for pair in () if self.is_added else combinations(arguments, 2):
            shown = {_relation(case.arguments, *pair) for case in self._cases}
            if len(shown) == 1 and (new := _relation(arguments, *pair)) not in shown:
                raise RefusalError(f"{' and '.join(pair)} were never {new} when it was verified")

    def _unverified(self, name: str, value: Any) -> str | None:
        """What the user's own function declares is taken on trust. The rest must have been shown."""
        parameter, seen = self.signature.parameters.get(name), self.seen(name)
        if value in seen or not parameter:
            return None
        if self.is_added and (parameter.bounds or parameter.choices):
            return None
        if not self.is_added and seen and all(each == seen[0] for each in seen):
            return f"it was verified only for {name}={one_line(repr(seen[0]), 60)}"
        if isinstance(value, str) and any(isinstance(each, str) and each in self._literals for each in seen):
            return f"its code tells values of {name} apart, and {one_line(value, 60)!r} is new"
        trusted = {"decimal", "zero"} if self.is_added else set()
        if self.is_added or self.tool.record.takes_table:  # A cell's name is only looked up.
            trusted |= LETTER_CASES
        if new := forms_of(value) - self.forms(name) - trusted:
            return f"{name} was never {min(new)} when it was verified"
        if isinstance(value, list) and not (self.is_added or self._takes_length(name, len(value), seen)):
            return f"it was verified on no {name} with {len(value)} items"
        return None

    def _takes_length(self, name: str, length: int, seen: Sequence[Any]) -> bool:
        lengths = {len(each) for each in seen if isinstance(each, list)}
        has_both = len({each % 2 for each in lengths}) == 2  # A median is right for odd lengths, or for all.
        return length in lengths or (length > 1 and (has_both or ANY_LENGTH in self.forms(name)))

    @cached_property
    def _literals(self) -> set[object]:
        return literals(tree) if (tree := parse_code(self.tool.source)) else set()


def _check_cell_units(table: Table, text: str, arguments: Mapping[str, Any]) -> None:
    """A made tool reads "$2/oz" as 2, whichever unit the question has."""
    named = {each for each in arguments.values() if isinstance(each, str)}
    columns = (each.cells for each in table.data if not named.isdisjoint(each.distinct))
    rows = sorted({at for cells in columns for at, cell in enumerate(cells) if cell in named})
    texts = (cell for at in rows for cell in table.row(at) if isinstance(cell, str) and cell not in named)
    amounts = [each for each in dict.fromkeys(texts) if any(map(str.isdigit, each))]
    asked = set(units_in(text).values()) if amounts else set()  # Units are slow to load.
    for cell in amounts:
        if any(measures(each) in map(measures, asked) for each in {*units_in(cell).values()} - asked):
            raise RefusalError(f"the cell {one_line(cell, 60)!r} is in another unit than the question")


def _relation(arguments: Mapping[str, Any], first: str, second: str) -> str:
    one, other = arguments.get(first), arguments.get(second)
    if one == other:
        return "equal"
    if isinstance(one, int | float) and isinstance(other, int | float):
        return f"{plain(other - one):+} apart"
    return "different"
