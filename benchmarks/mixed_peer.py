"""A LangChain agent with the router's two kinds of help, on the local model."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.agent_proxy import build_agent, run_turn, search_tool
from benchmarks.local_server import serving
from tooltriage.readers.questions import read_questions
from tooltriage.sandbox import Sandbox

# The same room to work as the router's drafts have.
SYSTEM = (
    "Answer a question of fact with just the answer, in as few words as possible. "
    'Solve a problem in a few short steps, and end with a line that starts with "Answer:".'
)
MAX_TOKENS = 256


def run_agent(model, retriever, records):
    with serving(model) as port, Sandbox() as sandbox, ThreadPoolExecutor(24) as pool:

        def run_python(code: str) -> str:
            """Run Python code, to calculate. Gives what it prints."""
            result = sandbox.run(code)
            return result.error or result.stdout or str(result.value)

        agent = build_agent(port, [search_tool(retriever), run_python], SYSTEM, MAX_TOKENS)
        return list(pool.map(lambda example: run_turn(agent, example), read_questions(records)))
