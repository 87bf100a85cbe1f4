"""Checkpoints: a folder with `checkpoint.json` and the safetensors file that it names.

The weights file is named after its hash and the JSON is replaced last, so a folder always holds a whole
checkpoint, the old one or the new.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from kasdg.config import BackwardConfig, BartConfig, ModelConfig
from kasdg.errors import KasdgError
from kasdg.storage import MANIFEST, write_atomically

FORMAT_VERSION = 2  # 2 added the kind "bart" and the setting `recall`

Config = ModelConfig | BartConfig | BackwardConfig
_KINDS: dict[str, type[Config]] = {"chat": ModelConfig, "bart": BartConfig, "backward": BackwardConfig}


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    tensors: dict[str, Tensor]
    training: dict[str, Any] = field(default_factory=dict)  # how it was made

    def part(self, prefix: str) -> dict[str, Tensor]:
        return with_prefix(self.tensors, prefix)

    def save(self, folder: Path) -> None:
        data = safetensors.torch.save({name: t.detach().cpu().contiguous() for name, t in self.tensors.items()})
        digest = hashlib.sha256(data).hexdigest()
        manifest = {
            "format_version": FORMAT_VERSION,
            "kind": next(kind for kind, config in _KINDS.items() if isinstance(self.config, config)),
            "config": asdict(self.config),
            "sha256": digest,
            "training": self.training,
        }
        write_atomically(_weights_file(folder, digest), data)
        write_atomically(folder / MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())
        for stale in [*folder.glob(f"weights-{'[0-9a-f]' * 12}.safetensors"), *folder.glob(".weights-*.part")]:
            if stale != _weights_file(folder, digest):
                stale.unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: Path, kind: str) -> "Checkpoint":
        with _manifest(folder) as manifest:
            if manifest["kind"] != kind:
                raise KasdgError(f"The checkpoint {folder} holds a {manifest['kind']} model, not a {kind} model.")
            data = _weights_file(folder, manifest["sha256"]).read_bytes()
            if hashlib.sha256(data).hexdigest() != manifest["sha256"]:
                raise ValueError("its weights do not match their checksum")
            return cls(_KINDS[kind](**manifest["config"]), safetensors.torch.load(data), manifest["training"])


def read_config(folder: Path) -> Config:
    with _manifest(folder) as manifest:
        return _KINDS[manifest["kind"]](**manifest["config"])


def with_prefix(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names begin with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def trained_parameters(**parts: nn.Module | None) -> dict[str, nn.Parameter]:
    """Those that are being trained, each under its part's name."""
    return {name: p for name, p in nn.ModuleDict(parts).named_parameters() if p.requires_grad}  # type: ignore[arg-type]


def restore(own: dict[str, Tensor], saved: dict[str, Tensor]) -> None:
    """Copy saved tensors into a model's own; a mismatch is the checkpoint's fault."""
    if {name: t.shape for name, t in own.items()} != {name: t.shape for name, t in saved.items()}:
        raise KasdgError("The checkpoint's weights do not fit the backbone and sizes that its JSON names.")
    for name, tensor in own.items():
        tensor.copy_(saved[name])


@contextmanager
def _manifest(folder: Path) -> Iterator[dict[str, Any]]:
    if not (folder / MANIFEST).is_file():
        raise KasdgError(f"{folder} is not a checkpoint: it has no {MANIFEST}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise KasdgError(
                f"The checkpoint {folder} has format {manifest['format_version']}, "
                f"and this kasdg reads up to {FORMAT_VERSION}: upgrade kasdg."
            )
        if manifest["format_version"] == 1 and manifest["kind"] == "chat":
            manifest["config"]["recall"] = 0.0
        yield manifest
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else error
        raise KasdgError(f"The checkpoint {folder} is damaged: {cause}.") from error


def _weights_file(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:12]}.safetensors"
