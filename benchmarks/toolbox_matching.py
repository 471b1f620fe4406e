"""Finding the tool for a question among 1,000, beside one start of a fresh interpreter."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.support import publish
from tooltriage import Toolbox
from tooltriage.core.question import Question
from tooltriage.models import ScriptedModel
from tooltriage.toolmaker.making.assembly import renamed
from tooltriage.toolmaker.records import MadeTool, source_hash
from tooltriage.toolmaker.wording.reading import read

TOOLS = 1000


def wording(noun, crates=6, kg=7):
    return f"A van takes {crates} crates of {noun} at {kg} kg. What is the weight of the load?"


def fill(toolbox, nouns):
    """Copies of one tool that differ in a word. They share a skeleton, which is the worst case."""
    examples = [{"question": wording("NOUN", a, b), "answers": [a * b]} for a, b in [(3, 4), (5, 9), (8, 2)]]
    (name,) = toolbox.make(examples, ScriptedModel({"3 crates": "print(3 * 4)"})).made
    folder = toolbox._shelf.folder
    first = folder.tool(name)
    for noun in nouns:
        function = renamed(first.function, noun)
        record = first.record.model_validate_json(first.record.model_dump_json().replace("noun", noun))
        changes = {"name": noun, "source_hash": source_hash(function.source)}
        folder.add(MadeTool(record.model_copy(update=changes), function.source))
    toolbox.remove(name)


def milliseconds(work, inputs):
    times = []
    for each in inputs:
        started = time.perf_counter()
        work(each)
        times.append(time.perf_counter() - started)
    return round(median(times) * 1000, 2)


def main():
    nouns = ["z" + "".join(letters) + "k" for letters in itertools.product("bcdfghjlmn", repeat=3)][:TOOLS]
    with tempfile.TemporaryDirectory() as folder:
        fill(Toolbox(folder), nouns)
        shelf = Toolbox(Path(folder))._shelf
        loading = milliseconds(lambda _: shelf.matcher, [None])

        def match(text):
            reading = read(Question.of(text))
            return list(shelf.matcher.by_wording(reading)) or shelf.matcher.by_topic(reading)

        assert match(wording(nouns[-1]))[0][1].name == nouns[-1]
        hit = milliseconds(match, map(wording, nouns[::20]))
        miss = milliseconds(match, [wording("figs")] * 50)
    start = milliseconds(lambda _: subprocess.run([sys.executable, "-I", "-c", ""], check=True), range(50))
    figures = {
        "tools": TOOLS,
        "loading_ms": loading,
        "hit_ms": hit,
        "miss_ms": miss,
        "fresh_interpreter_ms": start,
    }
    publish("toolbox_matching", figures | {"ratio": round(max(hit, miss) / start, 2)})


if __name__ == "__main__":
    main()
