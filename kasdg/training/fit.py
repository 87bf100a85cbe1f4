"""`fit`: from a job and its data to a checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import torch
from filelock import FileLock, Timeout

from kasdg.config import BackwardConfig
from kasdg.corpus.starter import starter_exchanges
from kasdg.errors import KasdgError
from kasdg.model.backward import BackwardModel
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import best_hardware
from kasdg.progress import notify
from kasdg.storage import shipped
from kasdg.styles.embedder import Embedder
from kasdg.training.backward_objective import BackwardObjective
from kasdg.training.data import TrainingData
from kasdg.training.job import FitJob
from kasdg.training.loop import Objective, Trainer
from kasdg.training.objective import KasdgObjective


@dataclass(frozen=True)
class FitResult:
    folder: Path
    steps: int
    loss_before: float
    loss_after: float
    interrupted: bool

    @property
    def improved(self) -> bool:
        return self.loss_after < self.loss_before


def fit(
    job: FitJob,
    data: TrainingData,
    stop: Event | None = None,
    report: Callable[[dict[str, float]], None] = lambda record: None,
) -> FitResult:
    """Train, keeping the best weights in `job.folder`. Setting `stop` saves and returns; `report` gets each step."""
    stop = stop or Event()
    try:
        job.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(job.folder / ".lock", blocking=False):
            torch.manual_seed(job.settings.seed)
            trainer = Trainer(build_objective(job, data), job.settings, job.folder)
            if job.resume:
                trainer.resume()
            else:
                notify("Measuring the validation loss before training.")
                trainer.start()
            progress = trainer.run(stop, report)
    except Timeout as error:
        raise KasdgError(f"Another fit is writing to {job.folder}.") from error
    except OSError as error:
        raise KasdgError(f"Cannot write to {job.folder}: {error.strerror}.") from error
    return FitResult(job.folder, progress.step, progress.initial_loss, progress.best_loss, stop.is_set())


def build_objective(job: FitJob, data: TrainingData) -> Objective:
    hardware, settings = best_hardware(), job.settings
    if job.method == "backward":
        return BackwardObjective(BackwardModel(BackwardConfig(), hardware), data.exchanges, settings)
    if settings.from_scratch:
        backbone = Backbone(job.model, hardware)
        backbone.adapt()
        model = ChatModel(backbone)
    else:
        model = ChatModel.from_checkpoint(Checkpoint.load(job.starting_point, "chat"), hardware)
    backward = None
    if data.unpaired:
        guesser = BackwardModel.from_checkpoint(Checkpoint.load(shipped("backward"), "backward"), hardware)
        backward = BackwardObjective(
            guesser, starter_exchanges(), replace(settings, batch_tokens=settings.batch_tokens // 3)
        )
    return KasdgObjective(model, Embedder(model.config.retriever, hardware), data, settings, backward)
