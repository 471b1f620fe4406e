"""Question files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tooltriage.core.answers import chosen_option
from tooltriage.core.errors import InputError
from tooltriage.core.files import digest
from tooltriage.core.question import Example, Question
from tooltriage.core.table import distinct_names
from tooltriage.readers.amounts import Amount, parse_amount
from tooltriage.readers.fields import names_a_question, no_such_column, standard_fields
from tooltriage.readers.grid import TOP_ROWS, Grid, Row
from tooltriage.readers.limits import naming
from tooltriage.readers.options import AUTOMATIC, ReadOptions
from tooltriage.readers.sources import Structured, only_one, read_sources

QuestionSource = str | Path | Iterable[Example | Mapping[str, Any]]

_AFTER_WORKING = re.compile(r"(?:^|\s)#### *([^\s#][^\n#]*)\Z")
_DECIMAL_COMMA = re.compile(r"-?\d[\d. ]*,\d\d?|-?\d{1,3}(?: \d{3})+")
_POSITION = re.compile(r"(\d{1,99})(?:[.,]0+)?")  # pandas writes 1.0 in a column that has a gap.


def read_questions(source: QuestionSource, options: ReadOptions = AUTOMATIC) -> list[Example]:
    """The questions in a file, or in records of the same shape, each with an id of its own."""
    content: Grid | Structured
    if isinstance(source, str | os.PathLike):
        sources = read_sources(source, options, lambda top: _header(top, options) is not None)
        name, content = str(source), only_one(sources, source)
    else:
        name, content = "The list", Structured(list(source))
    grid = content if isinstance(content, Grid) else None
    examples: list[Example] = []
    places: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for place, record in _rows(content, options) if isinstance(content, Grid) else _items(content, options):
        with naming(f"{name}, {place}"):
            example = record if isinstance(record, Example) else _example(record, repeats, options, grid)
            if example.id in places:
                raise InputError(f"The id {example.id!r} is also that of {places[example.id]}.")
        places[example.id] = place
        examples.append(example)
    if not examples:
        raise InputError(f"{name} holds no questions.")
    return examples


def _items(content: Structured, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    value = content.value.to_pylist() if hasattr(content.value, "to_pylist") else content.value
    if isinstance(value, dict):  # One question, or a wrapper such as {"data": [...]}.
        lists = [key for key in value if isinstance(value[key], list)]
        wraps = len(lists) == 1 and not names_a_question(value.keys() - lists, options)
        value = value[lists[0]] if wraps else value
    for at, record in enumerate(value if isinstance(value, list) else [value]):
        yield f"line {content.lines[at]}" if content.lines else f"item {at + 1}", record


def _header(rows: list[Row], options: ReadOptions) -> int | None:
    """A title may be "Questions" too, so the fullest such row wins."""
    found = [at for at, row in enumerate(rows[:TOP_ROWS]) if names_a_question(row.cells, options)]
    titled = len(found) > 1 and len(rows[found[0]].filled) == 1 < len(rows[found[1]].filled)
    return found[titled] if found else None


def _rows(grid: Grid, options: ReadOptions) -> Iterator[tuple[str, dict[str, Any]]]:
    if not grid.rows:
        return
    names: tuple[str, ...]
    if options.header_row == 0:
        names, rows = ("question", "answer"), grid.rows
    else:
        index = grid.index_of(options.header_row) if options.header_row else _header(grid.rows, options)
        if index is None:
            widest = max(grid.rows[:TOP_ROWS], key=lambda row: len(row.filled))
            problem = no_such_column("question", options.question_column, widest.filled)
            raise InputError(f"{grid.name}: {problem} If there is no header, give --header-row 0.")
        if not options.header_row:
            grid.tell_skipped(index)
        names, rows = distinct_names(grid.rows[index].cells), grid.rows[index + 1 :]
    for row in rows:
        if len(row.cells) > len(names) and grid.separator:
            raise grid.too_wide(row, len(names))
        yield grid.place(row), dict(zip(names, row.padded(len(names)), strict=False))


def _example(record: object, repeats: Counter[str], options: ReadOptions, grid: Grid | None) -> Example:
    if not isinstance(record, Mapping):
        raise InputError('There is no "question".')
    fields = standard_fields(record, options, flat=grid is not None)
    question = Question.of(
        fields["question"], fields.get("choices"), fields.get("table"), tables=fields.get("tables")
    )
    identifier = fields.get("id")
    if identifier is None:
        # From the content, not the line number, so that it survives edits to the rest of the file.
        content = digest([question.text, question.choices, repr(question.table)])[:12]
        repeats[content] += 1
        identifier = f"{content}-{repeats[content]}"
    given = _answers(fields.get("answers"))
    answers = [str(answer) for answer in given]
    if question.choices:
        answers = [_choice(answer, question.choices, options.first_choice) for answer in answers]
    elif options.decimal == "comma" or (not options.decimal and grid and grid.separator == ";"):
        sure = bool(options.decimal)
        answers = [_with_point(each, sure=sure) if isinstance(each, str) else str(each) for each in given]
    elif grid and not options.decimal and any(map(_DECIMAL_COMMA.fullmatch, answers)):
        grid.tell("some answers look like 3,5 or 1 200. If they are numbers, give --decimal comma.")
    group = fields.get("group")
    return Example(str(identifier), question, tuple(answers), None if group is None else str(group))


def _answers(value: Any) -> list[object]:
    if isinstance(value, Mapping):  # As SQuAD has them.
        value = value.get("text", value)
    if isinstance(value, Amount):  # It is graded by its number, whatever currency a sheet shows it in.
        return [value if value.unit == "%" else value.value]
    # NaN, which is how pandas marks a gap, differs from itself.
    answers = [
        each
        for each in (value if isinstance(value, list | tuple) else [value])
        if each is not None and each == each
    ]
    if any(isinstance(answer, list | dict) for answer in answers):
        raise InputError('"answers" must be a list of texts or numbers.')
    return [_without_working(answer) for answer in answers if str(answer).strip()]


def _without_working(answer: object) -> object:
    found = _AFTER_WORKING.search(answer.rstrip()) if isinstance(answer, str) else None
    return found[1].strip() if found else answer


def _choice(answer: str, choices: tuple[str, ...], first: int | None) -> str:
    if not (position := _POSITION.fullmatch(answer.strip())):
        return answer
    if first is not None:
        if not 0 <= (index := int(position[1]) - first) < len(choices):
            raise InputError(f"There is no choice {answer}, counting from {first} as --first-choice says.")
        return choices[index]
    for written in (answer, position[1]):
        if chosen_option(written, choices) is not None:
            return written
    raise InputError(
        f"The answer {answer} is none of the choices. Give the choice's text or letter, "
        "or --first-choice 0 or 1 if answers count the choices."
    )


def _with_point(answer: str, *, sure: bool) -> str:
    """Grading reads a decimal point, and files with semicolons often have decimal commas."""
    by_comma, by_point = parse_amount(answer, "comma"), parse_amount(answer, "point")
    if by_comma is None:
        return answer
    if by_point not in (None, by_comma) and not sure:
        raise InputError(
            f"{answer} could hold thousands or decimals. Give --decimal point or --decimal comma."
        )
    return re.sub(r"(?<=\d)[.\s'](?=\d)", "", answer).replace(",", ".")
