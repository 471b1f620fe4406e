"""Simulated workloads in which each route's chance of a right answer is known."""

import numpy as np


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def informative(rng, n):
    """Entropy falls as the draft gets likelier. Retrieval sometimes breaks a right answer."""
    skill = rng.normal(0.3, 2, n)
    signals = {"entropy": np.exp(-(skill + rng.normal(0, 1, n)) / 3), "noise": rng.random(n)}
    return {"signals": signals, "chances": {"reason": sigmoid(skill), "retrieve": 0.6 + 0.3 * sigmoid(skill)}}


def useless(rng, n, gap=0.15):
    chances = {"reason": np.full(n, 0.7 - gap), "retrieve": np.full(n, 0.7)}
    return {"signals": {"noise": rng.random(n), "more_noise": rng.normal(size=n)}, "chances": chances}


def borderline(rng, n):
    """The hardest case: a useless signal, and never getting help loses just over the three points allowed."""
    return useless(rng, n, gap=0.032)


def conversations(rng, n):
    """Turns of a conversation succeed or fail together, and only the long conversations need help."""
    sizes = rng.choice([1, 8], size=n, p=[0.8, 0.2])
    group = np.repeat(np.arange(n), sizes)
    chances = {"reason": np.where(sizes[group] > 1, 0.65, 0.7), "retrieve": np.full(len(group), 0.7)}
    return {"signals": {"noise": rng.random(n)[group]}, "chances": chances, "group": group}


def mixed(rng, n):
    """The best help depends on the kind of question, and a retrieved answer says how good it is."""
    skill, found, computing = rng.normal(0, 2, n), rng.normal(3, 2, n), rng.random(n) < 0.3
    return {
        "signals": {"confidence": sigmoid(skill + rng.normal(0, 1, n)), "needs_computing": computing * 1.0},
        "chances": {
            "reason": sigmoid(skill),
            "retrieve": np.where(computing, 0.1, sigmoid(found)),
            "program": np.where(computing, 0.85, 0.1),
        },
        "helped": {"retrieve": np.where(computing, 0.2, sigmoid(found + rng.normal(0, 1, n)))},
    }


def judged(n, seed, rejects, accepts):
    """A shadow log from a judge that rejects and accepts these shares wrongly, and each draft's true chance.

    A draft's answer says whether it really agrees, for the simulated people who check.
    """
    rng = np.random.default_rng(seed)
    skill = rng.normal(2, 3, n)
    signal, chances = skill + rng.normal(0, 1, n), sigmoid(skill)
    agrees = rng.random(n) < chances
    verdicts = rng.random(n) < np.where(agrees, 1 - rejects, accepts)
    outcomes = [
        {
            "signals": {"skill": value},
            "metric": "agreement",
            "baseline": "agent",
            "routes": {
                "reason": {
                    "score": float(said),
                    "judged": float(said),
                    "answer": "same" if same else "other",
                },
                "agent": {"score": 1, "answer": "same"},
            },
        }
        for value, same, said in zip(signal.tolist(), agrees.tolist(), verdicts.tolist(), strict=True)
    ]
    return outcomes, chances


def draw(world, n, seed, expected=False):
    """Outcomes for n questions or conversations. With `expected`, each score is the true chance itself."""
    rng = np.random.default_rng(seed)
    drawn = world(rng, n)
    group = drawn.get("group", np.arange(n))
    luck = rng.random(n)[group]  # Shared by routes, as hard questions are hard for all of them.
    outcomes = [{"id": f"{seed}-{i}", "signals": {}, "routes": {}} for i in range(len(group))]
    for name, values in drawn["signals"].items():
        for outcome, value in zip(outcomes, values.tolist(), strict=True):
            outcome["signals"][name] = value
    for route, chances in drawn["chances"].items():
        own_luck = np.where(rng.random(n)[group] < 0.1, rng.random(n)[group], luck)
        cost = {"tool_calls": 0, "tokens": 60} if route == "reason" else {"tool_calls": 1, "tokens": 600}
        scores = chances if expected else (own_luck < chances) * 1.0
        for outcome, score in zip(outcomes, scores.tolist(), strict=True):
            outcome["routes"][route] = {"score": score, **cost}
    for route, values in drawn.get("helped", {}).items():
        for outcome, value in zip(outcomes, values.tolist(), strict=True):
            outcome["routes"][route]["signals"] = {"confidence": value}
    if "group" in drawn:
        for outcome, number in zip(outcomes, group.tolist(), strict=True):
            outcome["group"] = number
    return outcomes
