"""Noticing that a server answers with another model than the one that a policy was certified for."""

import warnings
from collections.abc import Iterable

from tooltriage.core.snapshots import ANSWERED_BY, same_model
from tooltriage.decide.policy import Policy


class SnapshotWatch:
    def __init__(self, policy: Policy) -> None:
        self.changed = False
        self._fitted = policy.setup.get(ANSWERED_BY)

    def holds(self, answered_by: Iterable[str]) -> bool:
        """Once it has seen another model, it warns and never holds again."""
        other = next((name for name in answered_by if not same_model(name, self._fitted)), None)
        if self._fitted and other and not self.changed:
            self.changed = True
            warnings.warn(
                f"The server now answers with {other}, and the policy was fitted for {self._fitted}, "
                "so it is no longer certified. Calibrate again.",
                stacklevel=2,
            )
        return not self.changed
