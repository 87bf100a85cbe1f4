"""`fit`: from files to a checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

import torch
from filelock import FileLock, Timeout

from kasdg.config import BackwardConfig, Decoding, ModelConfig, TrainConfig
from kasdg.corpus.starter import starter_exchanges
from kasdg.errors import KasdgError
from kasdg.model.backward import BackwardModel
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import best_hardware
from kasdg.progress import notify
from kasdg.storage import MANIFEST, fitted, shipped
from kasdg.styles.embedder import Embedder
from kasdg.training.backward_objective import BackwardObjective
from kasdg.training.data import EVERY_STYLE, TrainingData, gather
from kasdg.training.loop import RESUME, Objective, Trainer
from kasdg.training.objective import KasdgObjective

METHODS = ("kasdg", "backward")


@dataclass(frozen=True)
class FitJob:
    style: str
    corpus: tuple[Path, ...] = ()
    dialogues: tuple[Path, ...] = ()
    method: str = "kasdg"
    settings: TrainConfig = field(default_factory=TrainConfig)
    out: Path | None = None  # by default, where the chatbot will find it for this style
    resume: bool = False
    start: Path | None = None  # by default, the style's earlier fit, or else the shipped checkpoint
    model: ModelConfig = field(default_factory=ModelConfig)  # when training from scratch
    backward: Path | None = None  # by default, the shipped backward model

    @property
    def folder(self) -> Path:
        return self.out or fitted(self.style if self.method == "kasdg" else f".{self.method}")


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
    job: FitJob, stop: Event | None = None, report: Callable[[dict[str, float]], None] = lambda record: None
) -> FitResult:
    """Train, keeping the best weights in `job.folder`. Setting `stop` saves and returns; `report` gets each step."""
    stop = stop or Event()
    data = gather(job.style, job.corpus, job.dialogues, job.settings)
    if job.resume and not (job.folder / RESUME / MANIFEST).is_file():
        raise KasdgError(f"There is no run to resume in {job.folder}.")
    try:
        job.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(job.folder / ".lock", blocking=False):
            torch.manual_seed(job.settings.seed)
            trainer = Trainer(_objective(job, data), job.settings, job.folder)
            notify("Resuming." if job.resume else "Measuring the validation loss before training.")
            trainer.resume() if job.resume else trainer.start()
            progress = trainer.run(stop, report)
    except Timeout as error:
        raise KasdgError(f"Another fit is writing to {job.folder}.") from error
    except OSError as error:
        raise KasdgError(f"Cannot write to {job.folder}: {error.strerror}.") from error
    return FitResult(job.folder, progress.step, progress.initial_loss, progress.best_loss, stop.is_set())


def starting_point(job: FitJob) -> Path:
    """A folder that already holds a checkpoint is trained further, so that what it held is never lost."""
    return job.folder if (job.folder / MANIFEST).is_file() else job.start or shipped("chat")


def _objective(job: FitJob, data: TrainingData) -> Objective:
    hardware, settings = best_hardware(), job.settings
    if job.method == "backward":
        return BackwardObjective(BackwardModel(BackwardConfig(), hardware), data.exchanges, settings)
    if settings.from_scratch:
        backbone = Backbone(job.model, hardware)
        backbone.adapt()
        model = ChatModel(backbone)
    else:
        model = ChatModel.from_checkpoint(Checkpoint.load(starting_point(job), "chat"), hardware)
    backward = None
    if data.unpaired:
        checkpoint = Checkpoint.load(job.backward or shipped("backward"), "backward")
        backward_settings = replace(settings, batch_tokens=settings.batch_tokens // 3)
        backward = BackwardObjective(
            BackwardModel.from_checkpoint(checkpoint, hardware), starter_exchanges(), backward_settings
        )
    return KasdgObjective(model, Embedder(model.config.retriever, hardware), data, settings, backward)
