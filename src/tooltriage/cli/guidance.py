"""The command to run after `calibrate` or `report`."""

import shlex
from pathlib import Path
from typing import Any

from tooltriage.core.turn import AGENT
from tooltriage.decide.policy import Policy


def command(*words: object) -> str:
    return shlex.join(["tooltriage", *map(str, words)])


def using(policy: Policy, path: Path) -> tuple[str, str]:
    """What to do with a policy that holds, in words and as a line to run. It repeats the recorded setup."""
    if AGENT not in (*policy.routes, policy.fit and policy.fit.baseline):
        return "use it, with the options that `collect` had", command("ask", "QUESTION", "--policy", path)
    setup: dict[str, Any] = policy.setup
    collected = setup["collected"] if isinstance(setup.get("collected"), dict) else {}
    if "proxy" not in collected:
        line = f"Router(model, policy=Policy.load({str(path)!r}))"
        return "give it to the router in front of your agent, with the same declarations as before", line
    words = ["serve", "--upstream", collected.get("upstream") or "URL", "--policy", path]
    model, judge = setup.get("model"), setup.get("judge")
    if model and model != f"openai:{collected['proxy']}":
        words += ["--model", model]
        if (server := setup.get("server")) and server != collected.get("upstream"):
            words += ["--base-url", server]
    if isinstance(judge, dict) and judge.get("model", model) != model:
        words += ["--judge", judge["model"]]
    public, declared = collected.get("public") or [], setup.get("read_only")
    for name in public:
        words += ["--public", name]
    for name in declared if isinstance(declared, list) else []:
        words += ["--read-only", name] * (name not in public)
    return "put it in front of your agent", command(*words, *["--side-effect-free"] * (declared is True))
