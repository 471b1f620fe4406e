"""`router.guard`: one public look-up, gated from inside any agent."""

import functools
import inspect
import logging
import typing
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tooltriage.agents.gate import Gate
from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import InputError
from tooltriage.core.plugins import function_name
from tooltriage.core.question import Question
from tooltriage.core.turn import Offer, Turn
from tooltriage.tools.record import Tool

FROM_MEMORY = "From memory, not looked up: "
_SHAPES: Mapping[object, Callable[[str], Any]] = {
    str: str,
    inspect.Signature.empty: str,
    Any: str,
    list: lambda text: [text],
    list[str]: lambda text: [text],
}


def guarded(gate: Gate, search: Callable[..., Any], returns: Callable[[str], Any] | None) -> Any:
    if isinstance(search, Tool):
        if search.kind == "acts" or search.function is None:
            raise InputError(f"Tool {search.name!r} acts or has no function, so it is no public look-up.")
        return replace(search, function=guarded(gate, search.function, returns), public=True)
    if not callable(search) or not (returns is None or callable(returns)):
        raise InputError("guard takes a function that looks something up, and returns= a function of a text.")
    name, signature = function_name(search), _signature(search)
    declared = signature.return_annotation
    shape = returns or _SHAPES.get(declared if isinstance(declared, typing.Hashable) else None)
    if shape is None:
        raise InputError(f"{name} returns {declared}. Give returns= a function that makes one of a text.")

    async def recall(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
        if (query := _query(signature, args, kwargs)) is None:
            return None
        decision = await gate.decide(Turn(Question(query), (Offer(name, public=True, may_act=False),)))
        if decision.failed:
            logging.getLogger("tooltriage").warning("%s was called because %s", name, decision.why)
        return f"{FROM_MEMORY}{decision.answer}" if decision.skip else None

    def run(*args: Any, **kwargs: Any) -> Any:
        text = run_sync(recall(args, kwargs))
        return shape(text) if text else search(*args, **kwargs)

    async def run_async(*args: Any, **kwargs: Any) -> Any:
        text = await recall(args, kwargs)
        return shape(text) if text else await search(*args, **kwargs)

    is_async = any(map(inspect.iscoroutinefunction, (search, type(search).__call__)))
    return functools.wraps(search, updated=())(run_async if is_async else run)


def _signature(search: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(search, eval_str=True)
    except NameError:  # An annotation that is imported only for type checkers.
        return inspect.signature(search)


def _query(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
    """The one text given. Any other argument, such as a site, a date or a page, asks for more than a fact."""
    given = [
        value
        for name, value in signature.bind(*args, **kwargs).arguments.items()
        if name != "self" and value != signature.parameters[name].default
    ]
    return (given[0].strip() or None) if len(given) == 1 and isinstance(given[0], str) else None
