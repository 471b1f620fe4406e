"""Which tokens' keys and values are already computed, and in which cell they lie."""

import heapq
from collections import OrderedDict
from collections.abc import Sequence

_ROOT = -1


class PrefixTree:
    """Gives each token a cell. Sequences that start alike get the same cells for what they share."""

    def __init__(self, idle_cells: int) -> None:
        self._idle_cells = idle_cells
        self._cells: OrderedDict[tuple[int, int], int] = OrderedDict()
        """(The previous token's cell, token) to cell, least recently used first."""
        self._free: list[int] = []
        self.size = 0

    def place(self, sequences: Sequence[Sequence[int]]) -> tuple[list[list[int]], set[int]]:
        """Each sequence's cells, and those among them that have no content yet."""
        paths, fresh = [], set()
        for tokens in sequences:
            path, parent = [], _ROOT
            for token in tokens:
                if (parent, token) not in self._cells:
                    self._cells[parent, token] = cell = self._take_cell()
                    fresh.add(cell)
                parent = self._cells[parent, token]
                path.append(parent)
            # Touching from the end means that a cell is always evicted before its parent.
            for edge in reversed(list(zip([_ROOT, *path], tokens, strict=False))):
                self._cells.move_to_end(edge)
            paths.append(path)
        in_use = len(set().union(*paths))
        while len(self._cells) > in_use + self._idle_cells:
            heapq.heappush(self._free, self._cells.popitem(last=False)[1])
        return paths, fresh

    def _take_cell(self) -> int:
        # Lowest first, which keeps the cells in use close together.
        if self._free:
            return heapq.heappop(self._free)
        self.size += 1
        return self.size - 1
