"""Models and banks, loaded on first use and shared by every system."""

from collections.abc import Callable, Hashable
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar, cast

import torch

from kasdg.config import BackwardConfig, BartConfig, ModelConfig
from kasdg.distress import Detector
from kasdg.errors import KasdgError
from kasdg.model.bart import BartModel
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint, read_config
from kasdg.model.dialogue_lm import DialogueLm
from kasdg.model.hardware import Hardware
from kasdg.model.lora import merge_lora
from kasdg.model.style_attention import StyleAttention
from kasdg.storage import MANIFEST
from kasdg.styles.bank import Bank, Profile
from kasdg.styles.embedder import Embedder
from kasdg.styles.library import load_style, style_version
from kasdg.styles.style import Style

T = TypeVar("T")


class Resources:
    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.substitutes: dict[str, Style] = {}  # set before a style's first use, they take the library's place
        self._held: dict[Hashable, tuple[object, Any]] = {}
        self._lock = RLock()

    def config(self, folder: Path) -> ModelConfig | BartConfig:
        config = self._from_checkpoint("config", folder, read_config)
        if isinstance(config, BackwardConfig):
            raise KasdgError(f"The checkpoint {folder} holds a backward model, which cannot answer.")
        return config

    def model(self, folder: Path) -> ChatModel:
        return self._from_checkpoint("chat", folder, self._load)

    def bart(self, folder: Path) -> BartModel:
        return self._from_checkpoint("bart", folder, self._load_bart)

    def pretrained(self, config: ModelConfig) -> ChatModel:
        """The backbone as it was published."""
        return self._once(("pretrained", config.backbone), None, lambda: ChatModel(self._backbone(config, {})))

    def dialogue_lm(self, name: str) -> DialogueLm:
        return self._once("dialogue lm", name, lambda: DialogueLm(name, self.hardware))

    def embedder(self, name: str) -> Embedder:
        return self._once(("embedder", name), None, lambda: Embedder(name, self.hardware))

    def detector(self, embedder: Embedder) -> Detector:
        return self._once(("detector", embedder), None, lambda: Detector(embedder))

    def bank(self, style: str, embedder: Embedder) -> Bank:
        own = self.substitutes.get(style)
        version = (style_version(style), id(own))
        return self._once(("bank", style, embedder), version, lambda: Bank(own or load_style(style), embedder))

    def profile(self, bank: Bank, model: ChatModel) -> Profile:
        return self._once(("profile", bank.style.name), (bank, model), lambda: Profile(bank, model))

    def _from_checkpoint(self, what: str, folder: Path, load: Callable[[Path], T]) -> T:
        """It is loaded again when `fit` has saved better weights."""
        manifest = folder / MANIFEST
        return self._once((what, folder), manifest.is_file() and manifest.stat().st_mtime_ns, lambda: load(folder))

    def _once(self, key: Hashable, version: object, build: Callable[[], T]) -> T:
        held = self._held.get(key)
        if held is None or held[0] != version:
            with self._lock:
                held = self._held.get(key)
                if held is None or held[0] != version:
                    held = self._held[key] = (version, build())
        return held[1]

    def _load(self, folder: Path) -> ChatModel:
        checkpoint = Checkpoint.load(folder, "chat")
        assert isinstance(checkpoint.config, ModelConfig)
        config, lora = checkpoint.config, checkpoint.part("backbone.")
        for _, other in self._held.values():
            if isinstance(other, ChatModel) and other.config == config and _same(other.backbone.merged, lora):
                return self._ready(ChatModel.from_checkpoint(checkpoint, self.hardware, other.backbone))
        return self._ready(ChatModel.from_checkpoint(checkpoint, self.hardware, self._backbone(config, lora)))

    def _load_bart(self, folder: Path) -> BartModel:
        """Only KASDG gets merged weights of its own, for speed. The other systems share the published ones."""
        model = BartModel.from_checkpoint(Checkpoint.load(folder, "bart"), self.hardware).requires_grad_(False)
        model.to(self.hardware.dtype)
        if model.config.method == "kasdg":
            merge_lora(model)
            if self.hardware.exports:
                model.export()
        return model

    def _backbone(self, config: ModelConfig, lora: dict[str, torch.Tensor]) -> Backbone:
        return Backbone(config, self.hardware, lora, self.hardware.exports)

    def _ready(self, model: ChatModel) -> ChatModel:
        for part in model.style.children():  # the statistics beside them stay in 32 bits
            part.to(model.hardware.dtype).requires_grad_(False)
        for block in model.style.blocks.values() if self.hardware.exports else []:
            cast(StyleAttention, block).export()
        return model


def _same(left: dict[str, torch.Tensor], right: dict[str, torch.Tensor]) -> bool:
    return left.keys() == right.keys() and all(torch.equal(left[name], right[name]) for name in left)
