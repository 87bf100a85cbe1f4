"""`fit` on a thread of its own, so that the page can watch it, stop it and go on chatting."""

import os
import sys
import threading
from contextlib import suppress

from kasdg.errors import KasdgError
from kasdg.training.fit import FitResult, fit
from kasdg.training.job import FitJob

_NICENESS = 10


class TrainingRun:
    def __init__(self, job: FitJob) -> None:
        self.job = job
        self.records: list[dict[str, float]] = []
        self._data = job.gather()  # a job that cannot run is refused here, at once
        self._outcome: str | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="training")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._outcome is None

    @property
    def status(self) -> str:
        if self._outcome is not None:
            return self._outcome
        if self._stop.is_set():
            return "Stopping once this step is done…"
        if not self.records:
            return f"Getting ready to train {self.job.style}…"
        return f"Training {self.job.style}: step {len(self.records)} of at most {self.job.settings.steps}."

    def stop(self) -> None:
        self._stop.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        if sys.platform == "linux":  # where a thread has its own priority, which torch's workers inherit
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
        outcome = "Training failed. The terminal has the details."
        try:
            outcome = self._summary(fit(self.job, self._data, self._stop, self.records.append))
        except KasdgError as error:
            outcome = str(error)
        finally:
            self._outcome = outcome

    def _summary(self, result: FitResult) -> str:
        ending = f"{'Stopped' if result.interrupted else 'Finished'} at step {result.steps}."
        if not result.improved:
            return f"{ending} No better weights were found, so {self.job.style} answers as before."
        change = f"The validation loss fell from {result.loss_before:.3f} to {result.loss_after:.3f}"
        return f"{ending} {change}, and the weights are saved as the checkpoint for {self.job.style}."
