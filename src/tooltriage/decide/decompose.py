"""The `decompose` route: split, solve each part, combine."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tooltriage.core.concurrency import gather
from tooltriage.core.errors import NoAnswerError
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.core.result import Answer
from tooltriage.decide.splitting import asks_one_fact, fill_in, read_split, references
from tooltriage.models.answering import read_answer
from tooltriage.models.context import Context

Solve = Callable[[Question, Context], Awaitable[Answer]]


async def split(question: Question, context: Context) -> list[str]:
    if len(context.ancestors) >= context.meter.limits.depth:
        raise NoAnswerError(f"Reached the depth limit of {context.meter.limits.depth}.")
    if asks_one_fact(question.text):
        raise NoAnswerError("The question does not split.")
    (reply,) = await context.generate("split", {"question": question.text})
    if reply.finish == "length":
        raise NoAnswerError("The model's split was malformed: it did not end.")
    parts = read_split(reply.text, [*context.ancestors, question.text])
    context.record("split", f"into {len(parts)} sub-questions", parts=parts)
    return parts


async def solve_parts(question: Question, parts: list[str], context: Context, solve: Solve) -> Answer:
    """Each part starts as soon as the answers that it refers to are in."""
    tasks: list[asyncio.Task[tuple[str, Answer]]] = []

    async def solve_part(part: str) -> tuple[str, Answer]:
        earlier = {number: (await tasks[number - 1])[1].text for number in references(part, question.text)}
        if any(map(is_refusal, earlier.values())):
            raise NoAnswerError("A sub-question that others depend on found no answer.")
        text = fill_in(part, earlier)
        return text, await solve(Question(text, table=question.table), context.within(question.text, text))

    tasks.extend(asyncio.create_task(solve_part(part)) for part in parts)
    solved = await gather(tasks)
    facts = "\n".join(f"{text} {answer.text}" for text, answer in solved)
    (reply,) = await context.generate(
        "combine", {"facts": facts, "question": question.with_choices}, logprobs=True
    )
    combined = read_answer(reply, question, context, "decompose")
    return replace(
        combined,
        sources=tuple(dict.fromkeys(source for _, answer in solved for source in answer.sources)),
        unsure=combined.unsure or any(answer.unsure for _, answer in solved),
    )
