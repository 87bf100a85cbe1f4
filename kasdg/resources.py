"""Models and banks, loaded on first use and shared by every system."""

from collections.abc import Callable, Hashable
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import torch

from kasdg.config import ModelConfig
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import Hardware
from kasdg.model.quantization import quantize
from kasdg.storage import MANIFEST, fitted, shipped
from kasdg.styles.bank import Bank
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

    def checkpoint_for(self, style: str) -> Path:
        style_version(style)  # an unknown name must not become a path
        return fitted(style) if (fitted(style) / MANIFEST).is_file() else shipped("chat")

    def model(self, folder: Path) -> ChatModel:
        """It is loaded again when `fit` has saved better weights."""
        manifest = folder / MANIFEST
        version = manifest.stat().st_mtime_ns if manifest.is_file() else None
        return self._once(("model", folder), version, lambda: self._load(folder))

    def pretrained(self, config: ModelConfig) -> ChatModel:
        """The backbone as it was published."""
        return self._once(("pretrained", config.backbone), None, lambda: self._ready(ChatModel(self._backbone(config))))

    def embedder(self, model: ChatModel) -> Embedder:
        name = model.config.retriever
        return self._once(("embedder", name), None, lambda: Embedder(name, self.hardware))

    def bank(self, style: str, model: ChatModel) -> Bank:
        def build() -> Bank:
            return Bank(self.substitutes.get(style) or load_style(style), model, self.embedder(model))

        return self._once(("bank", style), (style_version(style), model), build)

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

    def _backbone(self, config: ModelConfig, lora: dict[str, torch.Tensor] | None = None) -> Backbone:
        backbone = Backbone(config, self.hardware)
        if lora is not None:
            backbone.merge(lora)
        quantize(backbone.llama, self.hardware)
        return backbone

    def _ready(self, model: ChatModel) -> ChatModel:
        for part in model.style.children():  # the statistics beside them stay in 32 bits
            part.to(self.hardware.dtype).requires_grad_(False)
        return model


def _same(left: dict[str, torch.Tensor], right: dict[str, torch.Tensor]) -> bool:
    return left.keys() == right.keys() and all(torch.equal(left[name], right[name]) for name in left)
