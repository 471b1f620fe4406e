"""Run the user's source, and word its exceptions so that a small model can repair it."""

import ast
import builtins
import sys
import types
from typing import Any

from ..allowlist import is_allowed
from ..wire import POLICY, Settings, out_of_memory, with_line
from .guarded_builtins import guarded_builtins
from .policy import PolicyError, check

_USUAL_ALIASES = {"np": "numpy", "pd": "pandas", "sp": "sympy"}
FILENAME = "<code>"

Call = tuple[str, tuple[Any, ...], dict[str, Any]]


def describe(error: BaseException, source: str, settings: Settings) -> str:
    name, message = type(error).__name__, _without_paths(_message(error, settings))
    return with_line(f"{name}: {message}" if message else name, source, _line_number(error))


def _message(error: BaseException, settings: Settings) -> str:
    match error:
        case MemoryError():
            return out_of_memory(settings)
        case SyntaxError():
            return str(error.msg)
        case NameError(name=str(name)):
            module = _USUAL_ALIASES.get(name, name)
            if is_allowed(module):
                return f"{error}; add `import {module}{'' if module == name else f' as {name}'}`"
    try:
        return str(error)
    except BaseException:  # The code may have defined __str__.
        return ""


def _line_number(error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        return error.lineno
    if isinstance(error, PolicyError) and error.lineno:
        return error.lineno
    number, entry = None, error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename == FILENAME:
            number = entry.tb_lineno
        entry = entry.tb_next
    return number


def _without_paths(message: str) -> str:
    for folder in sorted(sys.path, key=len, reverse=True):
        if len(folder) > len("C:\\"):
            message = message.replace(folder, "...")
    return message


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
    namespace["__builtins__"] = guarded_builtins() if guarded else vars(builtins)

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
