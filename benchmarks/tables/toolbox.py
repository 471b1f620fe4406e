"""Made tools."""

from benchmarks.store import Rows, load
from benchmarks.tables.markdown import gain, table

MEASURED = ("tatqa", "medcalc", "tabmwp", "bbh")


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


def comparison(outcomes=None):
    outcomes = outcomes or Rows(row for name in MEASURED for row in load(f"toolbox_{name}"))

    def line(name):
        direct, program, voting, tools, (making,) = (
            outcomes.where(set=name, system=each)
            for each in ("direct", "program", "voting", "toolbox", "making")
        )
        reused = tools.where(route="toolbox")
        with_making = tools.mean("tokens") + making["tokens"] / making["traffic"]
        voted = f"{voting.mean('tokens'):,.0f}" if voting else "none"
        return [
            f"{name}, {len(tools)} questions",
            making["tools"],
            f"{len(reused)} ({reused.total('score'):g} right)",
            *(f"{each.mean('score'):.2f}" if each else "" for each in (direct, program, voting, tools)),
            gain(tools.minus(direct or program)),
            f"{program.mean('tokens'):,.0f} / {voted} / {with_making:,.0f}",
        ]

    header = ["Set", "Tools", "Reuses", "Model alone", "One program", "Voting", "Toolbox"]
    header += ["Gain over the first, in points", "Tokens: program / voting / toolbox"]
    return table(header, map(line, dict.fromkeys(outcomes.where(system="toolbox").column("set"))))
