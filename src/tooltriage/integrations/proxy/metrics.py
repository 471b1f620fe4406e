"""Counts in Prometheus's text format. Labels are our own words, never a client's."""

from collections import Counter
from collections.abc import Mapping


class Metrics:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()

    def count(self, name: str, amount: int = 1, **labels: str) -> None:
        shown = ",".join(f'{label}="{value}"' for label, value in labels.items())
        self._counts[name, shown and f"{{{shown}}}"] += amount

    def render(self, gauges: Mapping[str, float]) -> str:
        lines, last = [], None
        for (name, labels), value in sorted(self._counts.items()):
            if name != last:
                lines.append(f"# TYPE tooltriage_{name}_total counter")
            lines.append(f"tooltriage_{name}_total{labels} {value}")
            last = name
        for name, level in gauges.items():
            lines += [f"# TYPE tooltriage_{name} gauge", f"tooltriage_{name} {level:g}"]
        return "\n".join(lines) + "\n"
