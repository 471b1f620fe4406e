"""The proxy: a real agent, money, delay and load."""

from collections import Counter

from benchmarks import store
from benchmarks.tables.markdown import table

APIS = {"chat": "Chat Completions", "responses": "Responses", "messages": "Messages"}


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
        [name, f"{run['steps']:,}", run["changed"], run["added_requests"], run["cpu_ms_a_step"]]
        for name, run in found.items()
    ]
    return table(["Runs", "Steps", "Changed", "Added requests", "The proxy's CPU, ms a step"], lines)


def cost():
    def line(name, scenario):
        runs = scenario["apis"]
        changes = [f"{runs[api]['change']:+.1%}" if api in runs else "" for api in APIS]
        return [name.capitalize(), f"{scenario['easy']:.0%}", f"${scenario['tool_price']:.2f}", *changes]

    lines = [line(*each) for each in store.results("proxy_cost")["scenarios"].items()]
    return table(["Case", "Easy turns", "A search", *APIS.values()], lines)


def delay():
    found = store.results("proxy_delay")

    def cell(run):
        share = run["answered_by_proxy"] / found["turns"]
        return f"{run['added_median']:+.2f} s, {run['added_p95']:+.2f} s ({share:.0%})"

    lines = [[name.capitalize(), *(cell(runs[api]) for api in APIS)] for name, runs in found["cases"].items()]
    return table(["Case", *APIS.values()], lines)


def load():
    found = store.results("proxy_load")
    passing, mixed = found["pass_through_at_50_clients"], found["mixed_at_200_clients"]
    memory, after = mixed["rss_mb_each_round"], found["after_faults"]
    waits = [wait for shapes in found["longest_wait_ms_beside_4_mb"].values() for wait in shapes.values()]
    lines = [
        [
            "50 clients without tools",
            f"Median {passing['proxied']['median_ms']:.0f} ms against {passing['direct']['median_ms']:.0f} "
            f"directly; {passing['proxy_cpu_ms_a_request']:.1f} ms of CPU a request",
        ],
        [
            "200 clients, with and without tools",
            f"{mixed['failed']} failed and {mixed['crossed']} crossed of {mixed['requests']:,} replies; "
            f"memory from {memory[0]:.0f} to {memory[-1]:.0f} MB",
        ],
        [
            "After 50 each of dropped replies, rubbish and clients that leave",
            f"{after['failed']} failed and {after['right']} right; {after['rss_mb']:.0f} MB",
        ],
        ["Beside a request of 3.9 MB", f"Another client waits at most {max(waits):,} ms"],
    ]
    busy = "The load average was {load_average}, on {cores} cores.".format(**found["machine"])
    return f"{table(['Traffic', 'Result'], lines)}\n\n{busy}"
