"""Confidence, programs and answering with tools."""

import numpy as np

from benchmarks.store import load
from benchmarks.support import bootstrap
from benchmarks.tables.markdown import gain, interval, mean_interval, table
from tooltriage.calibration.metrics import auroc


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
            model.rpartition("/")[2] if default else "",
            f"`{signal}`",
            interval(ranking(rows), strong=default),
            f"{rows.mean('model_calls'):.1f}",
            f"{rows.mean('prompt_tokens') + rows.mean('completion_tokens'):,.0f}",
        ]

    header = ["Model", "Signal", "AUROC", "Model calls", "Tokens"]
    systems = dict.fromkeys((row["model"], row["system"]) for row in outcomes)
    return table(header, [line(*each) for each in systems])


def confidence_peer():
    outcomes = load("confidence_peer")

    def line(family):
        scorers = dict.fromkeys(outcomes.where(group=family).column("system"))
        runs = (outcomes.where(group=family, system=each) for each in scorers)
        best, rows = max(((ranking(each), each) for each in runs), key=lambda pair: pair[0]["value"])
        return [family, interval(best), f"{rows.mean('seconds'):.2f}"]

    header = ["Library or class", "AUROC of its best scorer", "Seconds a question"]
    return table(header, map(line, dict.fromkeys(outcomes.column("group"))))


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
    systems = ("no_tools", "always_tools", "routed", "routed_to_programs")
    return table(header, [line(field, system) for field in ("math", "science") for system in systems])
