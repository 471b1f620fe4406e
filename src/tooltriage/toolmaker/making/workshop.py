"""Running the searches of many families side by side, and shelving what they find."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tooltriage.core.concurrency import map_limited
from tooltriage.core.errors import OutageError
from tooltriage.core.usage import Usage
from tooltriage.toolmaker.code import description
from tooltriage.toolmaker.making.assembly import renamed
from tooltriage.toolmaker.making.candidates import Member
from tooltriage.toolmaker.making.search import Makers, Search
from tooltriage.toolmaker.making.trial import Verified
from tooltriage.toolmaker.records import MadeTool, Record, source_hash
from tooltriage.toolmaker.shelf import Shelf

CONCURRENCY = 16


@dataclass(frozen=True, kw_only=True)
class FamilyReport:
    example: str
    size: int
    tool: str | None = None
    reason: str | None = None
    """Why it has no tool."""


@dataclass
class Workshop:
    shelf: Shelf
    makers: Makers
    progress: Callable[[FamilyReport], None] = lambda _: None
    families: list[FamilyReport] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    async def make(self, families: Sequence[Sequence[Member]]) -> None:
        """In rounds, so that a local model can batch, and the result does not depend on timing."""
        searches = [Search(members, self.makers, self.shelf.runner) for members in families]
        while searches := [search for search in searches if not await self._build_on_shelf(search)]:
            outage = await _step_all(searches)
            for search in [each for each in searches if each.is_over]:
                searches.remove(search)
                if search.parts:
                    self.charge(search.user.meter.spent)
                    searches += [Search(members, self.makers, self.shelf.runner) for members in search.parts]
                elif not await self._build_on_shelf(search):
                    self._close(search, self._shelve(search, search.verified) if search.verified else None)
            if outage:
                self.charge(sum((search.user.meter.spent for search in searches), Usage()))
                raise OutageError(
                    f"{outage} The tools made so far are kept; run the same command to go on."
                ) from outage

    def charge(self, usage: Usage) -> None:
        if usage.model_calls:
            self.usage += usage
            self.shelf.charge(usage.tokens)

    def report(
        self, members: Sequence[Member], *, tool: str | None = None, reason: str | None = None
    ) -> None:
        family = FamilyReport(example=members[0].question.text, size=len(members), tool=tool, reason=reason)
        self.families.append(family)
        self.progress(family)

    async def _build_on_shelf(self, search: Search) -> bool:
        """Whether a tool that exists, or its opposite, serves the family. So duplicates are never kept."""
        for tool in self.shelf.active:
            if not tool.is_edited and (verified := await search.adopt(tool)):
                cases = [self.shelf.case(check, member.label) for member, check in verified.cases]
                self.shelf.extend(tool.name, cases, verified.family)
                self._close(search, tool.name)
                return True
        for tool in self.shelf.active:
            if not tool.is_edited and (verified := await search.adapt(tool)):
                self._close(search, self._shelve(search, verified))
                return True
        return False

    def _shelve(self, search: Search, verified: Verified) -> str:
        with self.shelf.folder.writing():
            function = verified.candidate.function
            cases = [self.shelf.case(check, member.label) for member, check in verified.cases]
            for tool in self.shelf.folder.tools():
                # Another process may have just made the same.
                if tool.function == function and not tool.record.quarantined:
                    is_known = verified.family in tool.record.families
                    self.shelf.extend(tool.name, cases, None if is_known else verified.family)
                    return tool.name
            function = renamed(function, self.shelf.folder.unused_name(function.name))
            record = Record(
                name=function.name,
                description=description(function),
                source_hash=source_hash(function.source),
                origin=verified.candidate.origin,
                maker=self.makers.maker.name,
                tokens_to_make=search.user.meter.spent.tokens,
                program_tokens=search.program_tokens,
                families=[verified.family],
                cases=cases,
            )
            self.shelf.add(MadeTool(record, function.source))
        self.made.append(function.name)
        return function.name

    def _close(self, search: Search, tool: str | None) -> None:
        self.charge(search.user.meter.spent)
        self.report(search.bench.members, tool=tool, reason=None if tool else search.reason)


async def _step_all(searches: Sequence[Search]) -> OutageError | None:
    """After an outage no step starts, but those under way finish, so that what they find can be kept."""
    outages: list[OutageError] = []

    async def step(search: Search) -> None:
        try:
            if not outages:
                await search.step()
        except OutageError as error:
            outages.append(error)

    await map_limited(step, searches, CONCURRENCY)
    return outages[0] if outages else None
