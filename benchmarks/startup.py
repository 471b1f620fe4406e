"""Where the time of one `ask` goes, in a new process: the first run of a model, and a later one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager

QUESTIONS = (
    "What is the capital of Portugal?",
    "Which lighthouse did Ada Fenwick keep?",
    "A crate holds 48 jars. A shop sells 17 crates and 9 more jars. How many jars does it sell?",
)
PASSAGE = "Ada Fenwick kept the Skerry Point lighthouse from 1902 until 1931."


def profile():
    seconds = Counter()

    @contextmanager
    def timing(phase):
        start = time.perf_counter()
        yield
        seconds[phase] += time.perf_counter() - start

    with timing("import_tooltriage"):
        from tooltriage import Router
    with timing("import_torch_and_transformers"):
        from tooltriage.models.local import LocalModel
    from tooltriage.models.loading import DEFAULT_MODEL

    with timing("load_model"):
        model = LocalModel(DEFAULT_MODEL.removeprefix("hf:"))
    runner, generate = model._batcher.runner, model.generate
    next_logits, steps = runner.next_logits, []

    def timed_step(sequences):
        # Each request here has one sample, so its first step reads the prompt.
        with timing("decode" if steps else "prefill"):
            steps.append(None)
            return next_logits(sequences)

    async def timed_generate(request):
        steps.clear()
        with timing("in_model"):
            return await generate(request)

    runner.next_logits, model.generate = timed_step, timed_generate
    with timing("answering"):
        router = Router(model, retriever=lambda query: [PASSAGE])
        routes = [router.ask(question).route for question in QUESTIONS]
    return {
        "routes": routes,
        "seconds": {phase: round(value, 3) for phase, value in seconds.items()},
        "share_outside_the_model": round(1 - seconds["in_model"] / seconds["answering"], 4),
    }


def main():
    from benchmarks.support import publish

    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "benchmarks.startup", "profile"]
        runs = {
            name: json.loads(
                subprocess.check_output(command, env=os.environ | {"TOOLTRIAGE_CACHE_DIR": cache})
            )
            for name in ("first_run", "later_run")
        }
    publish("startup", runs)


if __name__ == "__main__":
    print(json.dumps(profile())) if sys.argv[1:] == ["profile"] else main()
