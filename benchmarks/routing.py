"""`eval` with default settings on nq_open, beside closed book and always retrieving."""

import asyncio

from benchmarks.support import mean_with_interval, parse_arguments, publish
from tooltriage import Policy, Retriever, Router, load_model
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.questions import read_questions

POLICIES = {
    "default": None,
    "closed_book": Policy(always="reason"),
    "always_retrieve": Policy(always="retrieve"),
}


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=100)
    folder = arguments.data / "nq_open"
    examples = read_questions(folder / f"{arguments.split}.jsonl")[: arguments.rows]
    model, retriever = load_model(), Retriever.from_path(folder / "corpus.jsonl")
    systems = {}
    for name, policy in POLICIES.items():
        # With a retriever, a question that needs fresh data would retrieve under any policy.
        router = Router(model, retriever=None if name == "closed_book" else retriever, policy=policy)
        evaluation = asyncio.run(evaluate(router, examples))
        summary, rows = evaluation.to_dict(), evaluation.questions
        systems[name] = {
            "accuracy": mean_with_interval([row.score for row in rows]),
            "exact_match": round(summary["exact_match"], 3),
            "f1": round(summary["f1"], 3),
            "retrievals": sum(row.usage.tool_calls_by_kind.get("retrieve", 0) for row in rows) / len(rows),
            "tokens": round(sum(row.usage.tokens for row in rows) / len(rows)),
            **{key: summary[key] for key in ("routes", "unsure", "errors", "notes")},
        }
    publish(
        "routing", {"model": model.name, "split": arguments.split, "n": len(examples), "systems": systems}
    )


if __name__ == "__main__":
    main()
