"""Routing, confidence and programs."""

import numpy as np

from benchmarks.store import load
from benchmarks.support import bootstrap
from benchmarks.tables.markdown import bold, gain, interval, mean_interval, table
from tooltriage.calibration.metrics import auroc


def routing():
    outcomes = load("routing")

    def line(system, label):
        rows, ours = outcomes.where(system=system), system == "default"
        return [
            bold(label, ours),
            mean_interval(rows.column("score"), strong=ours),
            f"{rows.mean('exact_match'):.2f}",
            bold(f"{rows.mean('retrievals'):.2f}", ours),
            f"{rows.mean('tokens'):,.0f}",
        ]

    systems = {"default": "Router", "always_retrieve": "Always retrieve", "closed_book": "Closed book"}
    header = ["System", "Accuracy", "Exact match", "Retrievals", "Tokens"]
    return table(header, [line(*each) for each in systems.items()])


def ranking(rows):
    """AUROC. The router sends a question without a confidence for help, so it ranks lowest here too."""

    def statistic(confidences, scores):
        found = auroc(confidences, scores)
        return np.nan if found is None else found

    confidences = [-1 if each is None else each for each in rows.column("confidence")]
    return bootstrap(statistic, confidences, rows.column("score"))


def signals():
    outcomes = load("signals")

    def line(model, signal):
        rows, default = outcomes.where(model=model, system=signal), signal == "probability"
        return [
            f"{model.rpartition('/')[2]}, {len(rows)} questions" if default else "",
            f"**`{signal}`** (the default)" if default else f"`{signal}`",
            interval(ranking(rows), strong=default),
            f"{rows.mean('model_calls'):.1f}",
            f"{rows.mean('prompt_tokens'):,.0f}",
            f"{rows.mean('completion_tokens'):,.0f}",
        ]

    header = ["Model", "Signal", "AUROC", "Model calls", "Prompt tokens", "Completion tokens"]
    systems = dict.fromkeys((row["model"], row["system"]) for row in outcomes)
    return table(header, [line(*each) for each in systems])


def confidence_peer():
    outcomes = load("confidence_peer")
    ours = outcomes.where(group="tooltriage")

    def line(family, scorer):
        rows = outcomes.where(group=family, system=scorer)
        return [
            bold(family, rows == ours),
            f"`{scorer}`",
            interval(ranking(rows), strong=rows == ours),
            f"{rows.mean('seconds'):.2f}",
            f"{rows.mean('seconds') / ours.mean('seconds'):.1f}",
        ]

    systems = dict.fromkeys((row["group"], row["system"]) for row in outcomes)
    header = ["Library or class", "Scorer", "AUROC", "Seconds a question", "Times ours"]
    return table(header, [line(*each) for each in systems])


def programs():
    outcomes = load("programs")

    def line(name, label):
        reason, program = (outcomes.where(set=name, system=route) for route in ("reason", "program"))
        return [
            label,
            len(reason),
            f"{reason.mean('score'):.2f}",
            f"{program.mean('score'):.2f}",
            gain(program.minus(reason)),
            program.total("failed"),
            f"{reason.mean('tokens'):,.0f} / {program.mean('tokens'):,.0f}",
        ]

    sets = {
        "gsm_hard": "gsm_hard",
        "tabmwp": "tabmwp",
        "multistep_arithmetic_two": "bbh multistep arithmetic",
    }
    header = ["Set", "Questions", "`reason`", "`program`", "Difference, in points", "Failed programs"]
    return table([*header, "Tokens, `reason` / `program`"], [line(*each) for each in sets.items()])


def multitable():
    outcomes = load("multitable")

    def line(system, label):
        rows = outcomes.where(system=system)
        score = mean_interval(rows.column("score"))
        return [label, len(rows), score, rows.total("failed"), f"{rows.mean('tokens'):,.0f}"]

    systems = {"schemas": "Types, values and keys", "names": "Column names only"}
    header = ["The program is shown", "Questions", "Right", "Failed programs", "Tokens"]
    return table(header, [line(*each) for each in systems.items()])


def mmlu_stem():
    outcomes = load("mmlu_stem")

    def line(field, system):
        rows, without = (outcomes.where(set=field, system=each) for each in (system, "no_tools"))
        return [
            f"{field.capitalize()}, {len(rows)} questions" if system == "no_tools" else "",
            system.replace("_", " ").capitalize(),
            mean_interval(rows.column("score")),
            "" if system == "no_tools" else gain(rows.minus(without)),
            f"{rows.mean('tool_calls'):.2f}",
            f"{rows.mean('tokens'):,.0f}",
        ]

    header = ["Field", "System", "Accuracy", "Gain over no tools, in points", "Tool calls", "Tokens"]
    systems = ("no_tools", "always_tools", "routed")
    return table(header, [line(field, system) for field in ("math", "science") for system in systems])
