"""Finding the tools that may answer a question. It takes no model call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tooltriage.toolmaker.calls import Call, Offer, is_grounded
from tooltriage.toolmaker.records import Family, MadeTool
from tooltriage.toolmaker.tables import table_problem
from tooltriage.toolmaker.wording.reading import Reading
from tooltriage.toolmaker.wording.topic import accounts_for
from tooltriage.toolmaker.wording.vocabulary import topic_stems

_MOST_CANDIDATES = 3
_RELATED = 0.5


@dataclass(frozen=True)
class Entry:
    """A tool, for one of its families."""

    tool: MadeTool
    family: Family

    @property
    def offer(self) -> Offer:
        return Offer(self.tool.function, self.family.example, self.family.example_arguments)

    def table_problem(self, reading: Reading, call: Call | None = None) -> str | None:
        return table_problem(self.family.columns, reading.question.table, call.arguments if call else {})


class Matcher:
    def __init__(self, tools: Iterable[MadeTool]) -> None:
        self._by_skeleton: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        for entry in (Entry(tool, family) for tool in tools for family in tool.record.families):
            if pattern := entry.family.pattern:
                self._by_skeleton[pattern.skeleton].append(entry)
            for stem in entry.family.topic.stems or [""]:
                self._by_stem[stem].append(entry)

    def by_wording(self, reading: Reading) -> Iterator[tuple[Entry, Call]]:
        """Calls that can be read straight from the question, from the most specific pattern first."""
        found = []
        for entry in self._by_skeleton.get(reading.skeleton, ()):
            pattern = entry.family.pattern
            if pattern and (arguments := pattern.read_arguments(reading)) is not None:
                found.append((len(pattern.words), entry, Call(entry.tool.name, arguments)))
        return ((entry, call) for _, entry, call in sorted(found, key=lambda each: -each[0]))

    def by_topic(self, reading: Reading) -> list[Entry]:
        """The nearest few tools, to show to the model."""
        entries = {id(entry): entry for stem in ["", *reading.stems] for entry in self._by_stem.get(stem, ())}
        related = [
            (overlap, len(entry.family.topic.stems), entry.tool.name, entry)
            for entry in entries.values()
            if (overlap := entry.family.topic.overlap(reading)) >= _RELATED
            and _has_the_values(entry, reading)
        ]
        best: dict[str, Entry] = {}
        for *_, entry in sorted(related, key=lambda each: each[:3], reverse=True):
            best.setdefault(entry.tool.name, entry)
        return list(best.values())[:_MOST_CANDIDATES]


def _has_the_values(entry: Entry, reading: Reading) -> bool:
    """A tool for a table, a list or an expression is of no use to a question without one."""
    needed = {"<expression>", "<words>"}.intersection(
        entry.family.pattern.words if entry.family.pattern else ()
    )
    return bool(entry.family.columns) == bool(reading.question.table) and needed <= reading.vocabulary


def explain_question(entries: Sequence[Entry], reading: Reading) -> bool:
    """Whether these tools' examples, names and docstrings cover all that the question says."""
    described = " ".join(f"{each.tool.name} {each.tool.record.description}" for each in entries)
    known = topic_stems("".join(c if c.isalpha() else " " for c in described.casefold()).split())
    return bool(entries) and accounts_for([entry.family.topic for entry in entries], reading, known)


def call_fits(call: Call, offered: Sequence[Entry], reading: Reading) -> bool:
    """A small model calls whatever it is shown, so its call is not taken on trust."""
    by_name = {entry.tool.name: entry for entry in offered}
    used = [by_name[each.name] for each in call.walk()]
    patterns = [entry.family.pattern for entry in used if entry.family.pattern]
    constants = [value for pattern in patterns for value in pattern.constants.values()]
    return (
        explain_question(used, reading)
        and is_grounded(call, reading, constants)
        and not any(by_name[each.name].table_problem(reading, each) for each in call.walk())
    )
