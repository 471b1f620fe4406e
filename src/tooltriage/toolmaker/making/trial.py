"""Trying one function on a family, above all on the examples that its maker did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

from tooltriage.core.concurrency import call
from tooltriage.core.errors import TooltriageError
from tooltriage.models.context import Context
from tooltriage.toolmaker.calls import Offer, is_grounded, write_call
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.making.candidates import Candidate, Member, Workbench
from tooltriage.toolmaker.records import Family, label_rank
from tooltriage.toolmaker.tables import expected_columns
from tooltriage.toolmaker.verification import Check, flaw, literals, mistake, rules_out_luck
from tooltriage.toolmaker.wording.families import SMALLEST_FAMILY
from tooltriage.toolmaker.wording.topic import learn_topic

_MOST_CASES = 12
_MODEL_WRITTEN_CHECKS = 6


class RejectedError(TooltriageError):
    """A candidate failed verification. `passed` are the members that it got right, where all were tried."""

    def __init__(self, reason: str, passed: Sequence[int] = ()) -> None:
        super().__init__(reason)
        self.passed = passed


@dataclass(frozen=True)
class Verified:
    candidate: Candidate
    family: Family
    cases: Sequence[tuple[Member, Check]]


async def verify(candidate: Candidate, bench: Workbench, user: Context, *, try_all: bool = False) -> Verified:
    """Raises RejectedError, at the first mistake too many unless `try_all`."""
    members, passed, mistakes = bench.members, {}, []
    unseen = [at for at in range(len(members)) if at not in candidate.seen]
    if candidate.sources is None:
        unseen, try_all = unseen[:_MODEL_WRITTEN_CHECKS], False
    tried = [*unseen, *candidate.seen]
    for at in tried:
        check = await _check(candidate, at, bench, user)
        problem = await call(mistake, candidate.function, check, bench.runner) if check else "it had no call"
        if check and not problem:
            passed[at] = check
            continue
        mistakes.append((members[at], problem))
        if not try_all and not _may_be_wrong_labels([each for each, _ in mistakes], len(tried)):
            break
    if not _may_be_wrong_labels([each for each, _ in mistakes], len(tried)):
        reason = f"it failed on an example that the maker did not see: {mistakes[0][1]}"
        raise RejectedError(reason, list(passed) if try_all else ())
    if len({members[at].answers[0].casefold() for at in passed}) < 2:
        raise RejectedError("every example has the same answer, so a constant would pass")
    if not rules_out_luck([check for at, check in passed.items() if at not in candidate.seen]):
        raise RejectedError("too few examples are left unseen to rule out luck")
    cases = sorted(
        ((members[at], check) for at, check in passed.items()), key=lambda case: label_rank(case[0].label)
    )
    cases = cases[:_MOST_CASES]
    if problem := await call(flaw, candidate.function, [check for _, check in cases], bench.runner):
        raise RejectedError(problem)
    return Verified(candidate, _family(candidate, bench, list(passed.values())), cases)


def separating_word(bench: Workbench, passed: Sequence[int]) -> str | None:
    """A word that is in just those members that passed. They are then a family of their own."""
    if len(passed) < SMALLEST_FAMILY or len(passed) == len(bench.members):
        return None
    words = [set(member.reading.words) for member in bench.members]
    failed = [each for at, each in enumerate(words) if at not in passed]
    shared = {word for at in passed for word in words[at]}.difference(*failed)
    # One of the others may pass by chance.
    counts = {word: sum(word in each for each in words) for word in sorted(shared)}
    return next(
        (word for word, count in counts.items() if count >= max(len(passed) - 1, SMALLEST_FAMILY)), None
    )


def _may_be_wrong_labels(failed: Sequence[Member], tried: int) -> bool:
    """A vote is wrong more often than a file, and a user who has reviewed an answer is never overruled."""
    share = {"agreed": 1 / 4, "labelled": 1 / 20, "confirmed": 0}
    return all(len(failed) <= tried * share[member.label] for member in failed)


async def _check(candidate: Candidate, at: int, bench: Workbench, user: Context) -> Check | None:
    """The member's arguments, got the way that they will be got in use."""
    member = bench.members[at]
    if candidate.sources is not None and bench.pattern:
        pattern = bench.pattern.model_copy(update={"arguments": candidate.sources})
        arguments = pattern.read_arguments(member.reading)
        return None if arguments is None else Check(member.question, arguments, member.answers)
    if at in candidate.seen:
        return Check(member.question, candidate.seen[at], member.answers)
    shown, example_arguments = next(iter(candidate.seen.items()))
    offer = Offer(candidate.function, bench.members[shown].question.text, example_arguments)
    written = await write_call(member.reading, [offer], user)
    constants = list(bench.pattern.constants.values()) if bench.pattern else []
    if written and len(list(written.walk())) == 1 and is_grounded(written, member.reading, constants):
        return Check(member.question, written.arguments, member.answers)
    return None


def _family(candidate: Candidate, bench: Workbench, checks: Sequence[Check]) -> Family:
    tables = [check.question.table for check in checks if check.question.table]
    tree = parse_code(candidate.function.source)
    arguments = [check.arguments for check in checks]
    regular = bench.pattern if candidate.sources is not None else None
    return Family(
        example=checks[-1].question.text,
        example_arguments=dict(checks[-1].arguments),
        pattern=regular and regular.model_copy(update={"arguments": dict(candidate.sources or {})}),
        columns=expected_columns(tables, arguments, literals(tree)) if tables and tree else [],
        topic=learn_topic([member.reading for member in bench.members]),
    )
