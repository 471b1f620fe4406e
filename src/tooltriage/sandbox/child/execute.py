"""Run the user's source as a script, or as a module with a function to call."""

import ast
import builtins
import sys
import types
from typing import Any

from ..wire import POLICY, Settings
from .guarded_builtins import guarded_builtins
from .policy import check

FILENAME = "<code>"

Call = tuple[str, tuple[Any, ...], dict[str, Any]]


def execute(source: str, variables: dict[str, Any], call: Call | None, settings: Settings) -> Any:
    guarded = POLICY in settings.layers
    tree = ast.parse(source, FILENAME)
    body, last_expression = _compile(tree)
    if guarded:
        check(tree)

    module = types.ModuleType("__main__" if call is None else "sandboxed")
    sys.modules[module.__name__] = module  # Dataclasses look up the module of the class.
    namespace = vars(module)
    namespace.update(variables)
    namespace["__builtins__"] = guarded_builtins(settings.allowed_libraries) if guarded else vars(builtins)

    try:
        exec(body, namespace)
        value = eval(last_expression, namespace) if last_expression else None
    except SystemExit as request:
        if call is not None or request.code not in (None, 0):
            raise
        return None
    return value if call is None else _call(namespace, *call)


def _compile(tree: ast.Module) -> tuple[types.CodeType, types.CodeType | None]:
    statements, last_expression = tree.body, None
    if statements and isinstance(last := statements[-1], ast.Expr):
        statements = statements[:-1]
        last_expression = compile(ast.Expression(last.value), FILENAME, "eval", dont_inherit=True)
    return compile(ast.Module(statements, []), FILENAME, "exec", dont_inherit=True), last_expression


def _call(namespace: dict[str, Any], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not callable(namespace.get(name)):
        raise NameError(f"the code does not define a function named {name!r}")
    return namespace[name](*args, **kwargs)
