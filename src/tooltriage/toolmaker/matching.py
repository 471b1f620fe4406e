"""Finding the tools that may answer a question: by a verified wording, or else by meaning."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.core.result import Passage
from tooltriage.core.table import Table
from tooltriage.models.embeddings import loading
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.toolmaker.cells import figures, has_labelled_rows, without_items
from tooltriage.toolmaker.filling import SHORT, Offer, asking_part, place_in
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.scope import Argument, Call, Scope
from tooltriage.toolmaker.values import Value, find_values
from tooltriage.toolmaker.wording import tidy

if TYPE_CHECKING:  # It loads NumPy, which a verified wording does not need.
    from tooltriage.tools.ranking import Ranker

_MOST_OFFERS = 3
_WORDINGS_INDEXED = 32
_LEAST_COSINE = 0.3
_MARGIN = 0.15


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
                    is_shown = wording.text not in scope.by_chance
                    if is_shown and (found := wording.read(text, values)) is not None:
                        yield Offer(scope, wording), found

    def by_meaning(self, question: Question, values: Sequence[Value]) -> list[Offer]:
        """The nearest few tools for which the question has the kinds of value."""
        from tooltriage.tools.ranking import best

        able = {scope for scope in self.scopes if _may_fill(scope, question, values)}
        if not able:
            return []
        offers, ranker = self._indexed()
        queries = [asking_part(_operation(question))]
        scores, cosines = ranker.scores(queries)[0], ranker.cosines(queries)
        scores[[offer.scope not in able for offer in offers]] = 0
        if cosines is not None:
            scores[(cosines[0] < _LEAST_COSINE) | (scores < scores.max() - _MARGIN)] = 0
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
                    texts = [
                        without_items(each.text, (row for row, _ in Offer(scope, each).cells.values()))[
                            -SHORT:
                        ]
                        for each in wordings
                    ]
                    offers += [Offer(scope, each) for each in (*wordings, wordings[0])]
                    entries += [Passage(text=text) for text in (*texts, scope.signature.summary)]
                self._index = offers, self._ranker(entries)
            return self._index

    def _ranker(self, entries: Sequence[Passage]) -> "Ranker":
        from tooltriage.tools.ranking import Keywords, Ranker

        embedder, keywords = loading.choose_embedder(self._embedder), Keywords.build(entries)
        if embedder and self._embedder == "auto":
            try:
                return Ranker(
                    entries,
                    keywords,
                    loading.load_embedder(loading.MULTILINGUAL_EMBEDDER),
                    keyword_weight=0.2,
                )
            except InputError as error:
                warnings.warn(f"Shortlisting tools with BM25 alone. {error}", stacklevel=2)
                embedder = None
        return Ranker(entries, keywords, embedder, keyword_weight=0.2)


def _operation(question: Question) -> str:
    """What is asked, without the rows that it is asked of, which would outweigh it in an embedding."""
    table = question.table
    if isinstance(table, Table) and table.fits_in_prompt and has_labelled_rows(table):
        return without_items(question.text, (each.row for each in figures(table)))
    return question.text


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
    scope.check_table(question, values)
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
