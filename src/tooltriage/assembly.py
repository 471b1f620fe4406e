"""From the Router's arguments to its routes and prompts."""

from collections.abc import Callable, Mapping

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question
from tooltriage.core.turn import Scope
from tooltriage.decide import setup as frozen
from tooltriage.decide.need import PROMPTS as NEED_PROMPTS
from tooltriage.decide.policy import Policy
from tooltriage.decide.prompts import PROMPTS as ROUTING_PROMPTS
from tooltriage.decide.route import Route
from tooltriage.models.prompt import Prompt
from tooltriage.toolmaker import ProgramRoute, Toolbox
from tooltriage.toolmaker.learning import LearningRoute
from tooltriage.toolmaker.prompts import PROMPTS as PROGRAM_PROMPTS
from tooltriage.tools.prompts import PROMPTS as TOOL_PROMPTS
from tooltriage.tools.retrieval.retriever import Retriever, Search
from tooltriage.tools.retrieval.route import RetrieveRoute
from tooltriage.tools.route import ToolRoute, Tools
from tooltriage.tools.running import Approve


def retrieve_route(retriever: Retriever | Search | None) -> Route | None:
    if retriever is None:
        return None
    return RetrieveRoute(retriever if isinstance(retriever, Retriever) else Retriever(retriever))


def tool_route(
    tools: ToolRoute | Tools | None, approve: Approve | None, policy: Policy, scope: Scope
) -> ToolRoute | None:
    if isinstance(tools, ToolRoute):
        if approve is not None:
            raise InputError("With a ToolRoute, give approve to the ToolRoute.")
    else:
        tools = ToolRoute(() if tools is None else tools, approve=approve, **frozen.tool_settings(policy))
    return tools.within(scope) if tools.tools else None


def program_route(programs: ProgramRoute | bool, toolbox: Toolbox | None, policy: Policy) -> Route | None:
    if not programs:
        if toolbox and toolbox.learn:
            raise InputError("A toolbox learns from programs, so they must not be switched off.")
        return None
    if programs is True:
        programs = ProgramRoute(**frozen.counts(policy, "program", "samples", "repairs"))
    return LearningRoute(programs, toolbox._shelf) if toolbox and toolbox.learn else programs


def prompts(replacements: Mapping[str, Prompt]) -> dict[str, Prompt]:
    own = ROUTING_PROMPTS | NEED_PROMPTS | PROGRAM_PROMPTS | TOOL_PROMPTS
    for name, prompt in replacements.items():
        if name not in own:
            raise InputError(f"There is no prompt named {name!r}. Choose from {', '.join(own)}.")
        if not isinstance(prompt, Prompt):
            raise InputError(f"The {name!r} prompt must be a Prompt, not {type(prompt).__name__}.")
        if missing := own[name].fields - prompt.fields:
            raise InputError(f"The template of the {name!r} prompt must contain {{{min(missing)}}}.")
    return {**own, **replacements}


def gate(policy: Policy) -> Callable[[Question], str | None] | None:
    if policy.gate is None:
        return None
    from tooltriage.decide.learnt_gate import LiveGate  # It loads NumPy.

    return LiveGate(policy.gate).why_stopped
