"""A LangChain agent on the real local model goes through shadow, calibrate and live, changing only its URL.

Half of the questions are triviaqa's and half nq_open's, whose corpus the agent's one tool searches.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from benchmarks.local_server import serving
from benchmarks.proxy_upstream import proxy_before
from benchmarks.store import save
from benchmarks.support import parse_arguments
from benchmarks.tables import proxy as tables
from tooltriage import Retriever, load_model
from tooltriage.calibration import calibrate
from tooltriage.grading.metrics import grade
from tooltriage.readers.questions import read_questions

BUDGET = 0.7
PUBLIC = ("--public", "search")
SYSTEM = "Answer each question with just the answer, in as few words as possible."
SHADOW_SECONDS = 900


def search_tool(retriever):
    def search(query: str) -> str:
        """Search an encyclopedia."""
        return "\n".join(passage.with_title for passage in retriever.search(query)) or "Nothing found."

    return search


def build_agent(port, tools, system=SYSTEM, max_tokens=48):
    url = f"http://127.0.0.1:{port}/v1"
    model = ChatOpenAI(model="local", base_url=url, api_key="none", max_tokens=max_tokens, timeout=3600)
    return create_agent(model, tools, system_prompt=system)


def run_turn(agent, example):
    messages = agent.invoke({"messages": [("user", example.question.in_full)]})["messages"]
    called = [each.name for each in messages if each.type == "tool"]
    return {
        "id": example.id,
        "score": float(grade(messages[-1].text, example.answers, example.question.choices)),
        "tool_calls": len(called),
        "retrievals": called.count("search"),
        "tokens": sum(each.usage_metadata["total_tokens"] for each in messages if each.type == "ai"),
    }


def run(port, retriever, examples):
    agent = build_agent(port, [search_tool(retriever)])
    with ThreadPoolExecutor(14) as pool:
        return list(pool.map(lambda each: {"set": each[0], **run_turn(agent, each[1])}, examples))


def wait_for_lines(path, count):
    """Shadow drafts are made after their turns, and this model is slower than a shutdown waits for."""
    deadline = time.monotonic() + SHADOW_SECONDS
    while len(path.read_text().splitlines()) < count and time.monotonic() < deadline:
        time.sleep(1)


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=50)
    dev, test = (
        [
            (name, example)
            for name in ("triviaqa", "nq_open")
            for example in read_questions(arguments.data / name / f"{split}.jsonl")[: arguments.rows // 2]
        ]
        for split in ("dev", arguments.split)
    )
    model, retriever = (
        load_model(),
        Retriever.from_path(arguments.data / "nq_open" / "corpus.jsonl", k=1, embedder=None),
    )
    with serving(model) as upstream, tempfile.TemporaryDirectory() as folder:
        log, policy_file = Path(folder, "shadow.jsonl"), Path(folder, "policy.json")
        with proxy_before(upstream, *PUBLIC, "--shadow", "--shadow-log", log, "--max-deciding", 64) as (
            port,
            _,
        ):
            run(port, retriever, dev)
            wait_for_lines(log, len(dev))
        policy = calibrate(log, budget=BUDGET)
        policy.save(policy_file)
        print(policy.fit.summary)
        before = run(upstream, retriever, test)
        with proxy_before(upstream, *PUBLIC, "--policy", policy_file, "--decide-timeout", 600) as (port, _):
            after = run(port, retriever, test)
    rows = [{"system": name, **row} for name, rows in (("before", before), ("after", after)) for row in rows]
    save("agent_proxy", rows, model=model.name, split=arguments.split, shadowed=policy.fit.fitting_questions)
    print(tables.agent())


if __name__ == "__main__":
    main()
