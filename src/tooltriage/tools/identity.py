"""What tells one tool's cached results from another's, though both came from one `def`."""

import uuid
from pathlib import PurePath
from types import CodeType, FunctionType


def identity(function: object) -> object:
    """Its code, and the values that it was built with. With state that cannot be read, it equals no other."""
    try:
        return _described(function)
    except (ValueError, RecursionError):
        return uuid.uuid4().hex


def _described(value: object) -> object:
    match value:
        case None | str() | bytes() | int() | float() | PurePath():
            return repr(value)
        case tuple():
            return [*map(_described, value)]
        case frozenset():
            return sorted(repr(_described(each)) for each in value)
        case CodeType():
            return _described((value.co_filename, value.co_code, value.co_consts, value.co_names))
        case FunctionType() if "raw_function" in vars(value):  # pydantic's wrapper, from `tool`.
            return _described(vars(value)["raw_function"])
        case FunctionType():
            defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
            enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
            named = map(value.__globals__.get, value.__code__.co_names)
            constants = tuple(each for each in named if isinstance(each, str | PurePath))  # Such as a URL.
            return _described((value.__code__, defaults, enclosed, constants))
    raise ValueError("it holds an object")
