"""The model fills a tool's parameters. Each argument is then traced to its place, or there is no call."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isclose
from typing import Any

from tooltriage.core.errors import one_line
from tooltriage.core.question import Question
from tooltriage.models.labels import quoted
from tooltriage.toolmaker.cells import Figure, Labels, best_first, rival
from tooltriage.toolmaker.code import annotation_for
from tooltriage.toolmaker.scope import Argument, Call, RefusalError, Scope
from tooltriage.toolmaker.signature import Parameter, is_date
from tooltriage.toolmaker.units import measures, unit_at, units_in, written_unit
from tooltriage.toolmaker.values import Value, find_values, may_be_a_list, spellings
from tooltriage.toolmaker.wording import Wording

SHORT = 300
"""Characters. A longer text is taken to hold facts that the question does not need."""
_WRITTEN = r"^-?[0-9]{1,30}(\.[0-9]{1,20})? [A-Za-z%°$€£¥µ][^\"]{0,23}$"


@dataclass(frozen=True)
class Offer:
    """A tool, with the verified question that is nearest to the one that is asked."""

    scope: Scope
    example: Wording

    @property
    def parameters(self) -> list[Parameter]:
        """One without an annotation has the type of its cases."""
        found = []
        for name, each in self.scope.signature.parameters.items():
            seen = self.scope.seen(name)
            found.append(each if each.type or not seen else each.annotated(annotation_for(seen[0])))
        return found

    @property
    def purpose(self) -> str:
        """A made tool may serve several kinds of question, so only the example says what it does here."""
        declared = self.scope.signature
        if self.scope.tool.record.origin == "abstracted":
            return f"Answers questions like: {self.example.text[-SHORT:]}"
        return one_line(f"{declared.summary} Returns: {declared.returns}".removesuffix(" Returns: "), 600)

    def unit(self, parameter: Parameter) -> str | None:
        """As it is declared, or as the examples have it."""
        others = self.scope.wordings if self.scope.is_added else []
        slots = [(each.text, dict(each.slots).get(parameter.name)) for each in (self.example, *others)]
        written = (written_unit(text, slot)[0] for text, slot in slots if slot and parameter.is_number)
        return parameter.unit or next(filter(None, written), None)

    @cached_property
    def result_units(self) -> set[str]:
        if unit := self.scope.unit:
            return {unit}
        return set(_free_units(self.example.text, find_values(self.example.text)))

    @property
    def cells(self) -> Mapping[str, Labels]:
        """Those that the example took its arguments from."""
        return self.scope.cells.get(self.example.text, {})

    def describe(self) -> str:
        shown = self.example.arguments(dict(self.example.slots))
        lines = [f"Example: {quoted(self.example.text, SHORT)}" if self.cells else self.purpose]
        for each in self.parameters:
            like = f"Like {one_line(repr(shown[each.name]), 60)}." if each.name in shown else ""
            lines.append(f"{each.name}: {', '.join(self.cells.get(each.name, ())) or each.brief or like}")
        return "\n".join(lines)

    def schema(self) -> dict[str, Any]:
        properties = {
            each.name: {"anyOf": [self._schema(each), {"type": "null"}]} for each in self.parameters
        }
        return {
            "type": "object",
            "properties": properties,
            "required": [*properties],
            "additionalProperties": False,
        }

    def _schema(self, parameter: Parameter) -> dict[str, Any]:
        item: dict[str, Any] = {"type": "boolean" if parameter.type == "bool" else "string"}
        if parameter.choices:
            item = {"enum": list(parameter.choices)}
        elif parameter.is_number:
            item = item | {"pattern": _WRITTEN} if self.unit(parameter) else {"type": "number"}
        elif self.takes_date(parameter):
            item["pattern"] = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
        return {"type": "array", "items": item} if parameter.is_list else item

    def takes_date(self, parameter: Parameter) -> bool:
        return parameter.type == "date" or any(map(is_date, self.scope.seen(parameter.name)))


@dataclass
class Tracer:
    """For one question and one reply. Each method raises RefusalError."""

    offer: Offer
    question: Question
    values: Sequence[Value]
    converted: dict[str, str] = field(default_factory=dict)
    """For each parameter that came in another unit, the value as it came."""
    picked: dict[str, Figure] = field(default_factory=dict)
    """The cells that are used, by their places."""
    _used: list[Value] = field(default_factory=list)
    _unasked: list[str | None] = field(default_factory=list)
    """The units of numbers whose parameters have none."""

    def call(self, filled: object) -> Call:
        if not isinstance(filled, dict):
            raise RefusalError("the model did not fill in its parameters")
        arguments = {}
        for parameter in self.offer.parameters:
            if (given := filled.get(parameter.name)) not in (None, [], ""):
                arguments[parameter.name] = self._argument(parameter, given)
            elif parameter.is_required:
                raise RefusalError(f"the question gives no {parameter.name}")
        call = Call(self.offer.scope.tool, arguments, self.offer.scope.unit)
        self._check_built_in_numbers()
        if self.offer.cells and (pair := rival(list(self.picked.values()), self.question)):
            raise RefusalError(f"the question may mean {pair[1].place}, and not {pair[0].place}")
        self._check_units()
        return call

    def _argument(self, parameter: Parameter, given: Any) -> Argument:
        if not parameter.is_list:
            return self._item(parameter, given)
        if not isinstance(given, list):
            raise RefusalError(f"the question gives no list for {parameter.name}")
        items = [self._item(parameter, each) for each in given]
        values, origins = [each.value for each in items], [each.origin for each in items]
        written = [each for each in origins if each not in self.picked]
        if any(map(may_be_a_list, written)) or (len(written) == 1 and re.search(r"\d,\d", written[0])):
            raise RefusalError(f"{one_line(', '.join(origins), 60)!r} can be read in two ways")
        for listed in (each.value for each in self.values if each.kind in ("words", "numbers")):
            if listed != values and any(each in listed for each in values) and len(listed) >= len(values):
                raise RefusalError(f"the model miscopied the list for {parameter.name}")
        if written != origins and not self._is_a_whole_line(origins):
            raise RefusalError(f"{parameter.name} is no whole row or column of the table")
        return Argument(values, items[0].unit, ", ".join(origins))

    def _item(self, parameter: Parameter, given: Any) -> Argument:
        if parameter.type == "bool" or (parameter.choices and not parameter.is_number):
            if parameter.type == "bool" and not isinstance(given, bool):
                raise RefusalError(f"the question does not settle {parameter.name}")
            return Argument(given, origin="as the model read the question")
        if parameter.is_number:
            return self._number(parameter, str(given))
        return self._date(str(given)) if self.offer.takes_date(parameter) else self._text(str(given))

    def _text(self, given: str) -> Argument:
        text = self.question.text
        named = [each for each in self.values if str(each.value).casefold() == given.casefold()]
        exact = re.search(rf"(?<!\w){re.escape(given)}(?!\w)", text, re.IGNORECASE)
        if named and not named[0].is_ambiguous and isinstance(named[0].value, str):
            return self._take(named[0], named[0].value)
        if exact and not any(each.kind == "expression" for each in self.values):
            return self._take(Value("text", exact[0], *exact.span()), exact[0])
        raise RefusalError(f"{one_line(given, 60)!r} is not in the question")

    def _date(self, given: str) -> Argument:
        if found := [each for each in self._unused("date") if each.value == given]:
            return self._take(found[0], given)
        # The month's name may be in any language, and the year be that of another date.
        year, day = (int(given[:4]), int(given[8:])) if is_date(given) else (None, None)
        days = [each for each in self._unused("number") if each.value == day]
        if not days or str(year) not in self.question.text:
            raise RefusalError(f"the question does not plainly give the date {one_line(given, 20)}")
        argument = self._take(days[0], given)
        for part in (year, int(given[5:7])):
            self._used += [each for each in self._unused("number") if each.value == part][:1]
        return argument

    def _number(self, parameter: Parameter, given: str) -> Argument:
        amount = next((each for each in find_values(given) if each.kind == "number"), None)
        if amount is None or amount.start:
            raise RefusalError(f"the question gives no number for {parameter.name}")
        number, label = amount.value, given[amount.end :].strip()
        wanted, text = self.offer.unit(parameter), self.question.text
        claimed = unit_at(label or amount.currency)[0]
        problem = f"{one_line(given, 40)} is not in the question"
        # Where a number stands twice, the one with a unit is likelier.
        for value in sorted(self._unused("number"), key=lambda each: not written_unit(text, each)[0]):
            unit, end = written_unit(text, value)
            readings = [each for each in (value.value, value.other) if each is not None]
            if unit and wanted and unit != wanted == (claimed or wanted) and number not in readings:
                is_converted = (
                    isclose(parameter.converted(value.value, unit, wanted) or 0, number, rel_tol=1e-3)
                    and number
                )
                reading = value.value if is_converted else None
            else:
                reading = number if number in readings else None
            if reading is None:
                continue
            written = text[value.start : end]
            unit = unit or (claimed if wanted else None)
            results = [parameter.converted(each, unit, wanted) for each in readings]
            possible = [
                each for each in results if each is not None and not parameter.problem(_as(parameter, each))
            ]
            is_in_doubt = value.is_ambiguous or reading != value.value
            if (is_in_doubt and len(possible) > 1) or re.match(r"(?!st|nd|rd|th)[A-Za-z]", text[end:]):
                problem = f"{written!r} can be read in two ways"
            elif (result := parameter.converted(reading, unit, wanted)) is None or (
                wanted and label and not unit
            ):
                problem = f"{parameter.name} is in {wanted}, and {written!r} cannot be converted to that"
            else:
                if wanted and unit and unit != wanted:
                    self.converted[parameter.name] = written if end > value.end else f"{reading} {label}"
                self._unasked += [] if wanted else [unit]
                return replace(self._take(replace(value, end=end), result), unit=wanted)
        unpicked = (each for each in self._figures if each.place not in self.picked)
        if figure := next((each for each in unpicked if each.value == number), None):
            if claimed and wanted and claimed != wanted:
                raise RefusalError(f"{parameter.name} is in {wanted}, and the table's cell is not")
            self.picked[figure.place] = figure
            return Argument(number, wanted, figure.place)
        raise RefusalError(problem)

    def _take(self, value: Value, result: Any) -> Argument:
        self._used.append(value)
        return Argument(result, origin=place_in(self.question.text, value))

    def _unused(self, kind: str) -> list[Value]:
        values = (each for each in self.values if each.kind == kind)
        return [each for each in values if not any(used.holds(each) for used in self._used)]

    @cached_property
    def _figures(self) -> list[Figure]:
        return [] if self.offer.scope.tool.record.takes_table else best_first(self.question)

    def _is_a_whole_line(self, places: Sequence[str]) -> bool:
        """A model that copies many cells drops some."""
        lines: dict[int | str, list[float]] = defaultdict(list)
        for each in self._figures:
            lines[each.at].append(each.value)
            lines[each.column].append(each.value)
        values = (self.picked[place].value if place in self.picked else inf for place in places)
        return sorted(values) in map(sorted, lines.values())

    def _check_built_in_numbers(self) -> None:
        scope, left = self.offer.scope, [each.value for each in self._unused("number")]
        for number in () if scope.is_added or scope.picks_cells else scope.built_in_numbers:
            if number not in left:
                raise RefusalError(f"it was verified only on questions that have the number {number}")

    def spare(self, rewritten: str | None = None) -> str | None:
        """A number that the call leaves out may be a condition, or a further step.

        With `rewritten`, only one that is still there counts.
        """
        scope, text = self.offer.scope, self.question.text
        stated = find_values(f"{scope.signature.summary} {scope.signature.returns}") if scope.is_added else ()
        harmless = [*scope.built_in_numbers, *(each.value for each in stated)]
        labels = " ".join(f"{each.row} {each.column}" for each in self.picked.values())
        kept = None if rewritten is None else [each.value for each in find_values(rewritten)]
        extra = [
            each
            for each in (*self._unused("number"), *self._unused("date"))
            if each.value not in harmless
            and (written := text[each.start : each.end]).lower() != "one"  # It is as often a pronoun.
            and not any(spellings(str(each.value)[:4] if each.kind == "date" else written, labels))
            and (kept is None or each.value in kept)
        ]
        example = scope.spare_numbers[scope.wordings.index(self.offer.example)]
        allowed = 0 if self.picked else len(example) - len(scope.built_in_numbers)
        return text[extra[-1].start : extra[-1].end] if len(extra) > max(allowed, 0) else None

    def _check_units(self) -> None:
        if len(set(self._unasked)) > 1 and (len({*self._unasked} - {None}) > 1 or "percent" in self._unasked):
            raise RefusalError("the numbers have different units, and it knows of none")
        text, results = self.question.text, self.offer.result_units
        taken = {each.name: unit for each in self.offer.parameters if (unit := self.offer.unit(each))}
        known = results or set(taken.values())
        harmless = known | (set() if self.converted else set(taken.values()))
        named = _free_units(text, self.values)
        # Where the question asks for the result's own unit, a word such as "rod" need not be one.
        for unit in named if results.isdisjoint(named) or self.converted else ():
            if unit not in harmless and measures(unit) in map(measures, known):
                raise RefusalError(f"its result is not in {unit}")
        # One who gives a length in feet expects an area in square feet, unless the question says otherwise.
        for name in self.converted:
            is_related = not results or any(measures(each) == measures(taken[name]) for each in results)
            if is_related and results.isdisjoint(units_in(text).values()):
                raise RefusalError(f"{name} comes in another unit, and that of the answer is left open")


def place_in(text: str, value: Value) -> str:
    return f"{one_line(text[value.start : value.end], 80)!r} at character {value.start + 1}"


def asking_part(text: str) -> str:
    """Of a long text, the last line or sentences, or else an opening that ends in its only question mark."""
    text = text.rstrip()
    if len(text) <= SHORT:
        return text
    first, *others = re.split(r"(?<=[?\uff1f\u061f])", text)
    if len(others) == 1 and len(first) <= min(SHORT, len(others[0])):
        return first
    end = text[-SHORT:]
    return end.rpartition("\n")[2] if "\n" in end else end.partition(". ")[2] or end


def _as(parameter: Parameter, item: float) -> Any:
    return [item] * 2 if parameter.is_list else item


def _free_units(text: str, values: Sequence[Value]) -> list[str]:
    """Those that stand with no number, in the part of the text that asks."""
    attached = {written_unit(text, each)[1] for each in values if each.kind == "number"}
    attached |= {each.start + offset for each in values if each.currency for offset in (1, 2)}
    start = text.rfind(asking := asking_part(text))
    return [unit for end, unit in units_in(text[: start + len(asking)], start).items() if end not in attached]
