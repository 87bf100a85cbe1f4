"""What all the page's visitors share: the chatbot, its checkpoints, the t-SNE samples and one training run."""

from collections.abc import Collection
from pathlib import Path
from threading import Lock

from kasdg.chatbot import Chatbot
from kasdg.config import PRESETS, TrainConfig
from kasdg.errors import KasdgError
from kasdg.storage import MANIFEST, fitted, saved_checkpoints, shipped
from kasdg.training.job import FitJob
from kasdg.ui.samples import Samples
from kasdg.ui.training_run import TrainingRun

DEFAULT_STYLE = "holmes"
DEFAULT_CHECKPOINT = "Default"


class Studio:
    def __init__(self, chatbot: Chatbot, training: TrainConfig = PRESETS["default"]) -> None:
        self.chatbot, self.training = chatbot, training
        self.samples = Samples(chatbot)
        self.run: TrainingRun | None = None
        self._starting = Lock()

    def checkpoints(self) -> dict[str, Path | None]:
        """By the names that the page shows. A visitor picks a name, and never gives a path."""
        saved = {f"Trained: {folder.name}": folder for folder in saved_checkpoints()}
        return {DEFAULT_CHECKPOINT: self.chatbot.checkpoint, "Shipped": shipped("chat"), **saved}

    def checkpoint(self, choice: str, styles: Collection[str]) -> Path:
        """The folder that answers in a style, or in a blend of several."""
        known = self.checkpoints()
        if choice not in known:
            raise KasdgError(f"The checkpoint {choice!r} is gone. Pick another.")
        return self.chatbot.using(known[choice]).checkpoint_for(styles)

    def anticipate(self, style: str, choice: str = DEFAULT_CHECKPOINT) -> None:
        """Begin, in the background, the work that the style's first reply and plots would wait for."""
        self.samples.begin(style, self.checkpoint(choice, [style]))

    def train(self, style: str) -> None:
        with self._starting:
            if self.run and self.run.running:
                raise KasdgError(f"{self.run.job.style} is being trained. Stop that first, or wait for it.")
            start = None if (fitted(style) / MANIFEST).is_file() else self.chatbot.checkpoint
            self.run = TrainingRun(FitJob(style, settings=self.training, start=start))

    def check_not_training(self, style: str) -> None:
        if self.run and self.run.running and self.run.job.style.casefold() == style.casefold():
            raise KasdgError(f"{style} is being trained, so it cannot be changed. Stop the training first.")

    def close(self) -> None:
        if self.run:
            self.run.stop()
            self.run.wait()
        self.samples.close()
