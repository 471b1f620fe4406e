"""The arguments of `router.wrap`, checked."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tooltriage.agents.audit import Audit
from tooltriage.agents.callee import Callee
from tooltriage.agents.gate import Gate
from tooltriage.agents.recording import Recorder
from tooltriage.agents.shadow import ShadowLog
from tooltriage.agents.wrapping import Wrapped, Wrapper
from tooltriage.core.errors import InputError
from tooltriage.core.plugins import function_name
from tooltriage.tools.record import Tool
from tooltriage.tools.route import Tools


def wrap(
    gate: Gate,
    agent: Callable[..., Any],
    *,
    instructions: str | None,
    tools: Tools,
    shadow: ShadowLog | str | Path | None,
    audit: float,
    side_effect_free: bool,
    **hooks: Callable[..., Any] | None,
) -> Wrapped:
    callee = Callee(agent)
    if not isinstance(instructions, str | None):
        raise InputError(f"The instructions must be text, not {type(instructions).__name__}.")
    if not isinstance(tools, list | tuple):
        raise InputError(f"tools must be a list of tools or functions, not {type(tools).__name__}.")
    for name, hook in hooks.items():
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
            "The policy was not fitted to choose between a draft and an agent, so it is not certified here.",
            stacklevel=3,
        )
    return Wrapper(
        gate=gate,
        callee=callee,
        instructions=instructions or "",
        tools=[each if isinstance(each, Tool) else Tool(_name(each), "") for each in tools],
        recorder=None if shadow is None else Recorder(gate, shadow),
        audit=Audit(audit, gate.policy) if audit else None,
        **hooks,
    ).as_function()


def _name(tool: Any) -> str:
    return tool if isinstance(tool, str) else str(getattr(tool, "name", None) or function_name(tool))
