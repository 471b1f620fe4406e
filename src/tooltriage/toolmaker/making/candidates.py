"""The two ways to a tool. Each yields functions to verify, and is told nothing of the unseen examples."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tooltriage.core.concurrency import call
from tooltriage.core.question import Question
from tooltriage.core.table import Tables
from tooltriage.models.context import Context
from tooltriage.toolmaker.code import annotation_for, extract_code
from tooltriage.toolmaker.making.abstraction import Abstraction
from tooltriage.toolmaker.program import SAMPLING_TEMPERATURE, program_writer
from tooltriage.toolmaker.records import Function, Label
from tooltriage.toolmaker.running import Runner
from tooltriage.toolmaker.verification import is_right, tool_answer
from tooltriage.toolmaker.wording.pattern import Pattern, Source
from tooltriage.toolmaker.wording.reading import Reading

_SEEDS = 3
_SAMPLES = 3


@dataclass(frozen=True)
class Member:
    """An example in a family."""

    reading: Reading
    answers: tuple[str, ...]
    label: Label = "labelled"
    programs: tuple[str, ...] = ()
    """Any that are already known to give its answer."""

    @property
    def question(self) -> Question:
        return self.reading.question


@dataclass(frozen=True)
class Candidate:
    function: Function
    origin: Literal["abstracted", "proposed"]
    sources: Mapping[str, Source] | None
    """None if the arguments cannot be read from the wording."""
    seen: Mapping[int, Mapping[str, Any]]
    """The arguments for each member that the maker saw."""


@dataclass(frozen=True)
class Workbench:
    members: Sequence[Member]
    pattern: Pattern | None
    runner: Runner
    program_tokens: list[float] = field(default_factory=list)
    """What each plain program cost."""

    def gaps(self, member: Member) -> list[str]:
        return (self.pattern and self.pattern.match(member.reading)) or []

    @property
    def clearest(self) -> list[int]:
        """Members whose values all differ, so that each literal has one origin; then the cheapest to read."""

        def obscurity(at: int) -> tuple[int, int]:
            member = self.members[at]
            values = [repr(mention.value) for mention in member.reading.mentions]
            return len(values) - len(set(values)), len(member.question.in_full)

        return sorted(range(len(self.members)), key=obscurity)


async def known_programs(bench: Workbench) -> AsyncIterator[list[Candidate]]:
    for at, member in enumerate(bench.members):
        for code in member.programs:
            yield await call(_abstract, bench, at, code)


async def new_programs(bench: Workbench, maker: Context) -> AsyncIterator[list[Candidate]]:
    """One list for each model call: greedy programs first, then samples, which cost more."""
    seeds = bench.clearest[:_SEEDS]
    table = bench.members[0].question.table
    general = "general_table_program" if table else "general_program"
    prompts = ["tables_program"] if isinstance(table, Tables) else [general, None]
    sampling = {"temperature": SAMPLING_TEMPERATURE, "samples": _SAMPLES, "first_sample": 1}
    requests: list[tuple[int, str | None, dict[str, Any]]] = [
        (at, prompt, {}) for at in seeds[:-1] for prompt in prompts
    ]
    requests += [(at, prompts[turn % len(prompts)], sampling) for turn, at in enumerate(reversed(seeds))]
    for at, prompt, options in requests:
        before = maker.meter.tokens
        replies = await program_writer(bench.members[at].question, maker, prompt)(**options)
        if not options:
            bench.program_tokens.append(maker.meter.tokens - before)
        codes = dict.fromkeys(extract_code(reply.text) for reply in replies)
        yield [candidate for code in codes for candidate in await call(_abstract, bench, at, code)]


def _abstract(bench: Workbench, at: int, code: str) -> list[Candidate]:
    """The variants of a program, if it gets its own question right."""
    member, gaps = bench.members[at], bench.gaps(bench.members[at])
    headers = {each.question.table.columns for each in bench.members if each.question.table}
    wording = bench.pattern.words if bench.pattern else member.reading.words

    def candidates(variants: Iterator[tuple[Function, dict[str, Source]]]) -> Iterator[Candidate]:
        for function, sources in variants:
            arguments = {name: source.take(member.reading, gaps) for name, source in sources.items()}
            yield Candidate(function, "abstracted", sources if bench.pattern else None, {at: arguments})

    try:
        abstraction = Abstraction(code, member.reading, gaps, wording, fixed_header=len(headers) == 1)
        if (first := next(candidates(abstraction.variants()), None)) is None:
            return []
        result = bench.runner.call(first.function, first.seen[at], member.question.table)
        finish = _finish(tool_answer(result, member.question), result.value, member)
        return list(candidates(abstraction.variants(*finish))) if finish else []
    except (RecursionError, SyntaxError):  # Valid code can be too deep, or too odd, to rewrite.
        return []


def _finish(answer: str | None, value: object, member: Member) -> tuple[str, str] | None:
    """How to put the value in the form of the user's answer, and the type that results."""
    gold, choices = member.answers[0], member.question.choices
    if answer is None:
        return None
    if isinstance(value, list) and gold.split() == " ".join(map(str, value)).split():
        return "' '.join(map(str, {}))", "str"
    if is_right(answer, member.answers, choices):
        return "{}", annotation_for(value)
    places = len(gold.partition(".")[2])
    if places and isinstance(value, float) and is_right(f"{value:.{places}f}", member.answers, choices):
        return f"round({{}}, {places})", "float"
    return None
