"""The judge's verdicts: a random sample for people to check, and what they found.

The sample's order follows from the outcomes alone. So a file of verdicts need not be trusted to be random:
they count only as an unbroken run from the start of that order.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tooltriage.calibration.table import Ints, Mask, Table
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import digest
from tooltriage.decide.policy import Checks
from tooltriage.readers.checks import CheckSource, read_checks

DEFAULT_PAIRS = 300
_DOUBTFUL_SHOWN = 20


@dataclass(frozen=True)
class Pair:
    """An answer, and what the judge compared it with."""

    id: str
    question: str | None
    answer: str | None
    reference: str | None
    judge_agrees: bool
    chance: float
    """The judge's chance that they agree."""
    people_agree: bool | None


class Sample:
    """With verdicts, `table` holds the outcomes that the sample was drawn from, and a "checked" figure.

    That is the people's score on a sampled row, and NaN on any other.
    """

    def __init__(self, table: Table, checked: CheckSource | None = None) -> None:
        self.verdicts = {} if checked is None else read_checks(checked)
        self.table = table
        self.checks: Checks | None = None
        if self.verdicts:
            # A log goes on growing while people check, so an id says how long it was.
            size = re.match(r"n(\d{1,12})-", next(iter(self.verdicts)))
            self.table = table.take(np.arange(len(table)) < int(size[1] if size else 0))
            self._apply()

    @cached_property
    def places(self) -> Ints:
        """The place of each row's unit in the random order. A hash, since NumPy's streams may change."""
        _, firsts, index = np.unique(self.table.unit, return_index=True, return_inverse=True)
        return np.argsort(np.argsort([digest(row) for row in firsts.tolist()]))[index]

    def pairs(self, count: int = DEFAULT_PAIRS) -> list[Pair]:
        """The first `count` pairs, and the rest of the last one's group. It never leaves out a verdict."""
        if isinstance(count, bool) or not isinstance(count, int) or count < 1:
            raise InputError(f"The number of pairs must be a whole number from 1 up, not {count!r}.")
        drawn: dict[str, Pair] = {}
        last = -1
        for row, column in self._cells:
            if len(drawn) >= max(count, len(self.verdicts)) and self.places[row] != last:
                break
            pair, last = self._pair(row, column), self.places[row]
            if pair.answer is None:
                name = one_line(self.table.labels[row].id, 40)
                raise InputError(f'Outcome {name} has a judged score, but no "answer" for people to check.')
            drawn.setdefault(pair.id, pair)
        if not drawn:
            raise InputError("No score in these outcomes came from a judge, so there is nothing to check.")
        return list(drawn.values())

    def doubtful(self) -> list[Pair]:
        """The pairs that the judge was least sure of. They say nothing about its rate of error."""
        cells = np.argwhere(self._judged)
        doubt = np.argsort(abs(self.table.figures["judged"][self._judged] - 0.5), kind="stable")
        pairs = (
            self._pair(*cell) for cell in cells[doubt[: _DOUBTFUL_SHOWN * len(self.table.routes)]].tolist()
        )
        return list({pair.id: pair for pair in pairs}.values())[:_DOUBTFUL_SHOWN]

    @cached_property
    def _judged(self) -> Mask:
        """No policy can lose on a forced row, and the baseline's answer agrees with itself."""
        table = self.table
        compared = [table.metric != "agreement" or route != table.baseline for route in table.routes]
        judged: Mask = ~np.isnan(table.figures["judged"]) & np.outer(~table.forced, compared)
        return judged

    @cached_property
    def _cells(self) -> list[list[int]]:
        cells = np.argwhere(self._judged)
        ordered: list[list[int]] = cells[np.argsort(self.places[cells[:, 0]], kind="stable")].tolist()
        return ordered

    def _pair(self, row: int, column: int) -> Pair:
        table, label = self.table, self.table.labels[row]
        answer = label.answers.get(table.routes[column])
        reference = label.answers.get(table.baseline) if table.metric == "agreement" else label.gold
        # Without the verdict, so that people's work outlasts the judge.
        name = f"n{len(table)}-{digest([row, label.question, answer, reference])[:10]}"
        agrees, chance = table.scores[row, column] >= 0.5, table.figures["judged"][row, column]
        return Pair(
            name, label.question, answer, reference, bool(agrees), float(chance), self.verdicts.get(name)
        )

    def _apply(self) -> None:
        pairs = [self._pair(*cell) for cell in self._cells]
        if foreign := self.verdicts.keys() - {pair.id for pair in pairs}:
            raise InputError(
                f"The checked pair {one_line(repr(min(foreign)), 40)} is not in these outcomes. "
                "Give the outcomes that the sample was drawn from, in their order."
            )
        done = next((at for at, pair in enumerate(pairs) if pair.people_agree is None), len(pairs))
        if any(pair.people_agree is not None for pair in pairs[done:]):
            raise InputError(
                f"The pair {pairs[done].id} has no verdict, but later ones do. Leaving pairs out would bias "
                "the sample, so give it one. If in doubt, say no."
            )
        places = [self.places[row] for row, _ in self._cells]
        if done < len(pairs):
            done = places.index(places[done])  # A group counts once it is finished.
        if not done:
            raise InputError("The verdicts cover only part of one group. Check more pairs.")
        scores = np.where(self.places[:, None] <= places[done - 1], self.table.scores, np.nan)
        for (row, column), pair in zip(self._cells[:done], pairs, strict=False):
            scores[row, column] = pair.people_agree
        self.table = replace(self.table, figures={**self.table.figures, "checked": scores})
        found = list({pair.id: (pair.people_agree, pair.judge_agrees) for pair in pairs[:done]}.values())
        self.checks = Checks(
            pairs=len(found),
            agreeing=sum(bool(people) for people, _ in found),
            wrongly_rejected=found.count((True, False)),
            wrongly_accepted=found.count((False, True)),
        )
