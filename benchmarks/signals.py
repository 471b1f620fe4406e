"""How well each confidence signal tells right drafts from wrong ones on triviaqa, and what it costs."""

import asyncio
from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks.support import bootstrap, parse_arguments, publish
from tooltriage import Router, load_model
from tooltriage.core.concurrency import map_limited
from tooltriage.core.grading import grade
from tooltriage.readers.questions import read_questions


def measure(router, examples):
    decisions = asyncio.run(map_limited(lambda example: router.adecide(example.question.text), examples, 12))
    right = [
        grade(decision.draft, example.answers) for decision, example in zip(decisions, examples, strict=True)
    ]
    # The router sends a question without a score for help, so it ranks lowest here too.
    confidences = [-1 if decision.confidence is None else decision.confidence for decision in decisions]
    return {
        "auroc": bootstrap(roc_auc_score, right, confidences),
        "draft_accuracy": fmean(right),
        "missing": confidences.count(-1),
        "model_calls": round(fmean(decision.usage.model_calls for decision in decisions), 2),
        "prompt_tokens": round(fmean(decision.usage.prompt_tokens for decision in decisions), 1),
        "completion_tokens": round(fmean(decision.usage.completion_tokens for decision in decisions), 1),
    }


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=200)
    examples = read_questions(arguments.data / "triviaqa" / f"{arguments.split}.jsonl")[: arguments.rows]
    model = load_model()
    signals = {
        name: measure(Router(model, confidence=name), examples)
        for name in ("probability", "agreement", "p_true", "verbalised")
    }
    publish(
        "signals", {"model": model.name, "split": arguments.split, "n": len(examples), "signals": signals}
    )


if __name__ == "__main__":
    main()
