"""What the pipeline decides on: a question in its conversation, and the tools on offer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.question import Question

AGENT = "agent"
"""The route to the user's agent, and the name that stands for its tools where they are unknown."""

PUBLIC_NAMES = (
    *("web_search", "web_search_preview", "search_web", "internet_search", "google_search"),
    *("brave_web_search", "duckduckgo_search", "tavily_search", "wikipedia", "wikipedia_search"),
)
NOTHING_PUBLIC = (
    "no tool is public, so no call can be saved; declare those that hold only public knowledge "
    "with public= (--public NAME, --public-docs)"
)


@dataclass(frozen=True)
class Offer:
    """A tool on offer. One that we know nothing about is the user's own, and may act."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    public: bool = False
    may_act: bool = True
    route: str = AGENT
    """The route that would call it."""


@dataclass(frozen=True)
class Scope:
    """What the user has declared about tools, by name."""

    public: frozenset[str] = frozenset()
    read_only: frozenset[str] = frozenset()
    side_effect_free: bool = False
    """No tool of the agent acts."""

    @classmethod
    def of(cls, public: Iterable[str], read_only: Iterable[str], side_effect_free: bool) -> "Scope":
        return cls(_names("public", public), _names("read_only", read_only), side_effect_free)

    def offer(self, name: str, description: object = "", parameters: object = None) -> Offer:
        """One of an agent's tools."""
        public = name in self.public or name in PUBLIC_NAMES
        may_act = not (public or self.side_effect_free or name in self.read_only)
        schema = parameters if isinstance(parameters, Mapping) else {}
        return Offer(name, str(description or ""), schema, public, may_act)


@dataclass(frozen=True)
class Turn:
    question: Question | None
    """None if only the agent can take it, as with an image."""
    tools: tuple[Offer, ...] = ()
    watched: bool = False
    """The calls that the agent's model proposes can be seen before they run."""
    proposed: tuple[str, ...] | None = None
    """The tools that it has called in its reply. None until it has been asked."""
    most_characters: float = inf
    stops: tuple[str, ...] = ()

    def admits(self, answer: str) -> bool:
        """Whether an answer keeps to the limits that the client set."""
        return len(answer) <= self.most_characters and not any(stop in answer for stop in self.stops)

    def is_public(self, name: str) -> bool:
        named = [each.public for each in self.tools if each.name == name]
        return bool(named) and all(named)


def _names(argument: str, given: object) -> frozenset[str]:
    if not isinstance(given, list | tuple | set | frozenset) or not all(isinstance(n, str) for n in given):
        raise InputError(f"{argument} must be a list of the names of tools, not {given!r}.")
    return frozenset(given)
