"""Made tools."""

from benchmarks.store import load
from benchmarks.tables.markdown import gain, table


def reuse(outcomes=None):
    outcomes = outcomes or load("reuse")

    def line(kind, label):
        asked = outcomes.where(set=kind)
        used = asked.where(route="toolbox")
        right = used.total("score")
        return [
            label,
            len(asked),
            right,
            len(used) - right,
            len(asked) - len(used),
            f"{asked.mean('tokens'):,.0f}",
        ]

    header = ["Questions", "Cases", "Reused, right", "Reused, wrong", "Declined", "Tokens"]
    return table(header, [line("rewording", "Honest rewordings"), line("lookalike", "Look-alikes")])


def comparison(outcomes):
    def line(name):
        direct, program, voting, tools, making = (
            outcomes.where(set=name, system=each)
            for each in ("direct", "program", "voting", "toolbox", "making")
        )
        reused = tools.where(route="toolbox")
        with_making = (making.total("tokens") + tools.total("tokens")) / len(tools)
        return [
            name,
            len(tools),
            making.total("tools"),
            f"{len(reused)} ({reused.total('score'):g} right)",
            *(f"{each.mean('score'):.2f}" for each in (direct, program, voting, tools)),
            gain(tools.minus(program)),
            f"{program.mean('tokens'):,.0f} / {voting.mean('tokens'):,.0f} / {with_making:,.0f}",
        ]

    header = ["Set", "Questions", "Tools", "Reuses", "Direct", "One program", "Voting programs", "Toolbox"]
    header += ["Gain over one program, in points", "Tokens: program / voting / toolbox with making"]
    return table(header, map(line, dict.fromkeys(outcomes.column("set"))))
