"""Whether the outcomes in a file still fit the questions and the setup."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import digest
from tooltriage.core.outcomes import Outcome
from tooltriage.core.question import Example
from tooltriage.core.table import Table
from tooltriage.decide.setup import changes_to_file


def question_digest(example: Example) -> str:
    question = example.question
    data = question.table
    table = repr((data.columns, data.rows)) if isinstance(data, Table) else data and repr(data)
    return digest([question.text, question.choices, table, example.answers])[:16]


def check_setup(earlier: Sequence[Outcome], setup: dict[str, JsonValue], output: str | Path) -> None:
    if not earlier:
        return
    if not (recorded := earlier[0].setup):
        raise InputError(
            f"{output} holds outcomes that were not collected by tooltriage. Choose another file."
        )
    if changes := changes_to_file(recorded, setup):
        # The default routes follow the questions, so they can change though no flag did.
        routes = _routes(recorded)
        advice = f"Give --routes {routes}" if routes and routes != _routes(setup) else "Undo that"
        raise InputError(f"Cannot resume {output}: {'; '.join(changes)}. {advice}, or choose another file.")


def check_questions(earlier: Sequence[Outcome], examples: Sequence[Example], output: str | Path) -> None:
    by_id: dict[str | None, Example] = {example.id: example for example in examples}
    for outcome in earlier:
        if outcome.id in by_id and not _still_holds(outcome, by_id[outcome.id]):
            raise InputError(
                f"Cannot resume {output}: it has another question, table, choices or other gold answers "
                f"under the id {outcome.id!r}. Delete that line, or choose another file."
            )
    if stale := [outcome for outcome in earlier if outcome.id not in by_id]:
        warnings.warn(
            f"{output} holds {len(stale):,} outcome(s) of questions that were edited or removed, the first "
            f"being {stale[0].id!r}: {one_line(stale[0].question or '', 60)!r}. "
            "Delete their lines, or calibrate and report will count them.",
            stacklevel=2,
        )


def _still_holds(outcome: Outcome, example: Example) -> bool:
    if outcome.question_digest is None:
        return outcome.question == example.question.text
    return outcome.question_digest == question_digest(example)


def _routes(setup: dict[str, JsonValue]) -> str:
    collected = setup.get("collected")
    routes = collected.get("routes") if isinstance(collected, dict) else None
    return ",".join(map(str, routes)) if isinstance(routes, list) else ""
