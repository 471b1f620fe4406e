"""Made tools."""

from benchmarks.store import Rows, load
from benchmarks.tables.markdown import bold, gain, table

SETS = {
    "word_sorting": "bbh word sorting",
    "multistep_arithmetic_two": "bbh multistep arithmetic",
    "tabmwp": "tabmwp",
}


def accuracy():
    outcomes = load("toolbox")

    def line(name):
        direct, program, tools = systems = [
            outcomes.where(set=name, system=system) for system in ("direct", "program", "toolbox")
        ]
        answered = tools.where(route="toolbox")
        return [
            SETS[name],
            len(tools) if len(direct) == len(tools) else f"{len(tools)} (direct: {len(direct)})",
            *(bold(f"{rows.mean('score'):.2f}", rows is tools) for rows in systems),
            gain(tools.minus(program)),
            f"{len(answered)} ({answered.total('score'):g} right)",
            " / ".join(f"{rows.mean('tokens'):,.0f}" for rows in systems),
        ]

    header = ["Set", "Questions", "Direct", "One program", "Toolbox", "Gain over programs, in points"]
    return table([*header, "Answered by tools", "Tokens: direct / program / toolbox"], map(line, SETS))


def making():
    outcomes = load("toolbox")

    def line(name, label):
        (row,) = outcomes.where(set=name, system="making")
        return [
            label,
            f"{len(row['id'])} rows",
            row["tools"],
            f"{row['tokens']:,}",
            row.get("break_even") or "Never",
        ]

    sets = {**SETS, "other_bbh": "The other bbh families"}
    header = ["Set", "Made from", "Tools", "Tokens to make", "Reuses that pay for it"]
    return table(header, [line(*each) for each in sets.items()])


def tokens_with_making(rows):
    """For each question, with making spread over all of them."""
    tools = rows.where(system="toolbox")
    return (rows.where(system="making").total("tokens") + tools.total("tokens")) / len(tools)


def equal_tokens():
    outcomes = load("toolbox").where(set="tabmwp")
    voting, tools = outcomes.where(system="voting"), outcomes.where(system="toolbox")
    first = Rows(tools[: len(voting)])
    return table(
        ["System", f"Accuracy on the first {len(voting)}", "Tokens"],
        [
            [
                f"{voting[0]['samples']} voting programs",
                f"{voting.mean('score'):.2f}",
                f"{voting.mean('tokens'):,.0f}",
            ],
            [
                f"Toolbox, with making spread over all {len(tools)} questions",
                f"{first.mean('score'):.2f}",
                f"{tokens_with_making(outcomes):,.0f}",
            ],
        ],
    )


def declined():
    outcomes = load("toolbox")
    cases = [
        ("tabmwp", "gsm8k and nq_open", outcomes.where(set="strangers", system="tabmwp")),
        ("bbh", "gsm8k and nq_open", outcomes.where(set="strangers", system="bbh")),
        ("The math example", "gsm8k and nq_open", outcomes.where(set="strangers", system="example_math")),
        ("The math example", "math", outcomes.where(set="math")),
        ("The tables example", "wtq", outcomes.where(set="wtq")),
    ]
    return table(
        ["Toolbox", "Questions", "Answered by tools"],
        [[box, name, f"{len(rows.where(route='toolbox'))} of {len(rows)}"] for box, name, rows in cases],
    )
