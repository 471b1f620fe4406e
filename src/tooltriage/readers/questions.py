"""Question files."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tooltriage.core.answers import chosen_option
from tooltriage.core.errors import InputError
from tooltriage.core.files import digest
from tooltriage.core.question import Example, Question
from tooltriage.readers.text import read_json_lines

QuestionSource = str | Path | Iterable[Example | Mapping[str, Any]]


def read_questions(source: QuestionSource) -> list[Example]:
    """The questions in a JSON Lines file, or in records of the same shape, each with an id of its own."""
    records: Iterable[tuple[str, Example | Mapping[str, Any]]]
    if isinstance(source, str | Path):
        name = str(source)
        records = ((f"line {number}", record) for number, record in read_json_lines(source))
    else:
        name = "The list"
        records = ((f"item {number}", record) for number, record in enumerate(source, start=1))
    examples: list[Example] = []
    places: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for place, record in records:
        try:
            example = record if isinstance(record, Example) else _example(record, repeats)
            if example.id in places:
                raise InputError(f"The id {example.id!r} is also that of {places[example.id]}.")
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
        places[example.id] = place
        examples.append(example)
    if not examples:
        raise InputError(f"{name} holds no questions.")
    return examples


def _example(record: Mapping[str, Any], repeats: Counter[str]) -> Example:
    if not isinstance(record, Mapping) or "question" not in record:
        raise InputError('There is no "question".')
    question = Question.of(record["question"], record.get("choices"), record.get("table"))
    identifier = record.get("id")
    if identifier is None:
        # From the content, not the line number, so that it survives edits to the rest of the file.
        content = digest([question.text, question.choices, repr(question.table)])[:12]
        repeats[content] += 1
        identifier = f"{content}-{repeats[content]}"
    group = record.get("group")
    answers = _answers(record.get("answers", record.get("answer")))
    for answer in answers if question.choices else ():
        if answer.isdecimal() and chosen_option(answer, question.choices) is None:
            raise InputError(f"The answer {answer} is none of the choices. Give the choice's text or letter.")
    return Example(str(identifier), question, answers, None if group is None else str(group))


def _answers(value: Any) -> tuple[str, ...]:
    answers = [
        answer for answer in (value if isinstance(value, list | tuple) else [value]) if answer is not None
    ]
    if any(isinstance(answer, list | dict) for answer in answers):
        raise InputError('"answers" must be a list of texts or numbers.')
    return tuple(str(answer) for answer in answers if str(answer).strip())
