"""From a program that answers one question to functions that may answer its family."""

import ast
import copy
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Any

from tooltriage.core.question import Question
from tooltriage.toolmaker.code import (
    TABLE_PARAMETER,
    assigned_name,
    completed,
    names_read,
    parse_code,
    parse_expression,
)
from tooltriage.toolmaker.making.assembly import assemble
from tooltriage.toolmaker.making.origins import CELL, Origins
from tooltriage.toolmaker.records import Function

_MOST_VARIANTS = 8


def as_body(code: str, *, has_table: bool) -> ast.Module | None:
    """None if the code is not Python, or gives no answer."""
    tree = parse_code(completed(code))
    if tree is None or not tree.body:
        return None
    tree.body = [each for statement in tree.body for each in _without_main_guard(statement)]
    if has_table:  # A copy of the table that the model typed in gives way to the real one.
        tree.body = [statement for statement in tree.body if assigned_name(statement) != TABLE_PARAMETER]
    # Where a script prints its steps, only the last line that it prints is the answer.
    steps = [statement for statement in tree.body if _printed(statement)]
    tree.body = [
        each for each in tree.body if each not in steps or each is tree.body[-1] or each is steps[-1]
    ]
    tree = _PrintsToReturns().visit(tree)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.Return(last.value)
    _drop_unused_assignments(tree)
    return tree if any(isinstance(node, ast.Return) for node in ast.walk(tree)) else None


def _without_main_guard(statement: ast.stmt) -> list[ast.stmt]:
    match statement:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__")), body=body):
            return body
    return [statement]


def _printed(statement: ast.stmt) -> ast.expr | None:
    """The value in a call of print, without the words around it."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[*earlier, last])):
            values = [each for each in (*earlier, last) if not isinstance(each, ast.Constant)]
            value = values[-1] if values else last
            if isinstance(value, ast.JoinedStr):
                fields = [part.value for part in value.values if isinstance(part, ast.FormattedValue)]
                return fields[-1] if fields else value
            return value.value if isinstance(value, ast.Starred) else value
    return None


class _PrintsToReturns(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return node if (value := _printed(node)) is None else ast.Return(value)


def _drop_unused_assignments(tree: ast.Module) -> None:
    while True:
        changed = {node.target for node in ast.walk(tree) if isinstance(node, ast.AugAssign)}
        needed = {None, *names_read(tree), *(each.id for each in changed if isinstance(each, ast.Name))}
        kept = [statement for statement in tree.body if assigned_name(statement) in needed]
        if len(kept) == len(tree.body):
            return
        tree.body = kept


class Abstraction:
    """A literal can have several origins, as when a 3 is in the question and in a cell.

    Each choice of origins is a variant. All do the same on the program's own question.
    """

    def __init__(self, code: str, question: Question, *, fixed_header: bool) -> None:
        self._question = question
        self._origins = Origins(question, fixed_header=fixed_header)
        self._body = as_body(code, has_table=question.table is not None)
        self._sites: dict[int, list[str]] = {}
        """The options for each literal, by its place in `ast.walk`."""
        if self._body:
            places = {id(node): at for at, node in enumerate(ast.walk(self._body))}
            self._sites = {places[id(node)]: options for node, options in self._literals(self._body)}
            _spread_equal_literals(self._sites)

    def variants(
        self, finish: str = "{}", returns: str = "object"
    ) -> Iterator[tuple[Function, dict[str, Any]]]:
        """Each with its arguments, likeliest first. `finish` wraps each returned value, as in `str({})`."""
        if self._body is None:
            return
        choices = list(islice(_choices(self._sites), _MOST_VARIANTS))
        cells = {at: code for at, options in self._sites.items() for code in options if code.startswith(CELL)}
        for choice in [*choices, *[choices[0] | cells] * (choices[0] | cells not in choices)]:
            body = copy.deepcopy(self._body)
            nodes = list(ast.walk(body))
            _Rewrite({id(nodes[at]): code for at, code in choice.items()}, finish).visit(body)
            needed = names_read(body)
            # A function looks all its cells up, or is given them all.
            if not (needed & {TABLE_PARAMETER, "columns"} and any(name.startswith(CELL) for name in needed)):
                yield assemble(body, self._origins.values, self._question, returns)

    def _literals(self, node: ast.AST) -> Iterator[tuple[ast.AST, list[str]]]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.JoinedStr | ast.pattern):
                continue
            if not isinstance(child, ast.expr) or not (options := self._origins.of(child)):
                yield from self._literals(child)
            elif isinstance(node, ast.Subscript | ast.Slice) and _is_whole_number(child):
                yield child, [ast.unparse(child), *options]  # An index is rarely the question's number.
            else:
                yield child, [*dict.fromkeys(options), ast.unparse(child)]


def _is_whole_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int)


def _spread_equal_literals(sites: dict[int, list[str]]) -> None:
    """Where the question says 3 twice, the program's second 3 is probably the question's second."""
    taken: set[str] = set()
    for options in sites.values():
        free = [code for code in options if code.startswith("_argument") and code not in taken]
        if free and options[0] in taken:
            options.insert(0, options.pop(options.index(free[0])))
        taken.add(options[0])


def _choices(sites: dict[int, list[str]]) -> Iterator[dict[int, str]]:
    """Each literal's likeliest origin, then every way to differ from that in one place, then in two, ..."""
    likeliest = {at: options[0] for at, options in sites.items()}
    for count in range(len(sites) + 1):
        for places in combinations(sites, count):
            for others in product(*(sites[at][1:] for at in places)):
                yield likeliest | dict(zip(places, others, strict=True))


class _Rewrite(ast.NodeTransformer):
    def __init__(self, replacements: dict[int, str], finish: str) -> None:
        self._replacements = replacements
        self._finish = finish

    def visit(self, node: ast.AST) -> ast.AST:
        if id(node) in self._replacements:
            return parse_expression(self._replacements[id(node)])
        finish = self._finish
        if isinstance(node, ast.FunctionDef):  # What an inner function returns is not the answer.
            self._finish = "{}"
        node = self.generic_visit(node)
        self._finish = finish
        if isinstance(node, ast.Return) and node.value:
            node.value = parse_expression(finish.replace("{}", f"({ast.unparse(node.value)})"))
        return node
