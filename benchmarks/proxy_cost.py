"""Money on multi-turn chats with a 10,000-token system prompt, with and without the proxy.

The upstream is scripted, so this measures the proxy's accounting and says nothing of a real model. It bills
four characters as a token, and a prefix that it has seen at the cached price, in blocks of 128 tokens from
1,024 up. Its model is sure of the easy turns. Offered tools, it calls one on every hard turn, and on easy
ones too unless the agent is frugal.
"""

import asyncio
import hashlib
import json
import random
import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict, dataclass

from benchmarks.proxy_upstream import TOOLS, is_need_check, no_need, post, proxy_before, reply, serve
from benchmarks.support import publish

CHATS, TURNS = 40, 10
PROMPT, COMPLETION = 2.5, 10.0
SYSTEM = ("Answer as the house style requires. " * 1200)[:40_000]
ANSWER = ("It is a long story, and this is how it goes. " * 9).strip()
RESULT = "A search result. " * 120
BLOCK = 128 * 4


@dataclass(frozen=True)
class Scenario:
    easy: float
    cached_price: float = 0.25
    tool_price: float = 0.0
    frugal: bool = False
    logprobs: bool = True


SCENARIOS = {
    "mostly easy, paid tool": Scenario(0.7, tool_price=0.01),
    "mostly easy, free tool": Scenario(0.7),
    "mostly easy, no cache discount": Scenario(0.7, cached_price=PROMPT),
    "mostly hard, dear tool": Scenario(0.2, tool_price=0.05),
    "mostly hard, free tool": Scenario(0.2),
    "frugal agent": Scenario(0.7, frugal=True),
    "no logprobs and no n": Scenario(0.7, logprobs=False),
}


class Provider:
    def __init__(self, scenario):
        self.scenario, self.prefixes, self.billed = scenario, set(), Counter()

    async def respond(self, request):
        last = request["messages"][-1]
        easy = "pope" in last["content"]
        wants_tool = last["role"] == "user" and not (easy and self.scenario.frugal)
        if is_need_check(request):
            text, easy = no_need(request), True
        elif wants_tool and request.get("tool_choice") != "none":
            text = None
        elif "as few words" in last["content"]:
            text = "A long story" if easy else f"Guess{request['seed']}"
        else:
            text = ANSWER
        usage = self.bill(
            json.dumps([request.get("tools"), request["messages"]]), len(text) // 4 + 1 if text else 20
        )
        return reply(request if self.scenario.logprobs else {}, text, usage, sure=easy), True

    def bill(self, prompt, written):
        cached, running = 0, hashlib.sha256()
        for end in range(BLOCK, len(prompt) + 1, BLOCK):
            running.update(prompt[end - BLOCK : end].encode())
            cached = end // 4 if running.digest() in self.prefixes and end >= 1024 * 4 else cached
            self.prefixes.add(running.digest())
        tokens = len(prompt) // 4
        self.billed.update(prompt=tokens, cached=cached, written=written, requests=1)
        counts = {"prompt_tokens": tokens, "completion_tokens": written, "total_tokens": tokens + written}
        return counts | {"prompt_tokens_details": {"cached_tokens": cached}}


async def chat(port, scenario):
    connection, draw, seen = await asyncio.open_connection("127.0.0.1", port), random.Random(0), Counter()
    for number in range(CHATS):
        messages = [{"role": "system", "content": SYSTEM}]
        for turn in range(TURNS):
            title = "pope" if draw.random() < scenario.easy else "doge"
            messages.append({"role": "user", "content": f"Who was {title} number {number * TURNS + turn}?"})
            while messages[-1]["role"] != "assistant":
                head, body = await post(connection, {"model": "m", "messages": messages, "tools": TOOLS})
                completion = json.loads(body)
                messages.append(completion["choices"][0]["message"])
                seen["tokens"] += completion["usage"]["total_tokens"]
                seen["answered_by_proxy"] += b"x-tooltriage-route: reason" in head
                seen["stepped_aside"] += bool(re.search(rb"cost more than|without the gate", head))
                if messages[-1].get("tool_calls"):
                    messages.append({"role": "tool", "tool_call_id": "call_1", "content": RESULT})
                    seen["tool_calls"] += 1
    connection[1].close()
    return seen


async def run(scenario, options):
    provider = Provider(scenario)
    async with await serve(provider.respond) as server:
        direct = server.sockets[0].getsockname()[1]
        prices = ["--prompt-price", PROMPT, "--completion-price", COMPLETION]
        prices += ["--cached-price", scenario.cached_price, "--tool-price", scenario.tool_price]
        front = nullcontext((direct, None)) if options is None else proxy_before(direct, *prices, *options)
        with front as (port, _):
            seen = await chat(port, scenario)
    billed = provider.billed
    fresh = billed["prompt"] - billed["cached"]
    tokens = fresh * PROMPT + billed["cached"] * scenario.cached_price + billed["written"] * COMPLETION
    return {
        "dollars": round(tokens / 1e6 + seen["tool_calls"] * scenario.tool_price, 3),
        **{name: seen[name] for name in ("tool_calls", "answered_by_proxy", "stepped_aside")},
        "upstream_requests": billed["requests"],
        "cached_share": round(billed["cached"] / billed["prompt"], 3),
        "tokens_missing_from_usage": billed["prompt"] + billed["written"] - seen["tokens"],
    }


def main():
    figures = {}
    for name, scenario in SCENARIOS.items():
        ways = {"direct": None, "proxy": [], "always_decide": ["--always-decide"]}
        runs = {way: asyncio.run(run(scenario, options)) for way, options in ways.items()}
        for each in runs.values():
            each["change"] = round(each["dollars"] / runs["direct"]["dollars"] - 1, 3)
        figures[name] = asdict(scenario) | runs
    setting = {"chats": CHATS, "turns": TURNS, "prompt_price": PROMPT, "completion_price": COMPLETION}
    publish("proxy_cost", {"upstream": "scripted", **setting, "scenarios": figures})


if __name__ == "__main__":
    main()
