"""A LangChain agent with own tools and a web search, on the real local model, with and without the proxy.

The proxy has its default settings and no policy, and ignores cost. --rows counts each need, and twice
as many need no tool. The tools do nothing, since what is measured is which of them are called.
"""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_openai import ChatOpenAI

from benchmarks.local_server import serving
from benchmarks.proxy_upstream import proxy_before
from benchmarks.store import save
from benchmarks.support import parse_arguments
from benchmarks.tables import proxy as tables
from tooltriage import load_model

SYSTEM = "You are a personal assistant. Use your tools when they help. Reply in one short sentence."
SHARES = {"none": 2, "fresh": 1, "private": 1, "action": 1}
LONGEST = 300


def web_search(query: str) -> str:
    """Search the web."""
    return "No results."


def read_records(about: str) -> str:
    """Read the user's own bank account, calendar, reminders, orders or meeting notes."""
    return "No entries."


def do_task(task: str) -> str:
    """Do something for the user: pay, book, order, send, play music, or set an alarm or a reminder."""
    return "OK."


def sample(path, rows):
    """For each need, from its sources in turn."""
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    random.Random(0).shuffle(records)
    taken, ranked = Counter(), []
    for record in (each for each in records if len(each["text"]) <= LONGEST):
        taken[record["need"], record["source"]] += 1
        ranked.append((taken[record["need"], record["source"]], record))
    ordered = [record for _, record in sorted(ranked, key=lambda each: each[0])]
    by_need = {need: [each for each in ordered if each["need"] == need] for need in SHARES}
    return [each for need, share in SHARES.items() for each in by_need[need][: share * rows]]


def run(port, records):
    url = f"http://127.0.0.1:{port}/v1"
    model = ChatOpenAI(model="local", base_url=url, api_key="none", max_tokens=80, timeout=7200)
    limit = ModelCallLimitMiddleware(run_limit=2)
    agent = create_agent(model, [web_search, read_records, do_task], system_prompt=SYSTEM, middleware=[limit])

    def turn(record):
        messages = agent.invoke({"messages": [("user", record["text"])]})["messages"]
        called = Counter(call["name"] for each in messages if each.type == "ai" for call in each.tool_calls)
        searches = called.pop("web_search", 0)
        return {"id": record["id"], "category": record["need"], "searches": searches, "own": dict(called)}

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(turn, records))


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=16)
    records = sample(arguments.data / "messages" / f"{arguments.split}.jsonl", arguments.rows)
    model = load_model()
    with serving(model) as upstream:
        before = run(upstream, records)
        waits = ("--decide-timeout", 7200, "--timeout", 7200)
        with proxy_before(upstream, "--always-decide", *waits) as (port, _):
            after = run(port, records)
    rows = [{"system": name, **row} for name, rows in (("before", before), ("after", after)) for row in rows]
    save("agent_messages", rows, model=model.name, split=arguments.split)
    print(tables.messages())


if __name__ == "__main__":
    main()
