"""The routers that `benchmarks.mixed` compares."""

from benchmarks.support import collected
from benchmarks.traffic import LOOK_UPS, made_toolbox, pooled_retriever, stream
from tooltriage import Limits, Policy, Router
from tooltriage.calibration import calibrate
from tooltriage.core.concurrency import gather, run_sync
from tooltriage.evaluation.live import evaluate
from tooltriage.readers.outcomes import read_outcomes
from tooltriage.readers.questions import read_questions

CALIBRATION_ROWS = 40
PRICE_PER_TOKEN = 0.0001
RERANKER = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
SELF_DC = Policy.from_alpha_beta(0.425, 0.075)
LIMITS = Limits(seconds=3600)
"""Questions wait for each other in a batch, which must not count as running out of time."""


class Systems:
    timed = (
        "router",
        "no_toolbox",
        "always_help",
        "never_help",
        "always_retrieve",
        "always_program",
        "self_dc",
    )
    names = (*timed, "relevant_only")

    def __init__(self, model, data, scratch):
        self.model = model
        # All get the same passages. The others read them however low they score.
        self.retriever = pooled_retriever(data, scratch, reranker=RERANKER, min_relevance=0)
        choosy = pooled_retriever(data, scratch, reranker=RERANKER)
        self.toolbox, self.making = made_toolbox(data, scratch, model)
        dev, self.dev_set_of = stream(data, "dev", CALIBRATION_ROWS)
        ours, self.dev_outcomes = self._calibrated(dev, retriever=choosy, toolbox=self.toolbox)
        # Each has only the help that it takes, or a question that needs fresh data would retrieve regardless.
        retrieving = {"policy": Policy(always="retrieve"), "programs": False}
        self._settings = {
            "router": ours,
            "no_toolbox": self._calibrated(dev, retriever=choosy)[0],
            "never_help": {"policy": Policy(always="reason"), "programs": False},
            "always_retrieve": {"retriever": self.retriever, **retrieving},
            "relevant_only": {"retriever": choosy, **retrieving},
            "always_program": {"policy": Policy(always="program")},
            "self_dc": {"policy": SELF_DC, "retriever": self.retriever},
        }

    def _calibrated(self, dev, **helps):
        with collected(Router(self.model, limits=LIMITS, **helps), dev, ["help"]) as path:
            return {"policy": calibrate(path, price_per_token=PRICE_PER_TOKEN), **helps}, read_outcomes(path)

    def run(self, system, records, set_of):
        """The graded questions. Only `always_help` is told their sets."""
        shares = {}
        for record in records:
            suited = "always_retrieve" if set_of[record["id"]] in LOOK_UPS else "always_program"
            shares.setdefault(suited if system == "always_help" else system, []).append(record)
        runs = (
            evaluate(
                Router(self.model, limits=LIMITS, **self._settings[name]),
                read_questions(share),
                metric="plain",
                concurrency=24,
            )
            for name, share in shares.items()
        )
        return [graded for evaluation in run_sync(gather(runs)) for graded in evaluation.questions]
