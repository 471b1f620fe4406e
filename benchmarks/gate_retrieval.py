"""Whether a gate lets a calibrated router beat always retrieving on nq_open.

It calibrates on the stored outcomes of `calibration_live`, with their questions put back, and then measures
what a draft and a retrieval cost with the default model.
"""

from benchmarks.store import load, outcome_row, save
from benchmarks.support import collected, parse_arguments, publish
from tooltriage import Limits, Retriever, Router, load_model
from tooltriage.calibration import calibrate, report
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.readers.questions import read_questions

OBJECTIVES = ({"max_loss": 0.03}, {"price_per_token": 0.0003}, {"budget": 0.9}, {"budget": 0.9, "gate": None})


def with_questions(folder, split):
    texts = {each.id: each.question.text for each in read_questions(folder / f"{split}.jsonl")}
    return [row | {"question": texts[row["id"]]} for row in load("calibration_live").where(split=split)]


def figures(system):
    return {name: round(getattr(system, name), 4) for name in ("accuracy", "tool_calls", "tokens")}


def replay_stored(folder):
    dev, test, cases = with_questions(folder, "dev"), with_questions(folder, "test"), []
    for objective in OBJECTIVES:
        policy = calibrate(dev, **objective)
        systems = report(test, policy).systems
        cases.append({"objective": objective, "gated": bool(policy.gate), **figures(systems["policy"])})
    publish(
        "gate_retrieval",
        {"cases": cases, **{name: figures(systems[name]) for name in ("retrieve", "oracle")}},
    )


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=20)
    folder, model = arguments.data / "nq_open", load_model()
    replay_stored(folder)
    retriever = Retriever.from_path(folder / "corpus.jsonl", embedder=None, public=True)
    router = Router(model, retriever=retriever, programs=False, limits=Limits(seconds=7200))
    questions = read_questions(folder / f"{arguments.split}.jsonl")[: arguments.rows]
    with collected(router, questions, ("reason", "retrieve")) as path:
        rows = [*map(outcome_row, read_outcomes(path))]
    save("gate_retrieval", rows, model=model.name, split=arguments.split)


if __name__ == "__main__":
    main()
