"""Putting one turn to the gate, with the model that is to decide it."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from tooltriage.agents.gate import Gate, Setup
from tooltriage.core.errors import InputError, OutageError, TooltriageError
from tooltriage.core.result import Decision
from tooltriage.core.snapshots import ANSWERED_BY, are_two_snapshots, same_model
from tooltriage.core.turn import AGENT, Turn
from tooltriage.core.usage import Usage
from tooltriage.decide.setup import differences
from tooltriage.grading.judge import Judge
from tooltriage.integrations.proxy.drafting import Drafted, Drafter
from tooltriage.integrations.proxy.metrics import Metrics
from tooltriage.integrations.proxy.recent import Recent
from tooltriage.integrations.proxy.settings import Settings
from tooltriage.integrations.proxy.turns import Chat
from tooltriage.integrations.proxy.upstream import Breaker, Upstream
from tooltriage.integrations.proxy.usage import Counts, added, as_counts, count
from tooltriage.models.openai.dialect import Dialect
from tooltriage.models.protocol import Abilities, Model, Reply, Request

_MODELS_KEPT = 256


@dataclass(frozen=True)
class UpstreamModel:
    """Holds a router's place for a model. Each turn brings the real one, with its client's key."""

    name: str
    server: JsonValue = None
    abilities: Abilities = field(default_factory=Abilities)

    async def generate(self, request: Request) -> Reply:
        raise TooltriageError("The upstream's model is reached only through a client's request.")


@dataclass
class Turnstile:
    """A model that asks leave before its first call, so that turns settled without one need none."""

    model: Model
    objection: Callable[[], str | None]
    stepped_aside: str | None = None
    admitted: bool = False
    outage: bool = False
    usages: list[Usage] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def abilities(self) -> Abilities:
        return self.model.abilities

    async def generate(self, request: Request) -> Reply:
        if not self.admitted:
            self.stepped_aside = self.objection()
            if self.stepped_aside:
                raise TooltriageError(self.stepped_aside)
            self.admitted = True
        try:
            reply = await self.model.generate(request)
        except OutageError:
            self.outage = True
            raise
        self.usages.append(reply.usage)
        return reply


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    spent: Counts = field(default_factory=dict)
    drafted: Drafted | None = None
    """The upstream's own reply, where that is the decision's answer."""
    stepped_aside: str | None = None
    requests: int = 0
    """Made, or needed and found too costly."""
    draft_tokens: int = 0
    check_tokens: int = 0
    """Of the requests that do not repeat the conversation."""


class Decider:
    def __init__(self, gate: Gate, upstream: Upstream, settings: Settings, metrics: Metrics) -> None:
        self.gate = gate
        self.breaker = Breaker()
        self._upstream, self._settings, self._metrics = upstream, settings, metrics
        context = gate.new_context(False)
        self._prompts = context.prompts
        self._own = None if isinstance(context.model, UpstreamModel) else context.model
        self._dialects: Recent[Dialect] = Recent(_MODELS_KEPT)

    @property
    def is_free(self) -> bool:
        return self._own is not None and self._own.name.startswith("hf:")

    def setup(self, model: str) -> dict[str, JsonValue]:
        """What a shadow log records of the turns that ask for this model."""
        setup: dict[str, Any] = self.gate.setup
        upstream, judge = self._upstream.public_url, self.gate.rules.judge
        if isinstance(judge.model, UpstreamModel):
            judge = judge.using(UpstreamModel(f"openai:{self._judging_model(model)}"))
        return setup | {
            "model": self._name(model),
            "server": setup["server"] if self._own else upstream,
            "judge": judge.setup,
            "collected": setup["collected"] | {"proxy": model, "upstream": upstream},
        }

    def misfit(self) -> str | None:
        """Why the policy's certificate does not cover this proxy, beyond what its router checks."""
        fitted: dict[str, Any] = self.gate.policy.setup
        if (model := proxied_model(fitted)) is None:
            return "was not fitted to a proxy's shadow log"
        servers = {"server": fitted.get("server"), "upstream": fitted["collected"].get("upstream")}
        now = self.setup(model) | {"upstream": self._upstream.public_url}
        change = next(differences({name: url for name, url in servers.items() if url}, now), None)
        return change and f"was fitted for another server ({change})"

    def was_fitted_for(self, model: str) -> bool:
        setup = self.gate.policy.setup
        pairs = ((setup.get("model"), self._name(model)), (proxied_model(setup), model))
        is_named_so = all(fitted is None or same_model(fitted, asked) for fitted, asked in pairs)
        return is_named_so and not are_two_snapshots(setup.get(ANSWERED_BY), model)

    def judge_for(self, chat: Chat) -> Judge:
        """On the upstream, it asks with this client's key."""
        judge = self.gate.rules.judge
        if not isinstance(judge.model, UpstreamModel):
            return judge
        return judge.using(self._drafter(chat, self._judging_model(chat.model)))

    def check_policy(self) -> None:
        """Raises InputError if the policy fits no request, whichever model that asks for."""
        setup = self.gate.policy.setup
        fitted = str(setup.get("model"))
        asked = proxied_model(setup) or fitted.removeprefix("openai:")
        if not self.was_fitted_for(asked):
            raise InputError(
                f"The policy was fitted to drafts of {fitted}, and this proxy would draft with another "
                f"model, so it would never decide a turn. Give --model {fitted}, or calibrate again."
            )

    async def decide(
        self,
        chat: Chat,
        turn: Turn,
        objection: Callable[[], str | None],
        most_requests: float = math.inf,
        shadow: Setup | None = None,
    ) -> Ruling:
        settings = self._settings
        drafter = None if self._own else self._drafter(chat, settings.deciding_model, most_requests)
        judge = self.judge_for(chat)
        model = Turnstile(drafter or self.gate.new_context(False).model, objection)
        try:
            # In shadow mode nobody is waiting, and leaving slow turns out would skew the log.
            async with asyncio.timeout(settings.timeout if shadow else settings.decide_timeout):
                decision = await self.gate.decide(turn, model, judge, shadow=shadow)
        except TimeoutError:
            model.outage = True
            decision = Decision(
                route=AGENT, why="deciding took too long", failed=True, tokens=round(chat.prompt_tokens)
            )
        if model.outage:
            self.breaker.failed()
        elif model.usages:
            self.breaker.succeeded()

        spent = drafter.spent if drafter else as_counts(sum(model.usages, Usage()))
        judged = judge.model.spent if isinstance(judge.model, Drafter) else {}
        spent = added(spent, judged)
        for kind in ("prompt", "completion"):
            self._metrics.count("deciding_tokens", count(spent, f"{kind}_tokens") or 0, kind=kind)
        keeps_draft = decision.answer and not (decision.forced or self.gate.rules.generate_then_read)
        drafted = drafter.drafted if drafter and keeps_draft else None
        return Ruling(
            decision,
            spent=spent,
            drafted=drafted,
            stepped_aside="too_costly" if drafter and drafter.unaffordable else model.stepped_aside,
            requests=drafter.requests + drafter.unaffordable if drafter else len(model.usages),
            draft_tokens=sum(usage.completion_tokens or 0 for usage in model.usages[:1]),
            check_tokens=(drafter.check_tokens if drafter else 0) + (count(judged, "prompt_tokens") or 0),
        )

    def _name(self, model: str) -> str:
        return self._own.name if self._own else f"openai:{self._settings.deciding_model or model}"

    def _judging_model(self, asked: str) -> str:
        return self._settings.judging_model or self._settings.deciding_model or asked

    def _drafter(self, chat: Chat, model: str | None, most_requests: float = math.inf) -> Drafter:
        model = model or chat.model
        # Whether a model gives log-probabilities can depend on how hard it is asked to think.
        key = hash((model, str(chat.body.get("reasoning_effort"))))
        dialect = self._dialects.keep(key, Dialect("max_tokens"))
        return Drafter(
            self._upstream, chat, model, dialect, self._prompts, self._settings.prices, most_requests
        )


def proxied_model(setup: dict[str, JsonValue]) -> str | None:
    """The model that the clients asked for, if a proxy's shadow log is where this setup comes from."""
    collected = setup.get("collected")
    model = collected.get("proxy") if isinstance(collected, dict) else None
    return model if isinstance(model, str) else None
