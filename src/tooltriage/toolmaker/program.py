"""The `program` route: the model writes a short program, and the sandbox runs it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from pydantic import JsonValue

from tooltriage.core.concurrency import call, gather
from tooltriage.core.errors import InputError, LimitError, NoAnswerError, ToolOutageError, one_line
from tooltriage.core.question import Question
from tooltriage.core.result import Answer
from tooltriage.models.answering import token_scores
from tooltriage.models.context import Context
from tooltriage.models.protocol import Completion, Message
from tooltriage.sandbox import Sandbox, SandboxError, SandboxResult
from tooltriage.toolmaker.code import completed, extract_code, ignores
from tooltriage.toolmaker.output import majority, read_output
from tooltriage.toolmaker.running import Sandboxes
from tooltriage.toolmaker.tables import describe_table, shows_every_row

SAMPLING_TEMPERATURE = 0.7
AFTER_CODE = ("\n```\n\n",)

_Write = Callable[..., Awaitable[tuple[Completion, ...]]]


@dataclass(frozen=True)
class Attempt:
    reply: Completion
    answer: str | None = None
    error: str = ""

    @property
    def code(self) -> str:
        return extract_code(self.reply.text)


class ProgramRoute:
    """Answers by running model-written Python.

    A program that fails is sent back with its error, at most `repairs` times. With several `samples`, the
    most common answer wins, and a tie goes to the earliest. Each run counts as a tool call.
    Without a `sandbox`, the limits on time and memory grow with the table.
    """

    name = "program"
    offers = ()

    def __init__(self, *, samples: int = 1, repairs: int = 1, sandbox: Sandbox | None = None) -> None:
        if samples < 1 or repairs < 0:
            raise InputError("A program needs at least 1 sample, and 0 or more repairs.")
        self._samples = samples
        self._repairs = repairs
        self._sandboxes = Sandboxes(sandbox)

    @property
    def setup(self) -> JsonValue:
        return {"samples": self._samples, "repairs": self._repairs}

    async def solve(self, question: Question, context: Context) -> Answer:
        attempts = await self._attempts(question, context, self._samples)
        answered = [(attempt.answer, attempt.reply) for attempt in attempts if attempt.answer is not None]
        if not answered:
            raise NoAnswerError(f"The program failed: {one_line(attempts[0].error, 200)}")
        winners = majority([answer for answer, _ in answered])
        answer, reply = answered[winners[0]]
        return Answer(
            answer, self.name, signals={**token_scores(reply.tokens), "votes": len(winners) / len(attempts)}
        )

    async def _attempts(
        self, question: Question, context: Context, samples: int, prompt: str | None = None
    ) -> list[Attempt]:
        """Shared with the toolmaker, and not public. The first program is the greedy one."""
        write = program_writer(question, context, prompt)
        requests = [write()]
        if samples > 1:
            requests.append(write(temperature=SAMPLING_TEMPERATURE, samples=samples - 1, first_sample=1))
        replies = [reply for batch in await gather(requests) for reply in batch]
        return await gather(self._run_and_repair(reply, write, question, context) for reply in replies)

    async def _run_and_repair(
        self, reply: Completion, write: _Write, question: Question, context: Context
    ) -> Attempt:
        turns: list[Message] = []
        try:
            attempt = await self._run(reply, question, context)
            for _ in range(self._repairs):
                if attempt.answer is not None:
                    break
                complaint = context.prompts["repair"].messages(
                    error=attempt.error, question=question.with_choices
                )[-1]
                turns += [Message("assistant", attempt.reply.text), complaint]
                (reply,) = await write(later_turns=turns)
                if extract_code(reply.text) == attempt.code:
                    break
                attempt = await self._run(reply, question, context)
        except LimitError as error:
            # Samples that finished in time still vote.
            context.note(str(error))
            return Attempt(reply, error="it was stopped at a limit.")
        return attempt

    async def _run(self, reply: Completion, question: Question, context: Context) -> Attempt:
        code = extract_code(reply.text)
        answer, error = None, _fault(reply, code, question)
        if not error:
            async with context.tool_call(self.name):
                try:
                    result = await call(self._execute, code, question)
                except SandboxError as failure:
                    raise ToolOutageError(one_line(failure)) from failure
            answer = read_output(result, question) if result.ok else None
            error = "" if answer is not None else result.error or "It printed no answer."
            if answer is not None and question.choices and answer not in question.choices:
                error, answer = f"It printed {one_line(answer, 60)}, which is none of the choices.", None
        context.record("program", code, **({"error": error} if error else {"output": answer}))
        return Attempt(reply, answer, error)

    def _execute(self, code: str, question: Question) -> SandboxResult:
        return self._sandboxes.for_table(question.table).run(
            completed(code), {"rows": question.table.records()} if question.table else {}
        )


def program_writer(question: Question, context: Context, prompt: str | None = None) -> _Write:
    usual, fields = "program", {"question": question.with_choices, "table": ""}
    if question.table:
        usual = "small_table_program" if shows_every_row(question.table) else "table_program"
        fields["table"] = describe_table(question.table, question.text)
    return partial(context.generate, prompt or usual, fields, logprobs=True, stop=AFTER_CODE)


def _fault(reply: Completion, code: str, question: Question) -> str:
    """What is wrong with a program that is not worth running."""
    if reply.finish == "length":
        return "The program is too long, and was cut off."
    if reply.finish == "refusal" or not code:
        return "There is no program in the reply."
    if question.table and not shows_every_row(question.table) and ignores(code, "rows"):
        return "The program does not read `rows`. Only the first rows are shown above; `rows` holds them all."
    return ""
