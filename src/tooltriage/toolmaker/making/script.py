"""Turning a script that prints its answer into the body of a function that returns it."""

import ast

from tooltriage.toolmaker.code import assigned_name, completed, names_read, parse_code
from tooltriage.toolmaker.signature import TABLE_PARAMETER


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
