"""Finding the few tools that a question may need among many."""

import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tooltriage.core.errors import InputError
from tooltriage.models.embeddings.loading import choose_embedder
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.tools.record import Tool

if TYPE_CHECKING:
    from tooltriage.tools.ranking.ranker import Ranker

_KEYWORD_WEIGHT = 0.1
_INSIDE_NAME = re.compile(r"[_.\-/]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class _Entry:
    title: str
    text: str


class ToolIndex:
    """Searches tools by name and description."""

    def __init__(self, tools: Iterable[Tool], *, embedder: str | Embedder | None = "auto") -> None:
        self._tools = list(tools)
        self._embedder = choose_embedder(embedder)
        self._ranker: Ranker | None = None
        self._lock = threading.Lock()

    def search(self, question: str, k: int = 5) -> list[Tool]:
        from tooltriage.tools.ranking.keywords import Keywords
        from tooltriage.tools.ranking.ranker import Ranker, best

        if not self._tools or not question.strip():
            return []
        with self._lock:
            if not self._ranker:
                entries = [_Entry(_INSIDE_NAME.sub(" ", t.name), t.description) for t in self._tools]
                self._ranker = Ranker(entries, Keywords.build(entries), self._embedder, _KEYWORD_WEIGHT)
        return [self._tools[at] for at in best(self._ranker.scores([question])[0], k)]
