"""Learning tools while answering, without labels (TroVE, and LATM's dispatcher)."""

import ast
from dataclasses import dataclass, replace

from pydantic import BaseModel, JsonValue

from tooltriage.core.concurrency import call, gather
from tooltriage.core.errors import DiskFullError, InputError, NoAnswerError, one_line
from tooltriage.core.files import digest
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.core.table import Tables
from tooltriage.models.context import Context
from tooltriage.toolmaker.calls import write_call
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.making.candidates import Member
from tooltriage.toolmaker.making.search import Makers
from tooltriage.toolmaker.making.workshop import Workshop
from tooltriage.toolmaker.output import majority
from tooltriage.toolmaker.program import Attempt, ProgramRoute
from tooltriage.toolmaker.records import TOOL_FORMAT, Case
from tooltriage.toolmaker.route import ToolboxRoute
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.verification import Check
from tooltriage.toolmaker.wording.families import SMALLEST_FAMILY, group_by_wording, regular_pattern
from tooltriage.toolmaker.wording.reading import Reading, read

_PLAIN_PROGRAMS = 2
_MOST_WAITING = 16


@dataclass(frozen=True)
class _Vote:
    answer: str
    code: str
    uses_a_tool: bool = False
    attempt: Attempt | None = None


class _Solved(BaseModel):
    case: Case
    programs: list[str]


class _Waiting(BaseModel):
    """Questions with one skeleton that no tool took, and the programs that agreed on each."""

    format: int = TOOL_FORMAT
    questions: list[_Solved] = []


class LearningRoute:
    """Takes the place of the `program` route. In a scored run it is that route, and learns nothing."""

    name = "program"
    offers = ()

    def __init__(self, programs: ProgramRoute, shelf: Shelf) -> None:
        self._programs = programs
        self._shelf = shelf

    @property
    def setup(self) -> JsonValue:
        return self._programs.setup

    async def solve(self, question: Question, context: Context) -> Answer:
        if context.scored or isinstance(question.table, Tables):  # A query does not become a tool.
            return await self._programs.solve(question, context)
        reading = await call(read, question)
        plain, created, reused = await gather(
            [
                self._votes(question, context, _PLAIN_PROGRAMS, None),
                self._votes(question, context, 1, "create"),
                self._vote_by_tool(reading, context),
            ]
        )
        # Simplest first, since a tie goes to the earliest.
        votes = sorted([*plain, *created, *reused], key=_complexity)
        if not votes:
            raise NoAnswerError("Every program failed.")
        winners = [votes[at] for at in majority([vote.answer for vote in votes])]
        # An answer that leans on a conversation or on instructions says nothing about the bare question.
        if len(winners) >= max(2, len(votes) / 2) and not (question.history or question.instructions):
            try:
                await self._learn(reading, winners, context)
            except (InputError, DiskFullError) as error:
                context.note(f"Nothing was learnt: {one_line(error)}")
        best, share = winners[0], len(winners) / len(votes)
        answer = best.attempt.as_answer(share) if best.attempt else Answer(best.answer, self.name)
        return replace(answer, signals={"votes": share})

    async def _votes(
        self, question: Question, context: Context, samples: int, prompt: str | None
    ) -> list[_Vote]:
        attempts = await self._programs._attempts(question, context, samples, prompt)
        return [_Vote(each.answer, each.code, attempt=each) for each in attempts if each.answer is not None]

    async def _vote_by_tool(self, reading: Reading, context: Context) -> list[_Vote]:
        """A call that would not be trusted alone may still vote."""
        offered = [each for each in self._shelf.matcher.by_topic(reading) if not each.table_problem(reading)]
        try:
            if offered and (written := await write_call(reading, [each.offer for each in offered], context)):
                answer = await ToolboxRoute(self._shelf).run(written, reading.question, context, judge=False)
                return [_Vote(answer.text, repr(written), uses_a_tool=True)]
        except NoAnswerError:
            pass
        return []

    async def _learn(self, reading: Reading, winners: list[_Vote], context: Context) -> None:
        family = await call(self._gather, reading, winners)
        if len(family) < SMALLEST_FAMILY or not regular_pattern([member.reading for member in family]):
            return
        workshop = Workshop(self._shelf, Makers(context.model, context.model, may_write=False))
        await workshop.make([family])
        if served := [each.tool for each in workshop.families if each.tool]:
            context.note(f"Learnt to answer such questions with {served[0]}, verified by agreement only.")
            learnt = [tool for tool in self._shelf.active if tool.record.verified_by == "agreement"]
            await call(self._shelf.trim, learnt)

    def _gather(self, reading: Reading, winners: list[_Vote]) -> list[Member]:
        """Add the question to those that wait, and give its family among them."""
        folder, path = self._shelf.folder, f"waiting/{digest(reading.skeleton)[:16]}.json"
        with folder.writing():
            case = self._shelf.case(Check(reading.question, {}, [winners[0].answer]), "agreed")
            programs = list(dict.fromkeys(vote.code for vote in winners if not vote.uses_a_tool))
            others = [
                each
                for each in folder.load(path, _Waiting).questions
                if (each.case.question, each.case.table) != (case.question, case.table)
            ]
            solved = [_Solved(case=case, programs=programs), *others][:_MOST_WAITING]
            folder.save(path, _Waiting(questions=solved))
        members = [
            Member(
                read(folder.question_of(each.case)), tuple(each.case.answers), "agreed", tuple(each.programs)
            )
            for each in solved
        ]
        groups = group_by_wording([member.reading for member in members])
        return [members[at] for at in next(group for group in groups if 0 in group)]


def _complexity(vote: _Vote) -> int:
    tree = parse_code(vote.code)
    return sum(1 for _ in ast.walk(tree)) if tree else len(vote.code)
