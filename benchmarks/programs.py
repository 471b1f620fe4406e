"""The `program` route beside `reason`, on word problems, tables and arithmetic."""

from collections import Counter
from statistics import fmean

from benchmarks.support import collected, mean_with_interval, parse_arguments, publish
from tooltriage import Router, load_model
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.readers.text import read_json_lines

ROUTES = ("reason", "program")
# Folder, task, and share of the rows. The arithmetic gap is wide enough to show on half.
SETS = [("gsm_hard", None, 1), ("tabmwp", None, 1), ("bbh", "multistep_arithmetic_two", 0.5)]


def summarise(outcomes):
    summary = {"n": len(outcomes)}
    for name in ROUTES:
        runs = [outcome.routes[name] for outcome in outcomes]
        summary[name] = {
            "accuracy": mean_with_interval([run.score for run in runs]),
            "tokens": round(fmean(run.tokens for run in runs)),
            "tool_calls": round(fmean(run.tool_calls for run in runs), 2),
            "no_answer": sum(run.error is not None for run in runs),
        }
    gaps = [outcome.routes["program"].score - outcome.routes["reason"].score for outcome in outcomes]
    summary["program_minus_reason"] = mean_with_interval(gaps)
    summary["either_right"] = round(
        fmean(max(run.score for run in each.routes.values()) for each in outcomes), 3
    )
    summary["seen_as_computing"] = Counter(outcome.signals["needs_computing"] for outcome in outcomes)[1]
    return summary


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=60)
    model = load_model()
    figures = {"model": model.name, "split": arguments.split}
    for name, task, share in SETS:
        lines = read_json_lines(arguments.data / name / f"{arguments.split}.jsonl")
        records = [record for _, record in lines if task in (None, record["meta"].get("task"))]
        with collected(Router(model), records[: round(share * arguments.rows)], ROUTES) as path:
            figures[task or name] = summarise(sorted(read_outcomes(path), key=lambda outcome: outcome.id))
        publish("programs", figures)


if __name__ == "__main__":
    main()
