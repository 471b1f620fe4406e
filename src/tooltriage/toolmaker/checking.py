"""What the model is asked before a tool answers: whether it fits, its arguments, and whether they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, permutations
from typing import NamedTuple

import json_repair

from tooltriage.core.answers import words
from tooltriage.core.errors import one_line
from tooltriage.core.question import Question
from tooltriage.models.context import Context
from tooltriage.models.labels import chances, quoted
from tooltriage.toolmaker.cells import about, candidates, labelled
from tooltriage.toolmaker.filling import SHORT, Offer, Tracer, asking_part
from tooltriage.toolmaker.scope import Call, RefusalError
from tooltriage.toolmaker.units import written_unit
from tooltriage.toolmaker.values import Value
from tooltriage.toolmaker.wording import tidy


class _Levels(NamedTuple):
    """A check's chance refuses below the first, and accepts from the second. Between, another decides."""

    possible: float
    sure: float


_FIT, _SAME, _UNCHANGED = _Levels(0.15, 0.5), _Levels(0.35, 0.9), _Levels(0.2, 0.8)
_NO_RULE = 0.6
_SAME_STYLE = 0.6
_MOST_ORDERS = 6


async def check_background(question: Question, context: Context) -> None:
    """A tool can obey no instruction, and knows nothing of what was said before."""
    if not (question.instructions or question.history):
        return
    fields = {"question": quoted(question.text, 2 * SHORT)}
    chance = await _chance("no", "toolbox_background", fields, context.about(question))
    # The first check is as unsure of a mere role as of a rule that it does not understand.
    if _UNCHANGED.possible <= chance < _UNCHANGED.sure:
        said = [question.instructions, *(each.content for each in question.history if each.role == "user")]
        fields = {"before": quoted(" ".join(said).strip())}
        if await _chance("no", "toolbox_rules", fields, context.alone()) >= _NO_RULE:
            return
    if chance < _UNCHANGED.sure:
        raise RefusalError("the instructions or the conversation may change the answer")


def check_table(offer: Offer, question: Question) -> None:
    """It takes no model, so it comes first."""
    if offer.cells and not candidates(question):
        raise RefusalError("it picks figures from a table, and the question has none")
    if offer.scope.tool.record.takes_table:
        offer.scope.check_table(question, {})


async def chance_of_fit(offer: Offer, question: Question, context: Context) -> float:
    """Of a long text, only the part that asks is read here. Cells are checked once they are picked."""
    if offer.cells:
        return 1.0
    fields = {"tool": offer.purpose, "question": quoted(asking_part(question.text))}
    return await _chance("yes", "toolbox_fit", fields, context.alone())


async def write_call(
    offer: Offer, fit: float, question: Question, values: Sequence[Value], context: Context
) -> Call:
    """The call that the model writes and checks. Raises RefusalError, or what the model does."""
    scope, context = offer.scope, context.alone()
    is_long = len(question.text) > SHORT and not offer.cells
    is_main_check = is_long or offer.example.text in scope.by_chance
    if fit < (_FIT.sure if is_main_check else _FIT.possible):
        raise RefusalError("it does not compute just what is asked")
    tracer = Tracer(offer, question, values)
    call = tracer.call(await _filled(offer, question, context) if offer.parameters else {})
    if scope.tool.record.takes_table:
        scope.check_table(question, call.values)
    call, restated = _in_verified_order(call, tracer) if offer.cells else (call, _restated(call, tracer))
    scope.check_domain(call.values)
    if is_long:
        fields = {"tool": offer.purpose, "question": quoted(question.text)}
        if await _chance("yes", "toolbox_fit", fields, context) < _FIT.possible:
            raise RefusalError("the text tells of a case that it may not cover")
    elif restated:
        await _confirm(restated, fit, tracer, context)
    elif spare := tracer.spare():
        raise RefusalError(f"it has no use for the {spare} in the question")
    elif fit < _SAME.sure:
        raise RefusalError("it may not compute just what is asked")
    return call


async def _filled(offer: Offer, question: Question, context: Context) -> object:
    prompt, fields = "toolbox_fill", {"tool": offer.describe(), "question": quoted(question.text)}
    if offer.cells:
        prompt, fields["table"] = "toolbox_cells", labelled(candidates(question))
    elif question.table and not offer.scope.tool.record.takes_table:
        fields["question"] = f"{question.table.as_text()}\n{fields['question']}"
    (reply,) = await context.generate(prompt, fields, schema=offer.schema())
    return _parsed(reply.text) if reply.finish == "stop" else None


async def _confirm(restated: str, fit: float, tracer: Tracer, context: Context) -> None:
    """In doubt, the question is put plainly, and must then pass as if it had been asked so.

    That can lose a condition or invent one. So the doubt stands if the two are worded much alike, or if the
    tool hardly seemed to fit.
    """

    async def chance_of_same(asked: str) -> float:
        if tidy(asked).casefold() == restated.casefold():
            return 1.0
        return await _chance("yes", "toolbox_confirm", {"tool": restated, "question": quoted(asked)}, context)

    chance, spare = await chance_of_same(tracer.question.text), tracer.spare()
    ours, theirs = ([*filter(str.isalpha, words(each))] for each in (restated, tracer.question.text))
    is_alike = SequenceMatcher(None, ours, theirs).ratio() >= _SAME_STYLE
    if chance >= _SAME.possible and (spare or chance < _SAME.sure) and not is_alike and fit >= _SAME.possible:
        (plain,) = await context.generate("toolbox_plain", {"question": quoted(tracer.question.text)})
        context.record("toolbox", f"Put plainly: {one_line(plain.text)}")
        spare = tracer.spare(plain.text)
        chance = await chance_of_same(plain.text) if plain.finish == "stop" and not spare else 0.0
    if spare:
        raise RefusalError(f"it has no use for the {spare} in the question")
    if chance < _SAME.sure:
        raise RefusalError(f"the call would answer {restated!r}")


def _parsed(text: str) -> object:
    try:
        return json_repair.loads(text)
    except (ValueError, RecursionError):
        return None


def _restated(call: Call, tracer: Tracer) -> str | None:
    """The verified question that the call answers, which shows the model an argument in the wrong place."""
    example, converted = tracer.offer.example, tracer.converted
    slots = dict(example.slots)
    if slots.keys() != call.values.keys():
        return None
    ends = {name: written_unit(example.text, slots[name])[1] for name in converted}
    return example.write(call.values | {**converted}, ends)


def _in_verified_order(call: Call, tracer: Tracer) -> tuple[Call, str]:
    """A model finds the cells, but often swaps them. The nearest verified question settles their parts."""
    asked, options = tracer.question.text, []
    if all(each.origin in tracer.picked for each in call.arguments.values()):
        for order in islice(permutations(call.arguments.values()), _MOST_ORDERS):
            arguments = dict(zip(call.arguments, order, strict=True))
            new = {name: tracer.picked[each.origin].labels for name, each in arguments.items()}
            for example, old in tracer.offer.scope.cells.items():
                if old.keys() == new.keys() and (text := about(example, old, new, asked)):
                    options.append((replace(call, arguments=arguments), text))
    if not options:
        raise RefusalError("it was verified on no question about cells that lie as these do")
    return max(options, key=lambda each: SequenceMatcher(None, each[1].casefold(), asked.casefold()).ratio())


async def _chance(label: str, prompt: str, fields: Mapping[str, str], context: Context) -> float:
    (reply,) = await context.generate(prompt, fields, logprobs=True)
    return chances(reply, ("yes", "no")).get(label, 0)
