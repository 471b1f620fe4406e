"""The search for one family's tool, one model call at a time."""

import ast
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from tooltriage.core.errors import NO_ANSWER, one_line
from tooltriage.core.usage import Limits
from tooltriage.models.context import Context, Meter
from tooltriage.models.protocol import Model
from tooltriage.toolmaker.code import definition, names_read, parse_code
from tooltriage.toolmaker.making.assembly import identifier, title
from tooltriage.toolmaker.making.candidates import Candidate, Member, Workbench, known_programs, new_programs
from tooltriage.toolmaker.making.proposal import proposals
from tooltriage.toolmaker.making.trial import RejectedError, Verified, separating_word, verify
from tooltriage.toolmaker.prompts import PROMPTS
from tooltriage.toolmaker.records import Function, MadeTool
from tooltriage.toolmaker.running import Runner
from tooltriage.toolmaker.tables import table_problem
from tooltriage.toolmaker.wording.families import SMALLEST_FAMILY, regular_pattern

_EXTREMES = {"max": "min", "min": "max"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# The search has its own bounds, and waits for other families between its calls.
_LIMITS = Limits(model_calls=10**4, tool_calls=10**4, tokens=10**7, seconds=10**7)
_NOTHING_RIGHT = "the model wrote no program or function that gave the right answer"


def opposites(function: Function, wording: Sequence[str], example: str) -> Iterator[Function]:
    """Each is named and documented for the family that has this wording and example."""
    tree = parse_code(function.source)
    if tree is None or (main := definition(tree, function.name)) is None or not ast.get_docstring(main):
        return
    main.name = identifier(title(wording), names_read(tree))
    main.body[0] = ast.Expr(ast.Constant(f"Answers questions like: {one_line(example)}"))
    for node in ast.walk(main):
        match node:
            case ast.Name(id=name) if name in _EXTREMES:
                node.id = _EXTREMES[name]
                yield Function(main.name, ast.unparse(tree) + "\n")
                node.id = name
            case ast.Compare(ops=[ordering]) if isinstance(ordering, _ORDERINGS):
                for other in (each for each in _ORDERINGS if not isinstance(ordering, each)):
                    node.ops = [other()]
                    yield Function(main.name, ast.unparse(tree) + "\n")
                node.ops = [ordering]


@dataclass(frozen=True)
class Makers:
    user: Model
    """Writes the calls, as it will in use."""
    maker: Model
    may_write: bool = True
    """False to work only from programs that are already known."""

    def contexts(self) -> tuple[Context, Context]:
        """The user's and the maker's, on one meter."""
        user = Context(self.user, PROMPTS, Meter(_LIMITS))
        return user, replace(user, model=self.maker)


class Search:
    def __init__(self, members: Sequence[Member], makers: Makers, runner: Runner) -> None:
        self.bench = Workbench(members, regular_pattern([member.reading for member in members]), runner)
        self.makers = makers
        self.user, self._maker = makers.contexts()
        self.reason = _NOTHING_RIGHT
        self.is_over = False
        self.verified: Verified | None = None
        self.parts: list[Sequence[Member]] = []
        """Families to search instead, once this one has turned out to be several."""
        self._candidates = self._all_candidates()
        self._tried: set[str] = set()

    @property
    def program_tokens(self) -> float | None:
        return fmean(self.bench.program_tokens) if self.bench.program_tokens else None

    async def step(self) -> None:
        try:
            candidates = await anext(self._candidates)
            await self._try([each for each in candidates if self._is_new(each)])
        except StopAsyncIteration:
            self.is_over = True
        except NO_ANSWER as error:
            self.reason, self.is_over = str(error), True

    async def adopt(self, tool: MadeTool) -> Verified | None:
        """The family under a tool that exists, if that behaves as the family needs."""
        return await self._first_to_pass([tool.function], tool)

    async def adapt(self, tool: MadeTool) -> Verified | None:
        """The family under an opposite of a tool that exists. It takes no model call."""
        if self.bench.pattern is None or len(self.bench.members) < SMALLEST_FAMILY:
            return None
        example = self.bench.members[0].question.text
        return await self._first_to_pass(opposites(tool.function, self.bench.pattern.words, example), tool)

    async def _first_to_pass(self, functions: Iterable[Function], like: MadeTool) -> Verified | None:
        """The arguments are read from the same places as for the tool."""
        first = self.bench.members[0]
        sources = [
            family.pattern.arguments
            for family in like.record.families
            if self.bench.pattern
            and family.pattern
            and _slots(family.pattern.skeleton) == _slots(first.reading.skeleton)
            and not table_problem(family.columns, first.question.table, {})
        ]
        for function, arguments in product(functions if sources else (), sources):
            if self._is_new(candidate := Candidate(function, like.record.origin, arguments, {})):
                with suppress(RejectedError):
                    return await verify(candidate, self.bench, self.user)
        return None

    def _is_new(self, candidate: Candidate) -> bool:
        key = repr((candidate.function, candidate.sources))
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    async def _try(self, candidates: Sequence[Candidate]) -> None:
        for rank, candidate in enumerate(candidates):
            if candidate.sources is None and rank > 0:
                return  # Each check of such a candidate costs a model call.
            try:
                self.verified = await verify(candidate, self.bench, self.user, try_all=rank == 0)
            except RejectedError as error:
                if self.reason == _NOTHING_RIGHT:
                    self.reason = f"a function was rejected, as {error}"
                if word := separating_word(self.bench, error.passed):
                    self._split(word)
            if self.verified or self.parts:
                self.is_over = True
                return

    def _split(self, word: str) -> None:
        members = self.bench.members
        self.parts = [
            [each for each in members if (word in each.reading.words) == side] for side in (True, False)
        ]

    async def _all_candidates(self) -> AsyncIterator[list[Candidate]]:
        if len(self.bench.members) < SMALLEST_FAMILY:
            self.reason = f"a family needs at least {SMALLEST_FAMILY} examples with answers"
            return
        ways = [known_programs(self.bench)]
        if self.makers.may_write:
            # A small model seldom proposes a function that works, and a strong one seldom needs more.
            is_stronger = self.makers.maker is not self.makers.user
            written = [
                new_programs(self.bench, self._maker),
                proposals(self.bench, self._maker, 1 + is_stronger),
            ]
            ways += reversed(written) if is_stronger else written
        for way in ways:
            async for candidates in way:
                yield candidates


def _slots(skeleton: Sequence[str]) -> list[str]:
    return [word for word in skeleton if word.startswith("<")]
