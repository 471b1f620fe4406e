"""A LangChain agent with the router's two kinds of help, on the local model."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import json_repair
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_openai import ChatOpenAI

from benchmarks.local_server import serving
from tooltriage.decide.draft import start_of_conclusion
from tooltriage.grading.metrics import grade
from tooltriage.models.protocol import ToolCall
from tooltriage.readers.questions import read_questions
from tooltriage.sandbox import Sandbox

# The most accurate on dev rows. Told always to call a tool, the default model searches for sums too.
SYSTEM = (
    "Use the search tool to look up facts, and the run_python tool to calculate. "
    "End with 'Answer:' and just the answer, in as few words as possible."
)
MAX_TOKENS = 320
"""The same room to work as the router's programs have."""
MOST_TURNS = 4


class Forgiving:
    """Reads a call that lacks its tags, as the router does."""

    def __init__(self, model):
        self._model = model

    async def generate(self, request):
        reply = await self._model.generate(request)
        (said,) = reply.completions
        written = json_repair.loads(said.text)
        if said.calls or not isinstance(written, dict) or not {"name", "arguments"} <= written.keys():
            return reply
        call = ToolCall(written["name"], json.dumps(written["arguments"]))
        return replace(reply, completions=(replace(said, text="", calls=(call,)),))


def run_turn(agent, example):
    messages = agent.invoke({"messages": [("user", example.question.in_full)]})["messages"]
    called = [each.name for each in messages if each.type == "tool"]
    reply = messages[-1].text.strip()
    return {
        "id": example.id,
        "score": float(grade(reply[start_of_conclusion(reply) :], example.answers, example.question.choices)),
        "tool_calls": len(called),
        "retrievals": called.count("search"),
        "tokens": sum(
            used["total_tokens"] for each in messages if (used := getattr(each, "usage_metadata", None))
        ),
    }


def run_agent(model, retriever, records):
    with serving(Forgiving(model)) as port, Sandbox() as sandbox, ThreadPoolExecutor(24) as pool:

        def search(query: str) -> str:
            """Search an encyclopedia."""
            return "\n".join(passage.with_title for passage in retriever.search(query)) or "Nothing found."

        def run_python(code: str) -> str:
            """Run Python code, to calculate. Gives what it prints."""
            result = sandbox.run(code)
            return result.error or result.stdout or str(result.value)

        url = f"http://127.0.0.1:{port}/v1"
        served = ChatOpenAI(model="local", base_url=url, api_key="none", max_tokens=MAX_TOKENS, timeout=3600)
        agent = create_agent(
            served,
            [search, run_python],
            system_prompt=SYSTEM,
            middleware=[ModelCallLimitMiddleware(run_limit=MOST_TURNS)],
        )
        return list(pool.map(lambda example: run_turn(agent, example), read_questions(records)))
