"""The proxy: a real agent, money, and load."""

from collections import Counter

from benchmarks import store
from benchmarks.tables.markdown import gain, mean_interval, table


def agent():
    before, after = (store.load("agent_proxy").where(system=each) for each in ("before", "after"))

    def line(label, rows):
        return [
            label,
            mean_interval(rows.column("score")),
            gain(rows.minus(before)) if rows is after else "",
            f"{rows.mean('tool_calls'):.2f}",
            f"{rows.mean('tokens'):,.0f}",
        ]

    header = ["Agent", "Accuracy", "Change, in points", "Tool calls", "Tokens"]
    return table(header, [line("Direct", before), line("Through the proxy", after)])


def messages():
    rows = store.load("agent_messages")

    def line(need, label):
        before, after = (rows.where(system=each, category=need) for each in ("before", "after"))
        withheld = sum(
            (Counter(was["own"]) - Counter(now["own"])).total()
            for was, now in zip(before, after, strict=True)
        )
        own, searches = sum(sum(row["own"].values()) for row in before), before.total("searches")
        return [label, len(before), own, withheld, searches, searches - after.total("searches")]

    labels = {"none": "No tool", "fresh": "Fresh data", "private": "Private data", "action": "An action"}
    header = ["The message needs", "Messages", "Own calls", "Withheld", "Searches", "Saved"]
    return table(header, [line(*each) for each in labels.items()])


def replay():
    found = store.results("proxy_replay")["sets"]
    lines = [
        [name, f"{run['steps']:,}", run["changed"], run["added_requests"]]
        + [f"{run[each]:.1f}" for each in ("median_added_ms", "p99_added_ms")]
        for name, run in found.items()
    ]
    return table(["Runs", "Steps", "Changed", "Added requests", "Added ms: median", "99th percentile"], lines)


def cost():
    found = store.results("proxy_cost")

    def line(name, scenario):
        direct, proxy = scenario["direct"], scenario["proxy"]
        return [
            name.capitalize(),
            f"{scenario['easy']:.0%}",
            f"${scenario['tool_price']:.2f}",
            f"${direct['dollars']:.2f}",
            f"${proxy['dollars']:.2f} ({proxy['change']:+.0%})",
            f"{proxy['stepped_aside'] / (found['chats'] * found['turns']):.0%}",
            f"{scenario['always_decide']['change']:+.0%}",
        ]

    header = ["Case", "Easy turns", "A tool call", "Direct", "Through the proxy", "Stepped aside"]
    return table([*header, "With `--always-decide`"], [line(*each) for each in found["scenarios"].items()])


def load():
    found = store.results("proxy_load")
    mixed, after = found["mixed_at_200_clients"], found["after_faults"]
    memory = mixed["rss_mb_every_5_s"]
    lines = [
        [
            f"Pass-through, 50 clients {name.replace('_', ' ').replace('spread', 'apart')}",
            f"Median {run['proxied']['median_ms']:.0f} ms against {run['direct']['median_ms']:.0f} "
            f"(**{run['added_to_median']:+.1%}**); "
            f"99th percentile {run['proxied']['p99_ms']:.0f} against {run['direct']['p99_ms']:.0f}",
        ]
        for name, run in found["pass_through_at_50_clients"].items()
    ]
    lines += [
        [
            "200 clients, with and without tools",
            f"{mixed['failed']} failed and {mixed['crossed']} crossed of {mixed['requests']:,} replies; "
            f"median {mixed['median_ms']:.0f} ms; memory from {memory[0]:.0f} to {memory[-1]:.0f} MB",
        ],
        [
            "After 50 each of hangs, dropped replies, rubbish and clients that leave",
            f"{after['failed']} failed and {after['right']} right; {after['rss_mb']:.0f} MB",
        ],
    ]
    return table(["Traffic", "Result"], lines)
