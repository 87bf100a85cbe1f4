"""`fit`: from a job and its data to a checkpoint."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import torch
from filelock import FileLock, Timeout

from kasdg.config import (
    METHODS_FOR_ANY_STYLE,
    METHODS_THAT_BACK_TRANSLATE,
    BackwardConfig,
    BartConfig,
    ModelConfig,
    TrainConfig,
    system_of,
)
from kasdg.corpus.starter import starter_exchanges
from kasdg.errors import KasdgError
from kasdg.model.backward import BackwardModel
from kasdg.model.bart import BartModel
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint, restore
from kasdg.model.hardware import Hardware, best_hardware
from kasdg.model.pretrained_bart import trained_tensors
from kasdg.progress import notify
from kasdg.storage import shipped
from kasdg.styles.embedder import Embedder
from kasdg.training.backward_objective import BackwardObjective
from kasdg.training.bart_objective import BartObjective
from kasdg.training.data import TrainingData
from kasdg.training.job import FitJob
from kasdg.training.loop import Objective, Trainer
from kasdg.training.objective import KasdgObjective
from kasdg.training.preference import PreferenceObjective
from kasdg.training.ratings import chatting_from
from kasdg.training.team import Team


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
    stop, team = stop or Event(), Team(best_hardware())
    try:
        job.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(job.folder / ".lock", blocking=False) if team.leads else nullcontext():
            torch.manual_seed(job.settings.seed)
            trainer = Trainer(build_objective(job, data, best_hardware()), job.settings, job.folder, team)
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


def build_objective(job: FitJob, data: TrainingData, hardware: Hardware) -> Objective:
    settings = job.settings
    if job.method == "backward":
        return BackwardObjective(BackwardModel(BackwardConfig(), hardware), data.exchanges, settings)
    if isinstance(job.model, BartConfig):
        return _bart_objective(job, job.model, data, hardware)
    if job.method == "preference":
        return _preference_objective(job, data, hardware)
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


def _preference_objective(job: FitJob, data: TrainingData, hardware: Hardware) -> PreferenceObjective:
    checkpoint = Checkpoint.load(job.starting_point, "chat")
    assert isinstance(checkpoint.config, ModelConfig)
    backbone = Backbone(checkpoint.config, hardware)
    backbone.adapt(checkpoint.part("backbone."))
    model = ChatModel.from_checkpoint(checkpoint, hardware, backbone)
    return PreferenceObjective(model, chatting_from(job.starting_point, hardware, data.unpaired), data, job.settings)


def _bart_objective(job: FitJob, shape: BartConfig, data: TrainingData, hardware: Hardware) -> BartObjective:
    """A checkpoint of the same method is trained further. From the dialogue model, only its adapter is taken."""
    if shape.method == "s2s":
        data = replace(data, unpaired={})
    elif not data.unpaired:
        raise KasdgError(f"The method {shape.method} needs style text: give --corpus.")
    shape = replace(shape, styles=[] if shape.method in METHODS_FOR_ANY_STYLE else list(data.unpaired))
    start = None if job.settings.from_scratch else Checkpoint.load(job.starting_point, "bart")
    held = system_of(start.config) if start else None
    if start and held == system_of(shape):
        model = BartModel.from_checkpoint(start, hardware)
        if unknown := set(shape.styles).difference(model.config.styles):
            raise KasdgError(f"{job.starting_point} has no embedding for {min(unknown)}: leave out --checkpoint.")
    elif start and held == "s2s":
        assert isinstance(start.config, BartConfig)
        model = BartModel(
            replace(
                shape,
                backbone=start.config.backbone,
                retriever=start.config.retriever,
                lora_rank=start.config.lora_rank,
            ),
            hardware,
        )
        restore(trained_tensors(model.bart), start.part("bart."))
    elif start:
        raise KasdgError(
            f"{job.starting_point} holds a {held} model, and {shape.method} starts from s2s or from itself."
        )
    else:
        model = BartModel(shape, hardware)
    objective = BartObjective(model, data, job.settings, _inverse_model(model.config, job.settings, hardware))
    if shape.method == "kasdg" and held != "kasdg-bart":
        objective.calibrate()
    return objective


def _inverse_model(shape: BartConfig, settings: TrainConfig, hardware: Hardware) -> BackwardModel | None:
    """The shipped one has learned from real dialogues alone. Full fine-tuning starts its own, as the papers do."""
    if shape.method not in METHODS_THAT_BACK_TRANSLATE or settings.back_translation == "none":
        return None
    if not shape.lora_rank:
        return BackwardModel(BackwardConfig(shape.backbone, lora_rank=0), hardware)
    return BackwardModel.from_checkpoint(Checkpoint.load(shipped("inverse"), "backward"), hardware)
