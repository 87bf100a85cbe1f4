"""What `fit` has been asked to do. It is checked before torch is imported, so that mistakes show at once."""

from dataclasses import dataclass, field
from pathlib import Path

from kasdg.config import BartConfig, ModelConfig, TrainConfig, system_of
from kasdg.corpus.documents import read_sentences
from kasdg.errors import KasdgError
from kasdg.progress import notify
from kasdg.storage import MANIFEST, fitted, shipped
from kasdg.styles.library import add_style, style_names
from kasdg.training.data import EVERY_STYLE, TrainingData, gather, gather_unpaired

RESUME = "resume"  # the folder, within a checkpoint, that holds the state of its run


@dataclass(frozen=True)
class FitJob:
    style: str
    corpus: tuple[Path, ...] = ()
    dialogues: tuple[Path, ...] = ()
    method: str = "kasdg"
    settings: TrainConfig = field(default_factory=TrainConfig)
    out: Path | None = None  # by default, where the chatbot will find it for this style
    resume: bool = False
    start: Path | None = None  # by default, the shipped checkpoint
    model: ModelConfig | BartConfig = field(default_factory=ModelConfig)  # the backbone, and a new model's shape

    @property
    def folder(self) -> Path:
        return self.out or fitted(self.style, system_of(self.model))

    @property
    def starting_point(self) -> Path:
        """A folder that already holds a checkpoint is trained further, so that what it held is never lost."""
        if (self.folder / MANIFEST).is_file():
            return self.folder
        return self.start or shipped("s2s" if isinstance(self.model, BartConfig) else "chat")

    def gather(self) -> TrainingData:
        """Check the job and read its files. A style that is new, and has a corpus, joins the library."""
        if self.settings.from_scratch and self.out is None and not system_of(self.model):
            raise KasdgError("Training a new model needs --out, so that it cannot take a working style's place.")
        if self.resume and not (self.folder / RESUME / MANIFEST).is_file():
            raise KasdgError(f"There is no run to resume in {self.folder}.")
        replaces = self.settings.from_scratch or self.start not in (None, self.folder)
        if replaces and not self.resume and (self.folder / MANIFEST).is_file():
            raise KasdgError(f"{self.folder} already holds a checkpoint: add --resume, or choose another --out.")
        if self.corpus and self.style not in (*style_names(), EVERY_STYLE):
            add_style(self.style, read_sentences(self.corpus))
            notify(f"Added the style {self.style}.")
        return (gather_unpaired if isinstance(self.model, BartConfig) else gather)(
            self.style, self.corpus, self.dialogues, self.settings
        )
