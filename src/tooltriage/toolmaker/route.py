"""The `toolbox` route: answer with a tool that was made earlier."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from tooltriage.core.concurrency import call, gather
from tooltriage.core.errors import NO_ANSWER, DiskFullError, InputError, NoAnswerError, one_line
from tooltriage.core.question import Question
from tooltriage.core.result import Answer, Passage
from tooltriage.models.context import Context
from tooltriage.sandbox import SandboxResult
from tooltriage.toolmaker.checking import chance_of_fit, check_background, check_table, write_call
from tooltriage.toolmaker.filling import Offer
from tooltriage.toolmaker.matching import read_call
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.scope import Call, RefusalError
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.values import LONGEST_QUESTION, Value, find_values
from tooltriage.toolmaker.verification import tool_answer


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
        """What to run, or None if no tool fits. Nothing runs yet. The trace gets each refusal's reason."""
        if len(question.text) > LONGEST_QUESTION or not await call(lambda: self._shelf.active):
            return None
        before = context.meter.tokens
        try:
            found: Call | None = await call(self._by_wording, question, context)
            if not (found or verified_only):
                found = await self._by_meaning(question, context)
            elif not found:
                context.record("toolbox", "Beside your own tools, only a verified wording may answer.")
            if found:
                await check_background(question, context)
        except (RefusalError, *NO_ANSWER) as error:
            context.note(f"No made tool was used: {str(error).removesuffix('.')}.")
            return None
        return partial(self._run, found, question, context, context.meter.tokens - before) if found else None

    def _by_wording(self, question: Question, context: Context) -> Call | None:
        refusals = []
        for offer, values in self._shelf.matcher.by_wording(question):
            try:
                self._trusted(offer.scope.tool)
                return read_call(offer, values, question)
            except RefusalError as error:
                refusals.append(_refusal(offer, error))
        if refusals:
            context.note(refusals[0])
        return None

    async def _by_meaning(self, question: Question, context: Context) -> Call | None:
        values = await call(find_values, question.text, question.table)
        offers = await call(self._shortlist, question, values, context)
        fits = await gather(chance_of_fit(offer, question, context) for offer in offers)
        for offer, fit in sorted(zip(offers, fits, strict=True), key=lambda pair: -pair[1]):
            try:
                await call(self._trusted, offer.scope.tool)
                return await write_call(offer, fit, question, values, context)
            except RefusalError as error:
                context.record("toolbox", _refusal(offer, error))
        return None

    def _shortlist(self, question: Question, values: Sequence[Value], context: Context) -> list[Offer]:
        near, offers = self._shelf.matcher.by_meaning(question, values), []
        if not near:
            context.record("toolbox", "No tool is near the question.")
        for offer in near:
            try:
                check_table(offer, question)
                offers.append(offer)
            except RefusalError as error:
                context.record("toolbox", _refusal(offer, error))
        return offers

    def _trusted(self, tool: MadeTool) -> MadeTool:
        try:
            return self._shelf.trusted(tool.name)
        except InputError as error:
            raise NoAnswerError(str(error)) from error

    async def _run(self, found: Call, question: Question, context: Context, tokens: int) -> Answer:
        """Raises NoAnswerError if the tool fails. `tokens` is what it cost to find the call."""
        tool: MadeTool = await call(self._trusted, found.tool)
        table = question.table if tool.record.takes_table else None
        async with context.tool_call(self.name, name=tool.name):
            started = time.monotonic()
            result: SandboxResult = await call(
                self._shelf.runner.cached_call, tool.function, found.values, table
            )
            seconds = time.monotonic() - started
        failure = one_line(result.error, 200) if result.error else None
        # A toolbox that cannot be written still answers, and a scored run quarantines nothing.
        with suppress(InputError, DiskFullError):
            await call(
                partial(self._shelf.count_run, tool.name, seconds, tokens, failure, judge=not context.scored)
            )
        if failure:
            raise NoAnswerError(f"The tool {tool.name} failed: {failure}")
        answer = tool_answer(result, question, tool.record.decimals)
        if answer is None or (question.choices and answer not in question.choices):
            raise NoAnswerError(f"The tool {tool.name} gave no answer that fits the question.")
        if found.is_suspect(answer):
            raise NoAnswerError(f"{found} gave {answer}, and was verified on no negative answer.")
        context.record("toolbox", one_line(str(found)), tool=tool.name, arguments=found.values, output=answer)
        lines = [f"{answer} {found.unit or ''}".strip()]
        lines += [f"{name}: {argument.origin}" for name, argument in found.arguments.items()]
        return Answer(answer, self.name, (Passage(id=tool.name, title=str(found), text="\n".join(lines)),))


def _refusal(offer: Offer, error: RefusalError) -> str:
    return f"The tool {offer.scope.tool.name} was not used: {error}."
