"""`make` from start to end: sort examples, vote on missing answers, make tools, have them reviewed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

from tooltriage.core.concurrency import call, map_limited
from tooltriage.core.errors import ContextWindowError, ModelError, one_line
from tooltriage.core.question import Example
from tooltriage.core.usage import Usage
from tooltriage.toolmaker.making.candidates import Member
from tooltriage.toolmaker.making.workshop import CONCURRENCY, FamilyReport, Workshop
from tooltriage.toolmaker.output import majority
from tooltriage.toolmaker.program import ProgramRoute
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.verification import Check, mistake, tool_answer
from tooltriage.toolmaker.wording.families import SMALLEST_FAMILY, group_by_topic, group_by_wording
from tooltriage.toolmaker.wording.reading import Reading, read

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


async def make(examples: Sequence[Example], workshop: Workshop, review: Review | None) -> MakeReport:
    members = [Member(read(example.question), example.answers) for example in examples]
    members = await call(_with_earlier_answers, members, workshop.shelf)
    # A question that is given twice is no unseen example of itself.
    members = list({each.question: each for each in sorted(members, key=lambda m: bool(m.answers))}.values())
    await _make_from(members, workshop)
    confirmed, results = await call(
        _review, [each for each in members if not each.answers], workshop.shelf, review
    )
    await _make_from(confirmed, workshop)
    return MakeReport(
        made=tuple(workshop.made),
        families=tuple(workshop.families),
        results=tuple(results),
        usage=workshop.usage,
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
    readings = [member.reading for member in members]
    groups = group_by_wording(readings)
    strays = [at for group in groups if len(group) < SMALLEST_FAMILY for at in group]
    loose = [group for group in group_by_topic(readings, strays) if len(group) >= SMALLEST_FAMILY]
    placed = {at for group in loose for at in group}
    groups = [[at for at in group if at not in placed] for group in groups] + loose
    # A pair is too few to make a tool from, but enough to show that one which exists serves it.
    families = [[members[at] for at in group] for group in groups if len(group) > 1]
    answered = await map_limited(lambda family: _with_answers(family, workshop), families, CONCURRENCY)
    await workshop.make([family for family in answered if len(family) > 1])
    for family in (family for family, kept in zip(families, answered, strict=True) if len(kept) < 2):
        workshop.report(family, reason="it has too few answers, given or agreed on by programs")
    if alone := [members[group[0]] for group in groups if len(group) == 1]:
        workshop.report(alone, reason="each of these questions is like no other")


def _not_yet_served(members: Sequence[Member], workshop: Workshop) -> list[Member]:
    """Examples that a tool already takes become its cases. If it gets one wrong, it is quarantined."""
    shelf, rest = workshop.shelf, []
    served: dict[str, list[tuple[Member, Check]]] = defaultdict(list)
    for member in members:
        if found := _locate(member.reading, shelf):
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
        if any(member.label == "confirmed" for member, _ in wrong) or len(wrong) > len(judged) / 20:
            reason = f"{wrong[0][1]}, for {one_line(wrong[0][0].question.text, 80)!r}"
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


def _locate(reading: Reading, shelf: Shelf) -> tuple[MadeTool, Any] | None:
    """The tool that takes this question with no model call, and its arguments."""
    for entry, found in shelf.matcher.by_wording(reading):
        if not entry.table_problem(reading, found):
            return entry.tool, found.arguments
    for tool in shelf.active:
        for case in tool.record.cases:
            if case.question == reading.question.text and shelf.folder.question_of(case) == reading.question:
                return tool, case.arguments
    return None


async def _with_answers(family: Sequence[Member], workshop: Workshop) -> list[Member]:
    """The members that have an answer, and enough others for which most programs agree on one."""
    answered = [member for member in family if member.answers]
    if len(family) < SMALLEST_FAMILY:
        return answered
    route = ProgramRoute(sandbox=workshop.shelf.runner.sandboxes.given)
    for member in [each for each in family if not each.answers][: max(_VOTED_PER_FAMILY - len(answered), 0)]:
        _, maker = workshop.makers.contexts()
        try:
            attempts = [
                each for each in await route._attempts(member.question, maker, _VOTERS) if each.answer
            ]
        except (ModelError, ContextWindowError):
            attempts = []
        workshop.charge(maker.meter.spent)
        winners = (
            [attempts[at] for at in majority([str(each.answer) for each in attempts])] if attempts else []
        )
        if len(winners) > _VOTERS / 2:
            programs = tuple(dict.fromkeys(each.code for each in winners))
            answered.append(Member(member.reading, (str(winners[0].answer),), "agreed", programs))
    return answered


def _review(
    members: Sequence[Member], shelf: Shelf, review: Review | None
) -> tuple[list[Member], list[ToolResult]]:
    by_tool: dict[str, list[tuple[Member, Any, ToolResult]]] = defaultdict(list)
    for member in members:
        if (found := _locate(member.reading, shelf)) and len(by_tool[found[0].name]) < _REVIEWED_PER_TOOL:
            tool, arguments = found
            answer = tool_answer(
                shelf.runner.call(tool.function, arguments, member.question.table), member.question
            )
            result = ToolResult(tool=tool.name, question=member.question.text, answer=answer or "")
            by_tool[tool.name].append((member, arguments, result))
    confirmed, unreviewed = [], []
    for member, arguments, result in chain.from_iterable(by_tool.values()):
        if right := review and review(result):
            confirmed.append(replace(member, answers=(str(right),), label="confirmed"))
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
