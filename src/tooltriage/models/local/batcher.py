"""The worker thread that decodes all waiting requests together."""

import atexit
import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch

from tooltriage.core.errors import ModelError, OutageError, one_line
from tooltriage.models.local.loading import Runner
from tooltriage.models.local.sampling import Sample

_MAX_ROWS = 32
_MAX_ACTIVE_TOKENS = 8192
_MAX_PREFILL_TOKENS = 1024


@dataclass(eq=False)
class _Job:
    samples: list[Sample]
    prompt_tokens: int
    most_tokens: int
    done: Future[None] = field(default_factory=Future)

    @property
    def unfinished(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.completion is None]


class Batcher:
    """Requests join between steps, and a row leaves as soon as it is finished or cancelled."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._lock = threading.Lock()
        self._waiting: deque[_Job] = deque()
        self._worker: threading.Thread | None = None
        self._exiting = False

    def submit(self, samples: list[Sample], max_tokens: int) -> Future[None]:
        """Resolves once every sample has its completion. The samples share one prompt."""
        prompt_tokens = len(samples[0].ids)
        job = _Job(samples, prompt_tokens, prompt_tokens + max_tokens * len(samples))
        with self._lock:
            self._waiting.append(job)
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="tooltriage-model", daemon=True)
                atexit.register(self._stop)
                self._worker.start()
        return job.done

    def _stop(self) -> None:
        # torch aborts the process if the interpreter exits in the middle of a step.
        self._exiting = True
        if worker := self._worker:
            worker.join()

    def _work(self) -> None:
        active: list[_Job] = []
        while not self._exiting:
            with self._lock:
                active = self._admit([job for job in active if not job.done.done()])
                if not active:
                    self._worker = None
                    atexit.unregister(self._stop)
                    return
            failure = None
            try:
                self._step([sample for job in active for sample in job.unfinished])
            except Exception as error:
                kind = OutageError if isinstance(error, torch.OutOfMemoryError | MemoryError) else ModelError
                failure = kind(f"The local model failed: {one_line(error)}")
                failure.__cause__ = error
            for job in active:
                if (failure or not job.unfinished) and job.done.set_running_or_notify_cancel():
                    if failure:
                        job.done.set_exception(failure)
                    else:
                        job.done.set_result(None)

    def _admit(self, active: list[_Job]) -> list[_Job]:
        prefill = 0
        while self._waiting and prefill < _MAX_PREFILL_TOKENS:
            joined = [*active, self._waiting[0]]
            if active and (
                sum(len(job.unfinished) for job in joined) > _MAX_ROWS
                or sum(job.most_tokens for job in joined) > _MAX_ACTIVE_TOKENS
            ):
                break
            job = self._waiting.popleft()
            if not job.done.cancelled():
                active = joined
                prefill += job.prompt_tokens
        return active

    @torch.inference_mode()
    def _step(self, samples: list[Sample]) -> None:
        logits = self.runner.next_logits([sample.ids for sample in samples])
        for sample, logprobs in zip(samples, logits.float().log_softmax(-1).cpu(), strict=True):
            sample.advance(logprobs)
