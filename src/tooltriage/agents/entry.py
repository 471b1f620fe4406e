"""The part of the Router that wraps agents."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tooltriage.agents.audit import Audit
from tooltriage.agents.callee import Callee
from tooltriage.agents.gate import Gate
from tooltriage.agents.recording import Recorder
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.wrapping import SkippedTurn, Wrapped, Wrapper
from tooltriage.core.errors import InputError
from tooltriage.core.plugins import function_name
from tooltriage.tools.record import Tool
from tooltriage.tools.route import Tools


class WrapsAgents(ABC):
    @property
    @abstractmethod
    def _gate(self) -> Gate: ...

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
            tools: The agent's tools. A turn that names what one handles always reaches the agent.
            returns: The agent's return type, or a function that makes one of an answer's text.
            read: The reverse, for shadow mode and audits: from what the agent returns to its text.
            on_skip: Called with each turn that the agent never saw, to add it to the agent's memory.
            shadow: Skip nothing, and log to this file what would have been skipped.
            audit: The share of skipped turns to put to the agent as well, to notice drift.
            side_effect_free: Running the agent changes nothing. Audits need it.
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
        return Wrapper(
            gate=gate,
            callee=callee,
            instructions=instructions or "",
            tools=[each if isinstance(each, Tool) else Tool(_name(each), "") for each in tools],
            recorder=None if shadow is None else Recorder(gate, shadow),
            audit=Audit(audit, gate.policy) if audit else None,
            returns=returns,
            read=read,
            on_skip=on_skip,
        ).as_function()


def _name(tool: Any) -> str:
    return tool if isinstance(tool, str) else str(getattr(tool, "name", None) or function_name(tool))
