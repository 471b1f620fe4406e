"""The `toolbox` route: answer with a tool that was made earlier."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from tooltriage.core.answers import words
from tooltriage.core.concurrency import call
from tooltriage.core.errors import NO_ANSWER, DiskFullError, InputError, NoAnswerError, one_line
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.models.context import Context
from tooltriage.sandbox import SandboxResult
from tooltriage.toolmaker.calls import Call, write_call
from tooltriage.toolmaker.matching import Entry, call_fits, explain_question
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.verification import tool_answer
from tooltriage.toolmaker.wording.reading import Reading, read
from tooltriage.toolmaker.wording.vocabulary import topic_stems

# A row that is missing or repeated is the question's fault, and no sign that the tool has gone bad.
_DOES_NOT_FIT = LookupError.__name__


class ToolboxRoute:
    name = "toolbox"

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    @property
    def setup(self) -> JsonValue:
        return {"hash": self._shelf.fingerprint}

    async def find(
        self, question: Question, context: Context, *, verified_only: bool = False
    ) -> Callable[[], Awaitable[Answer]] | None:
        """What to run, or None if no tool fits. Nothing runs yet."""
        if not await call(lambda: self._shelf.active):
            return None
        reading = await call(read, question)
        # A tool cannot obey instructions, so it stays out of whatever they speak of.
        if reading.stems & topic_stems(words(question.instructions)):
            return None
        before = context.meter.tokens
        found = await call(self._read_call, reading, context)
        if not (found or verified_only):
            found = await self._ask_for_call(reading, context)
        return partial(self.run, found, question, context, context.meter.tokens - before) if found else None

    def _read_call(self, reading: Reading, context: Context) -> Call | None:
        objections = []
        for entry, found in self._shelf.matcher.by_wording(reading):
            if not (objection := self._objection(entry, reading, found)):
                return found
            objections.append(objection)
        if objections:
            context.note(objections[0])
        return None

    async def _ask_for_call(self, reading: Reading, context: Context) -> Call | None:
        related = self._shelf.matcher.by_topic(reading)
        if not explain_question(related, reading):
            return None
        if not (offered := await call(self._usable, related, reading, context)):
            return None
        try:
            written = await write_call(reading, [entry.offer for entry in offered], context)
        except NO_ANSWER as error:
            context.note(str(error))
            return None
        if written and call_fits(written, offered, reading):
            return written
        context.record("toolbox", "No tool fits.", offered=[entry.tool.name for entry in offered])
        return None

    def _usable(self, entries: Sequence[Entry], reading: Reading, context: Context) -> list[Entry]:
        objections = [self._objection(entry, reading) for entry in entries]
        if all(objections):
            context.note(str(objections[0]))
        return [entry for entry, objection in zip(entries, objections, strict=True) if not objection]

    def _objection(self, entry: Entry, reading: Reading, found: Call | None = None) -> str | None:
        if problem := entry.table_problem(reading, found):
            return f"The tool {entry.tool.name} was not used: {problem}."
        try:
            self._shelf.trusted(entry.tool.name)
        except InputError as error:
            return str(error)
        return None

    async def run(
        self, found: Call, question: Question, context: Context, tokens: int = 0, *, judge: bool = True
    ) -> Answer:
        """Raises NoAnswerError if a tool fails, which with `judge` counts toward its quarantine.

        `tokens` is what it cost to write the call.
        """
        # A scored run must leave the toolbox as it found it.
        judge = judge and not context.scored
        answer = tool_answer(await self._result(found, question, context, tokens, judge), question)
        if answer is None or (question.choices and answer not in question.choices):
            raise NoAnswerError(f"The tool {found.name} gave no answer that fits the question.")
        context.record("toolbox", one_line(repr(found)), tool=found.name, output=answer)
        return Answer(answer, self.name)

    async def _result(
        self, found: Call, question: Question, context: Context, tokens: int, judge: bool
    ) -> SandboxResult:
        arguments = {
            name: (await self._result(value, question, context, 0, judge)).value
            if isinstance(value, Call)
            else value
            for name, value in found.arguments.items()
        }
        try:
            tool: MadeTool = await call(self._shelf.trusted, found.name)
        except InputError as error:
            raise NoAnswerError(str(error)) from error
        table = question.table if tool.record.takes_table else None
        async with context.tool_call(self.name, name=found.name):
            started = time.monotonic()
            result: SandboxResult = await call(
                self._shelf.runner.cached_call, tool.function, arguments, table
            )
            seconds = time.monotonic() - started
        failure = one_line(result.error, 200) if result.error else None
        judge = judge and result.error_type != _DOES_NOT_FIT
        with suppress(InputError, DiskFullError):  # A toolbox that cannot be written still answers.
            await call(partial(self._shelf.count_run, tool.name, seconds, tokens, failure, judge=judge))
        if failure:
            raise NoAnswerError(f"The tool {tool.name} failed: {failure}")
        return result
