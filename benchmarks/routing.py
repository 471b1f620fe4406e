"""`eval` with default settings on nq_open, beside closed book and always retrieving."""

import asyncio

from benchmarks.store import graded_row, save
from benchmarks.support import parse_arguments
from benchmarks.tables import answers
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
    model, retriever = load_model(), Retriever.from_path(folder / "corpus.jsonl", embedder=None, public=True)
    rows = []
    for name, policy in POLICIES.items():
        # With a retriever, a question that needs fresh data would retrieve under any policy.
        router = Router(model, retriever=None if name == "closed_book" else retriever, policy=policy)
        graded = asyncio.run(evaluate(router, examples, metric="plain")).questions
        rows += [graded_row(each, system=name) for each in graded]
    save("routing", rows, model=model.name, split=arguments.split)
    print(answers.routing())


if __name__ == "__main__":
    main()
