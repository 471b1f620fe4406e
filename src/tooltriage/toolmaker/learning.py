"""Learning tools while answering, without labels (TroVE)."""

import ast
from dataclasses import replace

from pydantic import BaseModel, JsonValue

from tooltriage.core.concurrency import call, gather
from tooltriage.core.errors import DiskFullError, InputError, NoAnswerError, one_line
from tooltriage.core.files import digest
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.core.table import Tables
from tooltriage.models.context import Context
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.making.examples import Member
from tooltriage.toolmaker.making.trial import SMALLEST_FAMILY
from tooltriage.toolmaker.making.workshop import Workshop
from tooltriage.toolmaker.output import majority
from tooltriage.toolmaker.program import Attempt, ProgramRoute
from tooltriage.toolmaker.records import Case
from tooltriage.toolmaker.shelf import Shelf

_PLAIN_PROGRAMS = 2
_MOST_WAITING = 16


class _Solved(BaseModel):
    case: Case
    programs: list[str]


class _Waiting(BaseModel):
    """Questions with the same kinds of value that no tool took, and the programs that agreed on each."""

    format: int = 1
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
        requests = [(_PLAIN_PROGRAMS, None), (1, "create")]
        batches = await gather(self._programs._attempts(question, context, *each) for each in requests)
        # Simplest first, since a tie goes to the earliest.
        votes = sorted(
            (each for batch in batches for each in batch if each.answer is not None), key=_complexity
        )
        if not votes:
            raise NoAnswerError("Every program failed.")
        winners = [votes[at] for at in majority([str(vote.answer) for vote in votes])]
        # An answer that leans on a conversation or on instructions says nothing about the bare question.
        if len(winners) >= max(2, len(votes) / 2) and not (question.history or question.instructions):
            try:
                await self._learn(question, winners, context)
            except (InputError, DiskFullError) as error:
                context.note(f"Nothing was learnt: {one_line(error)}")
        share = len(winners) / len(votes)
        return replace(winners[0].as_answer(share), signals={"votes": share})

    async def _learn(self, question: Question, winners: list[Attempt], context: Context) -> None:
        workshop = Workshop(self._shelf, context.model)
        await workshop.make(await call(self._gather, question, winners, workshop))
        if served := [each.tool for each in workshop.families if each.tool]:
            context.note(f"Learnt to answer such questions with {served[0]}, verified by agreement only.")
            learnt = [tool for tool in self._shelf.active if tool.record.verified_by == "agreement"]
            await call(self._shelf.trim, learnt)

    def _gather(self, question: Question, winners: list[Attempt], workshop: Workshop) -> list[Member]:
        """Add the question to those that wait, and give those that have no tool yet, if they are enough."""
        new = Member(question, (str(winners[0].answer),), "agreed")
        folder, path = self._shelf.folder, f"waiting/{digest(new.kinds)[:16]}.json"
        folder.prepare()
        with folder.writing():
            case = self._shelf.case(new.check({}), "agreed")
            known = [case, *(each for tool in self._shelf.active for each in tool.record.cases)]
            served = {(each.question, each.table) for each in known}
            others = [
                each
                for each in folder.load(path, _Waiting).questions
                if (each.case.question, each.case.table) not in served
            ]
            programs = list(dict.fromkeys(vote.code for vote in winners))
            solved = [_Solved(case=case, programs=programs), *others][:_MOST_WAITING]
            folder.save(path, _Waiting(questions=solved))
        if len(solved) < SMALLEST_FAMILY and not self._shelf.active:
            return []
        members = [
            Member(folder.question_of(each.case), tuple(each.case.answers), "agreed") for each in solved
        ]
        for member, each in zip(members, solved, strict=True):
            workshop.abstract(member, each.programs, members)
        return members


def _complexity(vote: Attempt) -> int:
    tree = parse_code(vote.code)
    return sum(1 for _ in ast.walk(tree)) if tree else len(vote.code)
