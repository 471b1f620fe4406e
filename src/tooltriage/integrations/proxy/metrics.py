"""What /metrics shows. Labels are our own words or the operator's, never a client's."""

import logging
from functools import lru_cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

log = logging.getLogger("tooltriage")

NOT_GATED = {
    "other_path": "only /chat/completions, /responses and /messages are gated",
    "no_tools": "it offers no tools",
    "too_large": "it has over 4 MB or 5,000 messages",
    "malformed": "it is not a request of this API",
    "bound": "a field leaves the model no free choice, or keeps the conversation on the server",
    "unseen_history": "its previous_response_id is a reply that this proxy did not see",
    "unreadable": "it holds more than text, is very long, or follows a message that has no answer",
    "hosted_action": "a draft could run one of the provider's tools; declare harmless ones with --read-only",
    "format": "only the upstream's own draft can obey its output format",
    "nothing_public": "none of its tools may be skipped; declare them with --public or --read-only",
    "hosted_search": "beside tools of your own, a hosted search is skipped only under a certified policy",
    "other_model": "no policy was fitted for this model",
    "drifted": "skipping has stopped, because audits show that the policy has drifted",
    "busy": "too many turns are being decided",
    "too_costly": "deciding would cost more than it can save",
    "too_slow": "deciding took longer than --decide-timeout allows",
    "failed": "deciding failed",
    "breaker_open": "deciding is paused after repeated failures",
}
_EXPECTED = ("other_path", "no_tools")
_SECONDS = (0.01, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 15)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self._warn_once = lru_cache(maxsize=256)(log.warning)
        counter, gauge = self._counter, self.gauge
        self.requests = counter("requests", "Requests of clients.")
        self.errors = counter("errors", "Errors that the proxy met.", "code")
        self.turns = counter("turns", "Turns by where they went, and why.", "api", "route", "cause")
        self._not_gated = counter("not_gated", "Requests forwarded without a decision.", "api", "cause")
        self.calls_saved = counter("calls_saved", "Tool calls that did not run.", "evidence")
        self.money_saved = gauge("money_saved", "An estimate net of deciding, for models with a known price.")
        self.tokens_saved = gauge("tokens_saved", "The same for the other models.")
        self.added_seconds = Histogram(
            "tooltriage_added_seconds",
            "How long a turn waited for its decision.",
            ["route"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.deciding_tokens = counter("deciding_tokens", "Spent on deciding.", "kind")
        self.audit_tokens = counter("audit_tokens", "Spent on replaying skipped turns.")
        self.judging_tokens = counter("judging_tokens", "Spent on judging audits.")
        self.audits = counter("audits", "Skipped turns that were checked.", "result")
        self.shadow_turns = counter("shadow_turns", "Turns that shadow mode logged or left out.", "result")
        self.background_lost = counter("background_lost", "Turns that were not logged or audited.", "cause")
        self.in_flight = gauge("requests_in_flight", "Requests under way.")
        self.certified = gauge("certified", "Whether the model's policy holds its guarantee.", "model")
        self.drifted = gauge("drifted", "Whether audits have stopped the model's policy.", "model")

    def not_gated(self, api: str, cause: str, detail: str = "") -> None:
        """The first of each kind is also told on stderr."""
        self._not_gated.labels(api, cause).inc()
        if cause not in _EXPECTED:
            self.warn(
                f"A {api} request was not gated ({cause}): {NOT_GATED[cause]}{detail and f': {detail}'}."
            )

    def warn(self, text: str) -> None:
        self._warn_once("%s", text)

    def gauge(self, name: str, help: str, *labels: str) -> Gauge:
        return Gauge(f"tooltriage_{name}", help, labels, registry=self.registry)

    def _counter(self, name: str, help: str, *labels: str) -> Counter:
        return Counter(f"tooltriage_{name}", help, labels, registry=self.registry)
