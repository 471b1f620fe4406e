"""Scoring the answers in an outcomes file again, with today's judge."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltriage.core.concurrency import map_limited, run_sync
from tooltriage.core.errors import InputError
from tooltriage.core.files import FileKind, check_outputs, write_atomically, write_failure
from tooltriage.core.outcomes import Outcome
from tooltriage.core.question import Question
from tooltriage.core.usage import Usage
from tooltriage.evaluation.scoring import is_the_baselines
from tooltriage.grading.judge import Judge, Judgement
from tooltriage.readers.outcomes import locate_outcomes, stored_records


@dataclass(frozen=True)
class Rejudged:
    n: int
    judged: int
    """Answers that were compared with the baseline's."""
    changed: int
    judging: Usage


@dataclass(frozen=True)
class _Pair:
    route: dict[str, Any]
    question: str
    answer: str
    reference: str


class Rejudging:
    """It checks both files when it is made, so that a mistake shows before a model is loaded."""

    def __init__(self, source: Path, output: Path) -> None:
        outcomes = list(locate_outcomes(source))
        if not outcomes:
            raise InputError(f"{source} holds no outcomes.")
        check_outputs((output, FileKind("new scores", reason="it exists already")), inputs=[source])
        self._output = output
        # As they are stored, so that fields of the user's own are kept.
        self._records: list[Any] = [record for _, record in stored_records(source)]
        self.pairs = [
            pair
            for (where, outcome), record in zip(outcomes, self._records, strict=True)
            for pair in _pairs(outcome, record, where)
        ]

    def run(self, judge: Judge, concurrency: int, advance: Callable[[], None] = lambda: None) -> Rejudged:
        async def compare(pair: _Pair) -> Judgement:
            judgement = await judge.compare(Question(pair.question), pair.answer, pair.reference)
            advance()
            return judgement

        judgements, changed = run_sync(map_limited(compare, self.pairs, concurrency)), 0
        for pair, judgement in zip(self.pairs, judgements, strict=True):
            changed += float(pair.route["score"]) != judgement.agrees
            pair.route.update(score=float(judgement.agrees), judged=judgement.chance)
        for record in self._records:
            record["setup"] = record.get("setup", {}) | {"judge": judge.setup}
        try:
            self._output.touch(0o600)  # It holds the users' words.
        except OSError as error:
            raise write_failure(self._output, error) from error
        write_atomically(self._output, "".join(json.dumps(record) + "\n" for record in self._records))
        spent = sum((each.usage for each in judgements), Usage())
        return Rejudged(len(self._records), len(self.pairs), changed, spent)


def _pairs(outcome: Outcome, record: dict[str, Any], where: str) -> list[_Pair]:
    baseline = outcome.baseline
    if outcome.metric != "agreement" or baseline is None:
        raise InputError(
            f'{where}: only agreement with a "baseline" can be judged again. '
            "For gold answers, run collect with --metric judge."
        )
    if baseline not in outcome.routes:
        return []
    pairs, reference = [], outcome.routes[baseline]
    for name, route in outcome.routes.items():
        if name == baseline or route.error or reference.error:
            continue
        if outcome.question is None or route.answer is None or reference.answer is None:
            raise InputError(f'{where}: judging needs the "question", and the "answer" of each route.')
        answer, theirs = str(route.answer), str(reference.answer)
        if not is_the_baselines(name, answer, baseline, theirs):
            pairs.append(_Pair(record["routes"][name], outcome.question, answer, theirs))
    return pairs
