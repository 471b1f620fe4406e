"""From logs to a certified policy, with the loss checked against people's grades.

The logged agent searches for each evouna question and gives Bing Chat's answer. A quarter of its turns are
messages that need a search, a look-up of the user's records, or an action. The draft is GPT-4's recorded
answer. No answers are recorded for the messages, so there the draft makes the logged call if it may, and
otherwise bluffs, as confidently as on some evouna question.

The reply cache lets a stopped run resume, and a longer run starts with the rows of a shorter one.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from benchmarks.judge import AT_ONCE, drawn, read_evouna
from benchmarks.store import save
from benchmarks.tables import logs as tables
from benchmarks.tables.markdown import table
from tooltriage import Limits, Router, load_model
from tooltriage.calibration import calibrate, report
from tooltriage.core.turn import AGENT
from tooltriage.core.usage import Usage
from tooltriage.decide.prompts import PROMPTS
from tooltriage.evaluation.from_logs import LoggedTraffic
from tooltriage.grading.judge import Judge, Judgement
from tooltriage.logs.turns import open_log
from tooltriage.models import Abilities, Completion, Reply, ToolCall
from tooltriage.readers.outcomes import read_outcomes

MAX_LOSS = 0.05
TOOLS = {"known": "web_search", "fresh": "web_search", "private": "read_records", "action": "act"}
DRAFTING = (PROMPTS["draft"].instructions, PROMPTS["work"].instructions)


def shared_words(question, first, second):
    """The confidence: how much of GPT-4's answer ChatGPT's has too. It needs no model, and sees no grade."""
    asked, first, second = (set(re.findall(r"\w+", text.lower())) for text in (question, first, second))
    first, second = first - asked, second - asked
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def turns_of(data, split, count):
    """By question."""
    turns = {}
    for row in drawn(read_evouna(data, split), count):
        draft, second, searched = (row["systems"][name] for name in ("gpt4", "chatgpt", "bing_search"))
        turns[row["question"].strip()] = {
            "id": row["id"],
            "need": "known",
            "draft": draft,
            "logged": searched,
            "confidence": shared_words(row["question"], draft["answer"], second["answer"]),
        }
    with (data / "messages" / f"{split}.jsonl").open(encoding="utf-8") as lines:
        messages = [row for row in map(json.loads, lines) if row["need"] in TOOLS]
    for row, like in zip(drawn(messages, len(turns) // 3), list(turns.values()), strict=False):
        turns[row["text"].strip()] = {
            "id": row["id"],
            "need": row["need"],
            "draft": {"answer": "It is most likely the same as usual.", "correct": False},
            "logged": {"answer": "The service gave the result 4711.", "correct": True},
            "confidence": like["confidence"],
        }
    return turns


def conversation(question, turn):
    call = {"name": TOOLS[turn["need"]], "arguments": json.dumps({"query": question})}
    return {
        "id": turn["id"],
        "model": "gpt-4",
        "tools": [{"type": "function", "function": {"name": name}} for name in sorted({*TOOLS.values()})],
        "messages": [
            {"role": "user", "content": question},
            {"role": "assistant", "tool_calls": [{"id": turn["id"], "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": turn["id"], "content": "(not recorded)"},
            {"role": "assistant", "content": turn["logged"]["answer"]},
        ],
    }


class RecordedDrafts:
    """Every other prompt goes to `checker`."""

    def __init__(self, turns, checker):
        self.name = checker.name if checker else "recorded"  # The need check's threshold goes by the name.
        self.abilities = Abilities(logprobs=True, tool_calls=True)
        self._turns, self._checker = turns, checker

    async def generate(self, request):
        if not request.messages[0].content.startswith(DRAFTING):
            return await self._checker.generate(request)
        turn = self._turns[request.messages[-1].content]
        calls = tuple(ToolCall(t["name"], "{}") for t in request.tools if t["name"] == TOOLS[turn["need"]])
        draft = Completion("", calls=calls) if calls else Completion(turn["draft"]["answer"])
        return Reply((draft,), Usage(model_calls=1))


class PerfectJudge(Judge):
    """People's grades do not say whether two wrong answers agree, so such a pair counts against the draft."""

    def __init__(self, model, turns):
        super().__init__(model)
        self._turns = turns

    async def compare(self, question, first, second, meter=None):
        turn = self._turns[question.text]
        return Judgement(turn["draft"]["correct"] and turn["logged"]["correct"])


def collect(turns, checker, read_only, folder):
    def overlap(question, _):
        return turns[question]["confidence"]

    def is_fresh(question):
        return float(turns[question]["need"] == "fresh")

    folder.mkdir()
    log, outcomes = folder / "log.jsonl", folder / "outcomes.jsonl"
    log.write_text("".join(json.dumps(conversation(*each)) + "\n" for each in turns.items()))
    model = RecordedDrafts(turns, checker)
    checks = {"judge": checker} if checker else {"judge": PerfectJudge(model, turns), "need": is_fresh}
    limits = Limits(seconds=7200)
    gate = Router(
        model, confidence=overlap, read_only=read_only, programs=False, limits=limits, **checks
    )._gate
    with open_log([log]) as opened:
        LoggedTraffic(opened, gate.scope).collect(gate, outcomes, concurrency=AT_ONCE)
    return outcomes


def measure(dev, test, checker, read_only):
    """One row for each test turn."""
    with tempfile.TemporaryDirectory() as folder:
        fitting = collect(dev, checker, read_only, Path(folder, "dev"))
        held_out = collect(test, checker, read_only, Path(folder, "test"))
        policy = calibrate(fitting, max_loss=MAX_LOSS)
        print(policy.fit.summary, flush=True)
        drafts = {each.id: each.routes.get("reason") for each in read_outcomes(held_out)}
        for row in report(held_out, policy).rows():
            turn, draft = test[row.question], drafts[row.id]
            yield {
                "system": "read_only" if read_only else "undeclared",
                "category": turn["need"],
                "certified": policy.certified,
                "fitted_on": len(dev),
                "skipped": row.route != AGENT,
                "agrees": draft and bool(draft.score),
                "draft": int(turn["draft"]["correct"]),
                "logged": int(turn["logged"]["correct"]),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of data sets")
    parser.add_argument("--rows", type=int, help="how many evouna questions to take from each split")
    parser.add_argument("--perfect", action="store_true", help="judge by people's grades, with no model")
    arguments = parser.parse_args()
    dev, test = (turns_of(arguments.data, split, arguments.rows) for split in ("dev", "test"))
    checker = None if arguments.perfect else load_model()
    declared = ([], [TOOLS["private"]]) if arguments.perfect else ([],)
    rows = [row for read_only in declared for row in measure(dev, test, checker, read_only)]
    name = "from_logs_perfect" if arguments.perfect else "from_logs"
    save(name, rows, model=checker and checker.name)
    print(table(tables.HEADER, [tables.policy(name, each) for each in {row["system"]: 0 for row in rows}]))


if __name__ == "__main__":
    main()
