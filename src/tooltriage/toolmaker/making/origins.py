"""Where a literal in a program may have come from: the question, its table, or nowhere."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from math import isclose
from typing import Any

from tooltriage.core.numbers import find_numbers
from tooltriage.core.table import Table
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.wording.pattern import Source
from tooltriage.toolmaker.wording.reading import Reading

# A small model drops or misspells a few items as it copies a list. Verification shows if that was all.
_COPIED = 0.7


class Origins:
    """Gives expressions that could replace a node, likeliest first.

    They use `rows`, `columns`, the helpers of `assembly`, and the placeholders in `sources`.
    """

    def __init__(self, reading: Reading, gaps: Sequence[str], *, fixed_header: bool) -> None:
        self.sources: dict[str, Source] = {}
        self._reading = reading
        self._table = table if isinstance(table := reading.question.table, Table) else None
        self._fixed_header = fixed_header
        self._scalars: dict[str, Any] = {}
        self._items: dict[str, Any] = {}
        self._lists: dict[str, list[Any]] = {}
        self._note_mentions()
        for at, text in enumerate(gaps):
            if text:
                self._scalars[name := self._placeholder(Source(gap=at))] = text
                self._lists[f"{name}.replace(',', ' ').split()"] = text.replace(",", " ").split()
        for at in range(len(self._table.columns) if self._table else 0):
            for column in self._column_references(at):
                self._lists[f"[row[{column}] for row in rows]"] = self._cells(at)

    def of(self, node: ast.expr) -> list[str]:
        if calculations := list(self._calculations(node)):
            return calculations
        match node:
            case ast.Subscript(value=ast.Name(id="rows"), slice=ast.Constant(value=int(index))):
                return [code for code, at in self._named_rows() if at == index]
            case ast.BinOp(
                left=ast.Constant(value=int(top)), op=ast.Div(), right=ast.Constant(value=int(low))
            ):
                written = [
                    at for at, each in enumerate(self._reading.mentions) if each.text == f"{top}/{low}"
                ]
                return [self._placeholder(Source(mention=at)) for at in written]
            case ast.BinOp(op=ast.Add()) if len(terms := _terms(node)) > 2:
                return [f"sum({code})" for code, items in self._lists.items() if _same_items(items, terms)]
        match value := _literal(node):
            case bool():
                return []
            case int() | float():
                return list(self._for_number(value))
            case str():
                return list(self._for_text(value))
            case list() | tuple():
                return [code for code, items in self._lists.items() if _is_copy(value, items)]
            case dict():
                return list(self._for_mapping(value))
        return []

    def _note_mentions(self) -> None:
        for at, mention in enumerate(self._reading.mentions):
            whole = self._placeholder(Source(mention=at))
            if not isinstance(mention.value, list):
                self._scalars[whole] = mention.value
                continue
            self._lists[whole] = mention.value
            self._scalars[self._placeholder(Source(mention=at, as_text=True))] = mention.text
            for index, item in enumerate(mention.value):
                self._items[self._placeholder(Source(mention=at, item=(index, len(mention.value))))] = item

    def _placeholder(self, source: Source) -> str:
        name = next((key for key, known in self.sources.items() if known == source), None)
        self.sources[name := name or f"_argument_{len(self.sources)}"] = source
        return name

    def _calculations(self, node: ast.expr) -> Iterator[str]:
        for at, mention in enumerate(self._reading.mentions):
            if mention.kind == "expression" and (tree := parse_code(mention.text.replace("^", "**"))):
                spellings = (ast.unparse(tree), f"eval({mention.text!r})")
                if ast.unparse(node) in spellings:
                    yield f"calculate({self._placeholder(Source(mention=at))})"

    def _for_number(self, value: float) -> Iterator[str]:
        yield from (code for code, known in self._scalars.items() if _equal(known, value))
        for code, cell in self._named_cells():
            if _equal(cell, value):
                yield code
            elif isinstance(cell, str) and [float(each) for each in find_numbers(cell)[:1]] == [value]:
                yield f"amount_in({code})"
        yield from (code for code, known in self._items.items() if _equal(known, value))
        for code, known in self._scalars.items():
            if _equal(known, value * 100):
                yield f"({code} / 100)"
            elif _equal(known, (value - 1) * 100):
                yield f"(1 + {code} / 100)"
            elif _equal(known, (1 - value) * 100):
                yield f"(1 - {code} / 100)"
        counted = {"rows": self._table.rows} if self._table else self._lists
        yield from (f"len({code})" for code, items in counted.items() if len(items) == value)

    def _for_text(self, value: str) -> Iterator[str]:
        for code, known in (self._scalars | self._items).items():
            if isinstance(known, str) and (
                known.casefold() == value.casefold() or _is_copy(value.split(), known.split(), least=4)
            ):
                yield code
        if self._table and value in self._table.columns and not self._fixed_header:
            yield f"columns[{self._table.columns.index(value)}]"
        yield from (code for code, cell in self._named_cells() if cell == value)

    def _for_mapping(self, value: dict[Any, Any]) -> Iterator[str]:
        positions = range(len(self._table.columns) if self._table else 0)
        for keys in (at for at in positions if _is_copy(list(value), self._cells(at))):
            for values in (at for at in positions if _is_copy(list(value.values()), self._cells(at))):
                key, cell = (self._column_references(at)[0] for at in (keys, values))
                yield f"{{row[{key}]: row[{cell}] for row in rows}}"

    def _named_rows(self) -> Iterator[tuple[str, int]]:
        """Each row that a value in the question picks out, and its index."""
        for code, known in self._scalars.items():
            for at in range(len(self._table.columns) if self._table else 0):
                if (cells := self._cells(at)).count(known) == 1:
                    yield f"row_with(rows, {self._column_references(at)[-1]}, {code})", cells.index(known)

    def _named_cells(self) -> Iterator[tuple[str, Any]]:
        for row, index in self._named_rows():
            for at, cell in enumerate(self._table.rows[index] if self._table else ()):
                yield from ((f"{row}[{column}]", cell) for column in self._column_references(at))

    def _column_references(self, at: int) -> list[str]:
        """A column may be one that the question names, or always the same one."""
        name = self._table.columns[at] if self._table else ""
        named = [code for code, known in self._scalars.items() if known == name]
        return [*named, repr(name) if self._fixed_header else f"columns[{at}]"]

    def _cells(self, at: int) -> list[Any]:
        return [row[at] for row in self._table.rows] if self._table else []


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _terms(node: ast.expr) -> list[Any]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_terms(node.left), *_terms(node.right)]
    return [_literal(node)]


def _equal(known: object, value: float) -> bool:
    return known == value or (
        isinstance(known, int | float) and isinstance(value, float) and isclose(min(known, 1e300), value)
    )


def _same_items(left: Sequence[Any], right: Sequence[Any]) -> bool:
    return Counter(map(_spelling, left)) == Counter(map(_spelling, right))


def _is_copy(copy: Sequence[Any], original: Sequence[Any], least: int = 2) -> bool:
    if min(len(copy), len(original)) < least:
        return False
    ours, theirs = [list(map(_spelling, each)) for each in (copy, original)]
    return _same_items(copy, original) or SequenceMatcher(None, ours, theirs).ratio() >= _COPIED


def _spelling(item: object) -> str:
    return str(item).casefold().removesuffix(".0")
