"""The builtins that layer one gives to code."""

import ast
import builtins
import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from .guarded_imports import Importer
from .policy import PolicyError, check, check_attribute

_REFUSED = {
    "open": "there are no files here; use the data that is given",
    "input": "nobody can answer; put the values in the code",
    "exec": "write the statements directly",
    "compile": "write the statements directly",
    "breakpoint": "remove it",
    "help": "remove it",
}


@functools.cache
def guarded_builtins() -> dict[str, Any]:
    names = {name: value for name, value in vars(builtins).items() if not name.startswith("_")}
    names |= {name: _refusal(name, advice) for name, advice in _REFUSED.items()}
    names |= {access.__name__: _checking_attribute(access) for access in (getattr, setattr, delattr)}
    names |= {"exit": sys.exit, "quit": sys.exit, "vars": _vars, "eval": _checked_eval(names)}
    names |= {"__import__": Importer(), "__build_class__": builtins.__build_class__}
    return names


def _refusal(name: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise PolicyError(f"{name}() is not allowed: {advice}")

    return refuse


def _checking_attribute(access: Callable[..., Any]) -> Callable[..., Any]:
    def checked(target: object, name: str, /, *rest: object) -> Any:
        if isinstance(name, str):
            check_attribute(str.__str__(name))  # A subclass of str could lie about its text.
        return access(target, name, *rest)

    return checked


def _vars(*target: object) -> Any:
    if target and isinstance(target[0], type):
        raise PolicyError("vars() of a class is not allowed; use dir()")
    return vars(*target) if target else sys._getframe(1).f_locals


def _checked_eval(guarded: dict[str, Any]) -> Callable[..., Any]:
    """Models use eval for arithmetic, so it works, under the same policy as the rest of the code."""

    def checked_eval(source: str, globals: dict[str, Any] | None = None, locals: Any = None) -> Any:
        if globals is None:
            caller = sys._getframe(1)
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        tree = ast.parse(source.lstrip(" \t"), "<string>", "eval")
        code = compile(tree, "<string>", "eval", dont_inherit=True)
        try:
            check(tree)
        except PolicyError as refusal:
            raise PolicyError(str(refusal)) from None  # Its line number is not one of the user's source.
        dict.setdefault(globals, "__builtins__", guarded)
        return eval(code, globals, locals)

    return checked_eval
