"""`make` and `add` from start to end: sort examples, vote on missing answers, verify, have reviewed."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from tooltriage.core.concurrency import call, map_limited
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.usage import Usage
from tooltriage.readers.text import read_text
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.making.assembly import renamed
from tooltriage.toolmaker.making.examples import Member, bindings
from tooltriage.toolmaker.making.trial import SMALLEST_FAMILY, Trial
from tooltriage.toolmaker.making.workshop import CONCURRENCY, FamilyReport, Workshop, alike_groups, grouped
from tooltriage.toolmaker.making.writing import functions_in
from tooltriage.toolmaker.output import majority
from tooltriage.toolmaker.program import ProgramRoute
from tooltriage.toolmaker.records import TOOL_NAME, Function, MadeTool
from tooltriage.toolmaker.running import takes_table
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.signature import signature
from tooltriage.toolmaker.tables import table_problem
from tooltriage.toolmaker.verification import Check, mistake, tool_answer

_VOTED_PER_FAMILY = 8
_VOTERS = 3
_REVIEWED_PER_TOOL = 5


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What a tool makes of a question that came without an answer."""

    tool: str
    question: str
    answer: str


Review = Callable[[ToolResult], str | None]
"""Returns the right answer, which may be the tool's own, or None to pass."""


@dataclass(frozen=True, kw_only=True)
class MakeReport:
    made: tuple[str, ...]
    """The names of the new tools."""
    families: tuple[FamilyReport, ...]
    results: tuple[ToolResult, ...]
    """Those that nobody has reviewed."""
    usage: Usage

    @property
    def not_made(self) -> tuple[FamilyReport, ...]:
        return tuple(family for family in self.families if family.tool is None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


async def make(members: Sequence[Member], workshop: Workshop, review: Review | None) -> MakeReport:
    started = time.monotonic()
    members = await call(_with_earlier_answers, members, workshop.shelf)
    await _make_from(members, workshop)
    confirmed, results = await call(
        _review, [each for each in members if not each.answers], workshop.shelf, review
    )
    await _make_from(confirmed, workshop)
    return _report(workshop, started, results)


def add(path: Path, members: Sequence[Member], workshop: Workshop) -> MakeReport:
    """The file is parsed here, and run only in the sandbox."""
    started, functions = time.monotonic(), _own_functions(path, {each.family for each in members})
    if not (members := [each for each in members if each.answers]):
        raise InputError("The examples have no answers to verify a function against.")
    if all(map(takes_table, functions)) and not any(each.question.table for each in members):
        raise InputError(f"{functions[0].name} takes rows, but the examples have no table. Give --table.")
    workshop.shelf.folder.prepare()
    trials = [Trial(each, "added", workshop.shelf.runner) for each in functions]
    names = [each.name for each in functions]
    for trial in trials:
        trial.gather(own := [each for each in members if each.family == trial.function.name], all_belong=True)
        if own and not (trial.cases or trial.wrong):
            reason = "several sets of arguments give each example's answer. Add examples that only one fits"
            workshop.report(own, reason=f"{trial.function.name} was rejected, as {reason}")
    for group in alike_groups([each for each in members if each.family not in names]):
        if left := _assign(group, trials):
            workshop.report(left, reason="no one function takes them. Name it in each example's family")
    for trial in (each for each in trials if each.cases or each.wrong):
        if fault := trial.fault():
            workshop.report(
                [*trial.cases, *trial.wrong], reason=f"{trial.function.name} was rejected, as {fault}"
            )
            continue
        tool = _with_doubts(workshop.draft(trial, trial.probe(None)[0]), trial)
        with workshop.shelf.folder.writing():
            _retire(tool, workshop.shelf)
            workshop.report(list(trial.cases), tool=workshop.shelve(tool, trial))
    return _report(workshop, started, [])


def _with_doubts(tool: MadeTool, trial: Trial) -> MadeTool:
    shapes = Counter(each.shape for each in trial.cases)
    cases = [
        case.model_copy(update={"may_be_chance": member.family != tool.name and shapes[member.shape] == 1})
        for member, case in zip(trial.cases, tool.record.cases, strict=True)
    ]
    return tool.with_record(cases=cases)


def _own_functions(path: Path, named: Collection[str | None]) -> list[Function]:
    """A function without annotations is taken for a helper, unless an example names it."""
    source = read_text(path).replace("\r\n", "\n")
    if parse_code(source) is None:
        raise InputError(f"{path} is not valid Python. `python -m py_compile` shows where.")
    functions = [each for each in functions_in(source) if not each.name.startswith("_")]
    untyped = {
        each.name: name
        for each in functions
        for name, one in signature(each).parameters.items()
        if not one.type
    }
    usable = [each for each in functions if each.name not in untyped and re.match(TOOL_NAME, each.name)]
    if usable and untyped.keys().isdisjoint(named):
        return usable
    if untyped:
        name, parameter = max(untyped.items(), key=lambda each: each[0] in named)
        kinds = "int, float, str, bool, date, a Literal or a list of one"
        raise InputError(f"{path}: annotate the parameter {parameter} of {name} as {kinds}.")
    raise InputError(f"{path} has no public function with a lower-case name.")


def _assign(group: Sequence[Member], trials: Sequence[Trial]) -> list[Member]:
    """Each wording goes to the function that gets most of its examples right. Gives those that are left."""
    if len(trials) == 1:
        trials[0].gather([each for each in group if bindings(trials[0].function, each)], all_belong=True)
    else:
        tried = [Trial(each.function, "added", each.runner) for each in trials]
        for trial in tried:
            trial.gather(group, all_belong=True)
        unserved = [each for each in group if not any(each in trial.cases for trial in tried)]
        for same in grouped(group, lambda each: each.shape):
            counts = [_shown_right(same, trial) for trial in tried]
            # Examples that two functions get right show nothing of either.
            if max(counts) and counts.count(max(counts)) == 1:
                trial = trials[counts.index(max(counts))]
                doubtful = (each for each in unserved if bindings(trial.function, each))
                trial.gather([*same, *doubtful], all_belong=True)
    return [each for each in group if not any(each in trial.cases or each in trial.wrong for trial in trials)]


def _shown_right(same: Sequence[Member], trial: Trial) -> int:
    """Free to choose among an example's numbers, a function may hit its answer by chance, but not always."""
    right = [each for each in same if each in trial.cases]
    if len(right) == len(same) > 1:
        return len(right)

    def takes_all(member: Member) -> bool:
        slots = [slot for _, slot in trial.wording_of(member).slots]
        numbers = (each for each in member.values if each.kind == "number")
        return not slots or all(any(slot.holds(each) for slot in slots) for each in numbers)

    return sum(map(takes_all, right))


def _retire(tool: MadeTool, shelf: Shelf) -> None:
    """The user's function takes its name. What had it goes to the archive under another."""
    for archived in (True, False):
        for other in shelf.folder.tools(archived=archived):
            if other.name == tool.name and (
                archived or other.source != tool.source or other.record.quarantined
            ):
                function = renamed(other.function, shelf.folder.unused_name(other.name))
                shelf.folder.add(other.as_function(function), archived=True)
                shelf.folder.delete(other.name, archived=archived)


def _report(workshop: Workshop, started: float, results: Sequence[ToolResult]) -> MakeReport:
    return MakeReport(
        made=tuple(workshop.made),
        families=tuple(workshop.families),
        results=tuple(results),
        usage=replace(workshop.usage, seconds=time.monotonic() - started),
    )


def _with_earlier_answers(members: Sequence[Member], shelf: Shelf) -> list[Member]:
    """What a user once confirmed is not put to a vote again, even if its tool is now quarantined."""
    confirmed = {
        shelf.folder.question_of(case): tuple(case.answers)
        for tool in shelf.folder.tools()
        for case in tool.record.cases
        if case.label == "confirmed"
    }
    return [
        replace(each, answers=confirmed[each.question], label="confirmed")
        if not each.answers and each.question in confirmed
        else each
        for each in members
    ]


async def _make_from(members: Sequence[Member], workshop: Workshop) -> None:
    members = await call(_not_yet_served, members, workshop)
    answered = [each for each in members if each.answers]
    for group in alike_groups([each for each in members if not each.answers]):
        voters = group[:_VOTED_PER_FAMILY] if len(members) >= SMALLEST_FAMILY else []
        voted = await map_limited(lambda each: _vote(each, members, workshop), voters, CONCURRENCY)
        answered += filter(None, voted)
        if not any(voted):
            workshop.report(group, reason="it has too few answers, given or agreed on by programs")
    await workshop.make(answered)


def _not_yet_served(members: Sequence[Member], workshop: Workshop) -> list[Member]:
    """Examples that a tool already takes become its cases. If it gets one wrong, it is quarantined."""
    shelf, rest = workshop.shelf, []
    served: dict[str, list[tuple[Member, Check]]] = defaultdict(list)
    for member in members:
        if found := _locate(member, shelf):
            served[found[0].name].append((member, Check(member.question, found[1], member.answers)))
        else:
            rest.append(member)
    for name, pairs in served.items():
        tool = shelf.folder.tool(name)
        judged = [
            (member, check, mistake(tool.function, check, shelf.runner))
            for member, check in pairs
            if check.answers
        ]
        wrong = [(member, problem) for member, _, problem in judged if problem]
        if wrong:
            reason = f"{wrong[0][1]}, for {one_line(wrong[0][0].question.text, 200)!r}"
            workshop.report([each for each, _ in wrong], reason=f"{name} is now quarantined, as {reason}")
            judged.sort(key=lambda each: each[2] is None)
            shelf.extend(
                name, [shelf.case(check, each.label) for each, check, _ in judged], quarantine=reason
            )
            rest += [member for member, _ in pairs]
            continue
        shelf.extend(name, [shelf.case(check, each.label) for each, check, problem in judged if not problem])
        if name not in workshop.made:
            workshop.report([member for member, _ in pairs], tool=name)
    return rest


def _locate(member: Member, shelf: Shelf) -> tuple[MadeTool, Any] | None:
    """The tool that has this question's wording, and its arguments, even if they are of a new form."""
    for offer, found in shelf.matcher.by_wording(member.question):
        tool, arguments = offer.scope.tool, offer.example.arguments(found)
        fits = any(
            not table_problem(each.columns, member.question.table, arguments) for each in tool.record.families
        )
        is_clear = not any(each.is_ambiguous for each in found.values())
        if fits and is_clear and not offer.scope.signature.problem(arguments):
            return tool, arguments
    for tool in shelf.active:
        for case in tool.record.cases:
            if case.question == member.question.text and shelf.folder.question_of(case) == member.question:
                return tool, case.arguments
    return None


async def _vote(member: Member, among: Sequence[Member], workshop: Workshop) -> Member | None:
    """The example with the answer that most programs agree on, if there is one."""
    assert workshop.maker is not None
    route, attempts = ProgramRoute(sandbox=workshop.shelf.runner.sandboxes.given), []
    with workshop.spending(workshop.maker, member) as maker:
        attempts = [each for each in await route._attempts(member.question, maker, _VOTERS) if each.answer]
    winners = [attempts[at] for at in majority([str(each.answer) for each in attempts])] if attempts else []
    if len(winners) <= _VOTERS / 2:
        return None
    agreed = replace(member, answers=(str(winners[0].answer),), label="agreed", solutions=[])
    await call(workshop.abstract, agreed, list(dict.fromkeys(each.code for each in winners)), among)
    return agreed


def _review(
    members: Sequence[Member], shelf: Shelf, review: Review | None
) -> tuple[list[Member], list[ToolResult]]:
    by_tool: dict[str, list[tuple[Member, Any, ToolResult]]] = defaultdict(list)
    for member in members:
        if (found := _locate(member, shelf)) and len(by_tool[found[0].name]) < _REVIEWED_PER_TOOL:
            tool, arguments = found
            answer = tool_answer(
                shelf.runner.call(tool.function, arguments, member.question.table), member.question
            )
            result = ToolResult(tool=tool.name, question=member.question.text, answer=answer or "")
            by_tool[tool.name].append((member, arguments, result))
    confirmed, unreviewed = [], []
    for member, arguments, result in chain.from_iterable(by_tool.values()):
        if right := review and review(result):
            confirmed.append(replace(member, answers=(str(right),), label="confirmed", solutions=[]))
            _keep_verdict(confirmed[-1], shelf.folder.tool(result.tool), arguments, shelf)
        else:
            unreviewed.append(result)
    return confirmed, unreviewed


def _keep_verdict(member: Member, tool: MadeTool, arguments: Any, shelf: Shelf) -> None:
    """At once, since the user may stop at the next question."""
    check = Check(member.question, arguments, member.answers)
    problem = mistake(tool.function, check, shelf.runner)
    reason = problem and f"{problem}, for {one_line(member.question.text, 80)!r}"
    shelf.extend(tool.name, [shelf.case(check, "confirmed")], quarantine=reason)
