"""Outcomes from a file or from memory, checked one by one and against each other."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tooltriage.core.errors import InputError
from tooltriage.core.files import check_format
from tooltriage.core.journal import whole_records
from tooltriage.core.outcomes import OUTCOMES_FORMAT, Outcome, first_problem
from tooltriage.core.snapshots import ANSWERED_BY, same_model
from tooltriage.readers.text import parse_json, read_text

OutcomeSource = str | Path | Iterable[Outcome | Mapping[str, Any]]


def read_outcomes(path: str | Path) -> list[Outcome]:
    """Every outcome in a file, which may be empty."""
    return [outcome for _, outcome in locate_outcomes(path)]


def stored_records(path: str | Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each whole record in JSON Lines or a JSON list, unchecked, after the words that place it."""
    text = read_text(path)
    is_list = re.match(r"\s*\[\s*\{", text)
    for number, item in enumerate(parse_json(text, f"{path} is") if is_list else text.split("\n"), start=1):
        where = f"{path}, {'item' if is_list else 'line'} {number}"
        for record in [item] if is_list else _on_line(item, where):
            if not isinstance(record, dict):
                raise InputError(f"{where}: expected one JSON object{'' if is_list else ' on each line'}.")
            yield where, record


def _on_line(line: str, where: str) -> list[object]:
    try:
        return [parse_json(line, f"{where}:")] if line.strip() else []
    except InputError:
        if line.strip() in ("[", "{") and where.endswith(" line 1"):  # Indented JSON.
            return [None]
        if (whole := whole_records(line)) is None:
            raise
    warnings.warn(f"{where} was cut off as it was written. Every whole record is read.", stacklevel=2)
    return [parse_json(each, f"{where}:") for each in whole]


def locate_outcomes(source: OutcomeSource) -> Iterator[tuple[str, Outcome]]:
    """Each outcome, after the words that place it in an error message."""
    records: Iterable[tuple[str, object]]
    if isinstance(source, str | os.PathLike):
        records = stored_records(source)
    else:
        records = ((f"Outcome {number}", record) for number, record in enumerate(source, start=1))
    first, models = None, set[str]()
    for where, record in records:
        outcome = _parse(record, where)
        first = first or outcome
        for field in ("setup", "metric", "baseline"):
            if _shared(outcome, field) != _shared(first, field):
                raise InputError(
                    f'{where}: "{field}" differs from the first outcome\'s. Give each its own file.'
                )
        if (name := outcome.setup.get(ANSWERED_BY)) and str(name) not in models:
            if not all(same_model(name, other) for other in models):
                raise InputError(f"{where}: {name} answered, not {max(models)}. Give each its own file.")
            models.add(str(name))
        yield where, outcome


def _shared(outcome: Outcome, field: str) -> object:
    """Lines that were written before any reply cannot say who answered."""
    return outcome.setup | {ANSWERED_BY: None} if field == "setup" else getattr(outcome, field)


def _parse(record: object, where: str) -> Outcome:
    if isinstance(record, Mapping):
        check_format(record.get("format", OUTCOMES_FORMAT), OUTCOMES_FORMAT, where)
    try:
        return Outcome.model_validate(record)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}.") from error
