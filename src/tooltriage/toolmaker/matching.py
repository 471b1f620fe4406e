"""Finding the call that answers a question: by a verified wording, or else by meaning."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import json_repair

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.core.result import Passage
from tooltriage.models.context import Context
from tooltriage.models.embeddings import loading
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.models.labels import chances, quoted
from tooltriage.toolmaker.filling import SHORT, Offer, Tracer, place_in
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.scope import Argument, Call, RefusalError, Scope
from tooltriage.toolmaker.units import written_unit
from tooltriage.toolmaker.values import Value, find_values
from tooltriage.toolmaker.wording import Wording, tidy

if TYPE_CHECKING:  # It loads NumPy, which a verified wording does not need.
    from tooltriage.tools.ranking import Ranker

MULTILINGUAL = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_OFFERS = 3
_WORDINGS_INDEXED = 8
_LEAST_COSINE = 0.3
_MARGIN = 0.15
# The least chance that a check must give: one that another follows, the last one, and that of the background.
_FITS, _CONFIRMED, _UNCHANGED = 0.3, 0.7, 0.6


class Matcher:
    def __init__(self, tools: Sequence[MadeTool], embedder: str | Embedder | None) -> None:
        self.scopes = [Scope(tool) for tool in tools]
        self._embedder = embedder
        self._indexing = threading.Lock()
        self._index: tuple[list[Offer], Ranker] | None = None

    def by_wording(self, question: Question) -> Iterator[tuple[Offer, dict[str, Value]]]:
        """Each tool that was verified on these very words, and the values in their slots."""
        text = tidy(question.text)
        values = find_values(text, question.table)
        for scope in self.scopes:
            # Cells that the model picked from one table say nothing of the next.
            if not scope.picks_cells:
                for wording in scope.distinct_wordings:
                    if (found := wording.read(text, values)) is not None:
                        yield Offer(scope, wording), found

    def by_meaning(self, question: Question, values: Sequence[Value]) -> list[Offer]:
        """The nearest few tools for which the question has the kinds of value."""
        from tooltriage.tools.ranking import best

        able = {scope for scope in self.scopes if _may_fill(scope, question, values)}
        if not able:
            return []
        offers, ranker = self._indexed()
        text = question.text
        queries = [text] if len(text) <= SHORT else [text[:SHORT], text[-SHORT:], text.rpartition("\n")[2]]
        scores, cosines = ranker.scores(queries).max(axis=0), ranker.cosines(queries)
        scores[[offer.scope not in able for offer in offers]] = 0
        if cosines is not None:
            scores[(cosines.max(axis=0) < _LEAST_COSINE) | (scores < scores.max() - _MARGIN)] = 0
        nearest: dict[Scope, Offer] = {}
        for at in best(scores, len(offers)):
            nearest.setdefault(offers[at].scope, offers[at])
        return list(nearest.values())[:_MOST_OFFERS]

    def _indexed(self) -> tuple[list[Offer], "Ranker"]:
        with self._indexing:
            if self._index is None:
                offers, entries = [], []
                for scope in self.scopes:
                    wordings = scope.distinct_wordings[:_WORDINGS_INDEXED]
                    texts = [each.text[-SHORT:] for each in wordings]
                    offers += [Offer(scope, each) for each in (*wordings, wordings[0])]
                    entries += [Passage(text=text) for text in (*texts, scope.signature.summary)]
                self._index = offers, self._ranker(entries)
            return self._index

    def _ranker(self, entries: Sequence[Passage]) -> "Ranker":
        from tooltriage.tools.ranking import Keywords, Ranker

        embedder, keywords = loading.choose_embedder(self._embedder), Keywords.build(entries)
        if embedder and self._embedder == "auto":
            try:
                return Ranker(entries, keywords, loading.load_embedder(MULTILINGUAL), keyword_weight=0.2)
            except InputError as error:
                warnings.warn(f"Shortlisting tools with BM25 alone. {error}", stacklevel=2)
                embedder = None
        return Ranker(entries, keywords, embedder, keyword_weight=0.2)


def _may_fill(scope: Scope, question: Question, values: Sequence[Value]) -> bool:
    record, table = scope.tool.record, question.table
    if record.wording_only or (record.takes_table and not table):
        return False
    if table and not record.takes_table:
        return table.fits_in_prompt
    parameters = scope.signature.parameters.values()
    needed = sum(each.is_number and each.is_required for each in parameters)
    return needed <= sum(each.kind == "number" for each in values)


def read_call(offer: Offer, found: Mapping[str, Value], question: Question) -> Call:
    """The call for a verified wording. It takes no model. Raises RefusalError."""
    scope, text = offer.scope, tidy(question.text)
    values = offer.example.arguments(found)
    scope.check_table(question.table, values)
    scope.check_forms(found, text)
    scope.check_domain(values)
    origins = {name: place_in(text, value) for name, value in found.items()}
    parameters = scope.signature.parameters
    arguments = {
        name: Argument(values[name], offer.unit(parameter), origins.get(name, "implied by the wording"))
        for name, parameter in parameters.items()
        if name in values
    }
    return Call(scope.tool, arguments, scope.unit)


async def check_background(question: Question, context: Context) -> None:
    """A tool can obey no instruction, and knows nothing of what was said before."""
    if question.instructions or question.history:
        fields = {"question": quoted(question.text, 2 * SHORT)}
        if await _chance("no", "toolbox_background", fields, context.about(question)) < _UNCHANGED:
            raise RefusalError("the instructions or the conversation may change the answer")


async def write_call(offer: Offer, question: Question, values: Sequence[Value], context: Context) -> Call:
    """The call that the model writes and checks. Raises RefusalError, or what the model does."""
    scope, context = offer.scope, replace(context, history=(), instructions="")
    takes_table = scope.tool.record.takes_table
    if takes_table:
        scope.check_table(question.table, {})
    asked = quoted(question.text)
    fit = await _chance("yes", "toolbox_fit", {"tool": offer.purpose, "question": asked}, context)
    if fit < _FITS:
        raise RefusalError("it does not compute just what is asked")
    filled: object = {}
    if offer.parameters:
        shown = "" if not question.table or takes_table else f"{question.table.as_text()}\n"
        fields = {"tool": offer.describe(), "question": shown + asked}
        (reply,) = await context.generate("toolbox_fill", fields, schema=offer.schema())
        filled = _parsed(reply.text) if reply.finish == "stop" else None
    tracer = Tracer(offer, question, values)
    call = tracer.call(filled)
    if takes_table:
        scope.check_table(question.table, call.values)
    if restated := _restated(offer.example, call, tracer.converted) if len(question.text) <= SHORT else None:
        fields = {"tool": restated, "question": asked}
        if await _chance("yes", "toolbox_confirm", fields, context) < _CONFIRMED:
            raise RefusalError(f"the call would answer {restated!r}")
    elif fit < _CONFIRMED:
        raise RefusalError("it may not compute just what is asked")
    return replace(call, is_filled=True)


def _parsed(text: str) -> object:
    try:
        return json_repair.loads(text)
    except (ValueError, RecursionError):
        return None


def _restated(example: Wording, call: Call, converted: Mapping[str, str]) -> str | None:
    """The verified question that the call answers, which shows the model an argument in the wrong place."""
    slots = dict(example.slots)
    if slots.keys() != call.values.keys():
        return None
    ends = {name: written_unit(example.text, slots[name])[1] for name in converted}
    return example.write(call.values | {**converted}, ends)


async def _chance(label: str, prompt: str, fields: Mapping[str, str], context: Context) -> float:
    (reply,) = await context.generate(prompt, fields, logprobs=True)
    return chances(reply, ("yes", "no")).get(label, 0)
