"""The part of the Router that wraps agents."""

import logging
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from tooltriage.agents.audit import Audit
from tooltriage.agents.callee import Callee
from tooltriage.agents.gate import Gate
from tooltriage.agents.guard import guarded
from tooltriage.agents.messages import field_of
from tooltriage.agents.recording import Recorder
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.wrapping import SkippedTurn, Wrapped, Wrapper
from tooltriage.core.errors import InputError
from tooltriage.core.plugins import function_name
from tooltriage.core.turn import AGENT, Offer, Scope
from tooltriage.tools.record import Tool
from tooltriage.tools.route import Tools

Search = TypeVar("Search", bound=Callable[..., Any])
_OPAQUE = (
    "The wrapped agent's tools are not all public, so it gets every turn and no call can be saved. List them "
    "in tools= and declare those that hold only public knowledge with public=, gate each with router.guard, "
    "or calibrate in shadow mode."
)
_CANNOT_SKIP = (
    "The wrapped agent may act, so it gets every turn and no call can be saved. "
    "If running it changes nothing, declare that with side_effect_free=True."
)


class WrapsAgents(ABC):
    @property
    @abstractmethod
    def _gate(self) -> Gate: ...

    def guard(self, search: Search, *, returns: Callable[[str], Any] | None = None) -> Search:
        """A public look-up, sync or async, that first tries for a confident answer, marked as from memory.

        `returns` makes the look-up's own type of that text, where it is not text or a list of texts.
        """
        return cast(Search, guarded(self._gate, search, returns))

    def wrap(
        self,
        agent: Callable[..., Any],
        *,
        instructions: str | None = None,
        tools: Tools = (),
        returns: Callable[[str], Any] | None = None,
        read: Callable[[Any], str] | None = None,
        on_skip: Callable[[SkippedTurn], Any] | None = None,
        shadow: ShadowLog | str | Path | None = None,
        audit: float = 0.0,
        side_effect_free: bool = False,
    ) -> Wrapped:
        """The agent, sync or async, less the turns that a made tool or a confident draft can answer.

        Args:
            instructions: The agent's system text, where neither its input nor its attributes show it.
            tools: All of the agent's tools. Unless each is public, only a certified policy skips a turn.
            returns: The agent's return type, or a function that makes one of an answer's text.
            read: The reverse, for shadow mode and audits: from what the agent returns to its text.
            on_skip: Called with each turn that the agent never saw, to add it to the agent's memory.
            shadow: Skip nothing, and log to this file what would have been skipped.
            audit: The share of skipped turns to put to the agent as well. Drift stops the skipping.
            side_effect_free: Running the agent changes nothing. Audits and a certified policy need it.
        """
        gate, callee = self._gate, Callee(agent)
        if not isinstance(instructions, str | None):
            raise InputError(f"The instructions must be text, not {type(instructions).__name__}.")
        if not isinstance(tools, list | tuple):
            raise InputError(f"tools must be a list of tools or functions, not {type(tools).__name__}.")
        for name, hook in {"returns": returns, "read": read, "on_skip": on_skip}.items():
            if hook is not None and not callable(hook):
                raise InputError(f"{name} must be callable, not a {type(hook).__name__}.")
        if audit and not side_effect_free:
            raise InputError(
                "An audit runs the agent on turns that are already answered. "
                "If that changes nothing, declare it with side_effect_free=True."
            )
        if audit and shadow is not None:
            raise InputError("Shadow mode skips nothing, so there is nothing to audit. Give shadow or audit.")
        if gate.policy.certified and gate.is_certified() and not gate.certified and shadow is None:
            warnings.warn(
                "The policy was fitted for other routes than a draft and an agent, so it is not certified.",
                stacklevel=2,
            )
        # A shadow log shows what a policy could save if the agent were declared so.
        is_harmless = side_effect_free or shadow is not None
        scope = replace(gate.scope, side_effect_free=True) if is_harmless else gate.scope
        offers = [_offer(each, scope) for each in tools]
        kept = (
            each.may_act if gate.certified else not each.public for each in offers or [scope.offer(AGENT)]
        )
        if shadow is None and any(kept):
            logging.getLogger("tooltriage").warning(_CANNOT_SKIP if gate.certified else _OPAQUE)
        return Wrapper(
            gate=gate,
            callee=callee,
            instructions=instructions or "",
            scope=scope,
            tools=offers,
            recorder=None if shadow is None else Recorder(gate, shadow),
            audit=Audit(audit, gate.policy) if audit else None,
            returns=returns,
            read=read,
            on_skip=on_skip,
        ).as_function()


def _offer(tool: Any, scope: Scope) -> Offer:
    name = tool if isinstance(tool, str) else field_of(field_of(tool, "function") or tool, "name")
    offer = scope.offer(
        tool.name
        if isinstance(tool, Tool)
        else str(name or field_of(tool, "name") or field_of(tool, "type") or function_name(tool))
    )
    if not isinstance(tool, Tool):
        return offer
    public = bool(tool.public) or (tool.name in scope.public and tool.kind != "acts")
    return replace(offer, public=public, may_act=tool.kind == "acts" or (tool.may_act and offer.may_act))
