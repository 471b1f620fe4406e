"""The sandbox."""

from benchmarks.store import results
from benchmarks.tables.markdown import table


def compatibility():
    found = results("sandbox_compatibility")
    restricted, smolagents = (
        f"{name} {found['versions'][name]}" for name in ("RestrictedPython", "smolagents")
    )
    engines = {
        "tooltriage": "This sandbox",
        "tooltriage in Monty": f"This sandbox, in Monty {found['versions']['pydantic-monty']}",
        "CPython": "Plain CPython",
        "RestrictedPython, its own builtins": f"{restricted}, stock policy, its safe and utility builtins",
        "RestrictedPython, all builtins and imports": f"{restricted}, stock policy, all builtins and imports",
        "smolagents, default": f"{smolagents}, default",
        "smolagents, our import list": f"{smolagents}, with this sandbox's import list",
    }
    passed, total = found["passed"], found["solutions"]
    lines = [[label, f"{passed[name]} ({passed[name] / total:.1%})"] for name, label in engines.items()]
    return table(["Engine", f"Pass, of {total}"], lines)


def speed():
    found = results("sandbox_speed")
    trivial, pandas = found["trivial_call"], found["call_with_pandas"]
    cases = [
        ("Trivial call after a 50 ms pause, against a fresh `python -I`", trivial["after_a_pause"]),
        ("The same, back to back", trivial["back_to_back"]),
        ("Call that imports pandas, after a pause", pandas["after_a_pause"]),
        ("The same, back to back", pandas["back_to_back"]),
        ("CPU loop, against the host's CPython", found["cpu_loop"]),
    ]

    def duration(milliseconds):
        return f"{milliseconds:,.{1 if milliseconds < 10 else 0}f} ms"

    return table(
        ["Case", "Sandbox", "Baseline", "Ratio"],
        [
            [label, duration(case["sandbox_ms"]), duration(case["baseline_ms"]), f"{case['ratio']:.2g}"]
            for label, case in cases
        ],
    )


def leaks():
    found = results("sandbox_leaks")
    moments = [found[name] for name in ("before", "after_2000_calls", "after_10000_calls", "closed")]

    def both(measure):
        parts = ([each[f"host_{measure}"], each[f"server_{measure}"]] for each in moments)
        return [f"{host} + {server}" if server else host for host, server in parts]

    return table(
        ["", "Before", "After 2,000 calls", "After 10,000 calls", "Closed"],
        [
            ["Processes", *(each["processes"] for each in moments)],
            ["Descriptors, host + server", *both("descriptors")],
            ["Resident MB, host + server", *both("mb")],
        ],
    )
