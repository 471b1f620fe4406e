"""UQLM's half of `benchmarks.confidence_peer`: a job on stdin, and its scores as the last line of stdout."""

import asyncio
import json
import sys
import time

from langchain_core.messages import convert_to_messages
from langchain_openai import ChatOpenAI
from uqlm import BlackBoxUQ, WhiteBoxUQ

NLI_MODEL = "facebook/bart-large-mnli"
# Its own defaults, which version 0.6.7 fails on unless they are named.
DEFAULT_SCORERS = ["semantic_negentropy", "noncontradiction", "exact_match", "cosine_sim"]


def main():
    job = json.load(sys.stdin)
    llm = ChatOpenAI(
        model="local",
        base_url=f"http://127.0.0.1:{job['port']}/v1",
        api_key="none",
        temperature=0,
        max_tokens=job["max_tokens"],
        timeout=3600,
    )
    # Without `use_best`, it scores the greedy answer, as we do.
    scorer = (
        BlackBoxUQ(llm, DEFAULT_SCORERS, nli_model_name=NLI_MODEL, use_best=False)
        if job["family"] == "BlackBoxUQ"
        else WhiteBoxUQ(llm)
    )
    chats = list(map(convert_to_messages, job["chats"]))
    started = time.perf_counter()
    data = asyncio.run(scorer.generate_and_score(chats, show_progress_bars=False)).data
    seconds = time.perf_counter() - started
    scores = {name: list(map(float, data[name])) for name in scorer.scorers}
    print(json.dumps({"seconds": seconds, "answers": data["responses"], "scores": scores}))


if __name__ == "__main__":
    main()
