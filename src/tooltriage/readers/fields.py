"""Finding a question's fields under the names that people and data sets give them."""

import ast
import functools
import re
import warnings
from collections.abc import Iterable, Mapping
from string import ascii_lowercase
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.readers.amounts import Amount
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.text import parse_json

# For each field: names that settle it, best first, then names that do so only if there is one of them.
_NAMES = {
    "question": ("question questions", "query prompt problem input instruction questiontext userinput q"),
    "answers": (
        "answers answer",
        "gold goldanswer goldanswers goldenanswers groundtruth correctanswer finalanswer answerkey label "
        "target reference referenceanswer expected expectedanswer expectedoutput",
    ),
    "choices": ("choices options", ""),
    "id": ("id qid questionid", ""),
    "table": ("table", ""),
    "tables": ("tables", ""),
    "group": ("group", ""),
}
_FLAGS = {"question": "--question-column", "answers": "--answer-column"}
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""


def standard_fields(record: Mapping[Any, Any], options: ReadOptions, *, flat: bool) -> dict[str, Any]:
    """The record under our names. In a `flat` one, from a sheet, lists and tables are written out as text."""
    keys, lettered = _keys(tuple(record), options)
    fields = {field: record[key] for field, key in keys.items()}
    if flat:
        fields = {
            # An answer that is a number stays one, so that no decimal mark is sought in it.
            field: value if field == "answers" and isinstance(value, int | float | Amount) else str(value)
            for field, value in fields.items()
            if value != "" or field == "question"
        }
        # Under a singular name, [1, 2] is more likely one answer than two.
        if isinstance(fields.get("answers"), str) and _folded(keys["answers"]).endswith("answers"):
            fields["answers"] = _written_list(fields["answers"]) or fields["answers"]
        if "choices" in fields:
            fields["choices"] = _written_choices(fields["choices"])
        for field in fields.keys() & {"table", "tables"}:
            if not fields[field].startswith(("{", "[")):
                raise InputError(
                    f"The {field} must be written as JSON. If that column is no table, rename it."
                )
            fields[field] = parse_json(fields[field], "The table is")
    if "choices" not in fields and lettered:
        choices = ["" if record[key] is None else str(record[key]) for key in lettered]
        while choices and not choices[-1]:
            choices.pop()
        fields["choices"] = choices
    return fields


def names_a_question(cells: Iterable[Any], options: ReadOptions) -> bool:
    known = (
        [_folded(options.question_column)]
        if options.question_column
        else " ".join(_NAMES["question"]).split()
    )
    return any(isinstance(cell, str) and _folded(cell) in known for cell in cells)


def no_such_column(field: str, wanted: str | None, names: Iterable[Any]) -> InputError:
    listed = one_line(", ".join(repr(name) for name in names) or "nothing", 200)
    return InputError(
        f'There is no "{wanted or field}", only {listed}. Name the column with {_FLAGS[field]}.'
    )


@functools.lru_cache(maxsize=64)
def _keys(names: tuple[Any, ...], options: ReadOptions) -> tuple[dict[str, Any], list[Any]]:
    """The key of each field, and the keys of choices that have a column each."""
    present = {_folded(name): name for name in reversed(names)}
    given = {"question": options.question_column, "answers": options.answer_column}
    keys = {}
    for field, (sure, likely) in _NAMES.items():
        if wanted := given.get(field):
            if wanted not in names and _folded(wanted) not in present:
                raise no_such_column(field, wanted, names)
            found = [wanted if wanted in names else present[_folded(wanted)]]
        else:
            free = {folded: name for folded, name in present.items() if name not in given.values()}
            found = [field] if field in names else [free[name] for name in sure.split() if name in free][:1]
            found = found or [free[name] for name in likely.split() if name in free]
        if len(found) > 1:
            raise InputError(
                f"Any of {', '.join(map(repr, found))} could hold the {field}. Give {_FLAGS[field]}."
            )
        if found:
            keys[field] = found[0]
    if "question" not in keys:
        raise no_such_column("question", None, names)
    # Beside a B, or any other name for the question, A is more often a choice or an operand.
    if _folded(keys["question"]) == "q" and "a" in present and "b" not in present:
        keys.setdefault("answers", present["a"])
    return keys, _lettered({folded: name for folded, name in present.items() if name not in keys.values()})


def _lettered(present: dict[str, Any]) -> list[Any]:
    for prefix in ("", "option", "choice"):
        for labels in (ascii_lowercase, "123456789") if prefix else (ascii_lowercase,):
            count = next(
                (at for at, label in enumerate(labels) if prefix + label not in present), len(labels)
            )
            # Two fields named a and b are more often a sum's operands.
            if count >= (2 if prefix else 3) and (prefix or str(present["a"]).strip() == "A"):
                return [present[prefix + label] for label in labels[:count]]
    return []


def _folded(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).casefold()


def _written_choices(text: str) -> list[Any]:
    choices = _written_list(text) or next((text.split(mark) for mark in "\n|;" if mark in text), None)
    if choices is None:
        raise InputError(f"Cannot tell the choices in {one_line(text, 60)!r} apart. Put | between them.")
    return [choice.strip() if isinstance(choice, str) else choice for choice in choices]


def _written_list(text: str) -> list[Any] | None:
    """As JSON, Python or NumPy writes a list. NumPy leaves out the commas."""
    if not text.startswith("["):
        return None
    try:
        return list(parse_json(text, ""))
    except InputError:
        if not re.fullmatch(rf"\[(?:(?:{_QUOTED})[,\s]*+)++\]", text):
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # About a backslash that escapes nothing.
            return [ast.literal_eval(item) for item in re.findall(_QUOTED, text)]
    except (SyntaxError, ValueError):
        return None
