"""Where passages come from: local documents, or the user's own search."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from tooltriage.core.concurrency import call, run_sync
from tooltriage.core.errors import InputError, ToolOutageError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.plugins import function_name
from tooltriage.core.result import Passage
from tooltriage.models.embeddings.loading import working_embedder
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.readers.documents import document_files, read_documents
from tooltriage.tools.record import redacted
from tooltriage.tools.retrieval.reranking import CANDIDATES, DEFAULT_MIN_RELEVANCE, Found, Reranker, Scorer

DEFAULT_PASSAGES = 2
_INDEX_FORMAT = 3
_KEYWORD_WEIGHT = 0.4


class _LlamaIndexRetriever(Protocol):
    def retrieve(self, query: str, /) -> Any: ...


class _LangChainRetriever(Protocol):
    def invoke(self, query: str, /) -> Any: ...


Search = Callable[[str], Any] | _LlamaIndexRetriever | _LangChainRetriever


class Retriever:
    """Finds the `k` best passages for a query.

    `search` is a sync or async function from a query to passages, best first: strings, or dicts with `text`
    and optionally `id` and `title`. A LlamaIndex or LangChain retriever serves too. Change `version` when
    its corpus changes, so that policies notice.

    A `reranker` is "hf:NAME" of a cross-encoder, or a function from a query and texts to scores from 0 to 1.
    Its best passage goes first. If that scores under `min_relevance`, nothing is found.

    A `public` one holds only public knowledge, so a confident draft may stand in for searching it.
    """

    def __init__(
        self,
        search: Search,
        *,
        k: int = DEFAULT_PASSAGES,
        version: str = "",
        reranker: str | Scorer | None = None,
        min_relevance: float = DEFAULT_MIN_RELEVANCE,
        public: bool = False,
    ) -> None:
        # The frameworks' sync methods, since their async ones block or belong to a single event loop.
        ways: list[Any] = [search, getattr(search, "retrieve", None), getattr(search, "invoke", None)]
        if not any(map(callable, ways)):
            raise InputError(
                "A retriever is a function from a query to passages, or one of LlamaIndex or LangChain. "
                "For files, use Retriever.from_path."
            )
        if not isinstance(k, int) or k < 1:
            raise InputError(f"The number of passages must be a whole number, at least 1, not {k!r}.")
        if reranker is None and min_relevance != DEFAULT_MIN_RELEVANCE:
            raise InputError("A minimum relevance needs a reranker.")
        self._search = next(filter(callable, ways))
        self._reranker = None if reranker is None else Reranker(reranker, min_relevance)
        self.k = k
        self.public = bool(public)
        self.version = version or function_name(ways[0])
        if self._reranker:
            self.version += f" {self._reranker.version}"

    @classmethod
    def from_path(
        cls,
        path: str | Path,
        *,
        k: int = DEFAULT_PASSAGES,
        embedder: str | Embedder | None = "auto",
        reranker: str | Scorer | None = None,
        min_relevance: float = DEFAULT_MIN_RELEVANCE,
        public: bool = False,
    ) -> "Retriever":
        """Searches a folder of documents, or a JSON Lines corpus. The index is cached.

        `embedder` adds meaning to BM25: "auto", None, "hf:NAME", "openai:NAME", or one from `load_embedder`.
        """
        from tooltriage.tools.ranking import Ranker
        from tooltriage.tools.retrieval.index import Index, chunk, search_with_bridge

        root = Path(path).expanduser()
        files = {
            (file.name if file == root else file.relative_to(root).as_posix()): file
            for file in document_files(root)
        }
        version = digest({name: _content_hash(file) for name, file in files.items()})[:16]
        index = Index.cached(
            cache_dir("indexes") / f"{_INDEX_FORMAT}-{version}",
            lambda: chunk(
                document for name, file in files.items() for document in read_documents(file, name)
            ),
        )
        chosen = working_embedder(embedder)
        ranker = Ranker(index.passages, index.keywords, chosen, keyword_weight=_KEYWORD_WEIGHT)

        def search(query: str) -> list[Passage]:
            count = max(k, CANDIDATES)
            return search_with_bridge(query, index.passages, ranker, count) if query.strip() else []

        version = f"{version} {chosen.name}" if chosen else version
        return cls(
            search, k=k, version=version, reranker=reranker, min_relevance=min_relevance, public=public
        )

    def search(self, query: str) -> list[Passage]:
        return run_sync(self.asearch(query))

    async def asearch(self, query: str) -> list[Passage]:
        return list((await look_up(self, query)).passages)


async def look_up(retriever: Retriever, query: str) -> Found:
    """`asearch`, with the relevance. It is not a method, so that it stays out of the public interface."""
    reranker, k = retriever._reranker, retriever.k
    try:
        returned = await call(retriever._search, query)
        # A generator does its work only now.
        items = await call(_first, returned, max(k, CANDIDATES) if reranker else k)
    except Exception as error:
        raise ToolOutageError(f"The retriever failed: {redacted(error)}.") from error
    passages = [passage for passage in map(_as_passage, items) if passage.text.strip()]
    found = await reranker.rerank(query, passages) if reranker else Found(passages)
    return replace(found, passages=found.passages[:k])


def _first(found: object, count: int) -> list[object]:
    if isinstance(found, Iterable) and not isinstance(found, str | Mapping):
        return list(islice(found, count))
    return [] if found is None else [found]


def _content_hash(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error


def _as_passage(item: object) -> Passage:
    if isinstance(item, str):
        item = Passage(text=item)
    elif isinstance(item, Mapping) and isinstance(item.get("text"), str):
        item = Passage(text=item["text"], id=str(item.get("id", "")), title=str(item.get("title") or ""))
    elif isinstance(text := getattr(item, "page_content", None), str):  # LangChain
        item = _from_framework(text, getattr(item, "id", None), getattr(item, "metadata", {}))
    elif hasattr(item, "get_content") and hasattr(item, "node_id"):  # LlamaIndex
        item = _from_framework(item.get_content(), item.node_id, getattr(item, "metadata", {}))
    if not isinstance(item, Passage):
        raise InputError(
            f'The retriever must return strings or dicts with a "text", not {one_line(repr(item), 60)}.'
        )
    return item if item.id else replace(item, id=digest(item.text)[:8])


def _from_framework(text: str, own_id: object, metadata: Mapping[str, Any]) -> Passage:
    """Their ids are mostly random, so the name of the source makes the better citation."""
    source = metadata.get("source") or metadata.get("file_name")
    name = f"{source}#{digest(text)[:8]}" if source else str(own_id or "")
    return Passage(text=text, id=name, title=str(metadata.get("title") or ""))
