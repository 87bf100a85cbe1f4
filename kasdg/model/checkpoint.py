"""Checkpoints: a folder with `checkpoint.json` and the safetensors file that it names.

The weights file is named after its hash and the JSON is replaced last, so a folder always holds a whole
checkpoint, the old one or the new.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from kasdg.config import BackwardConfig, ModelConfig
from kasdg.errors import KasdgError
from kasdg.storage import MANIFEST, write_atomically

FORMAT_VERSION = 1
_KINDS: dict[str, type[ModelConfig | BackwardConfig]] = {"chat": ModelConfig, "backward": BackwardConfig}


@dataclass(frozen=True)
class Checkpoint:
    config: ModelConfig | BackwardConfig
    tensors: dict[str, Tensor]
    training: dict[str, Any] = field(default_factory=dict)  # how it was made

    def part(self, prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): t for name, t in self.tensors.items() if name.startswith(prefix)}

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
        if not (folder / MANIFEST).is_file():
            raise KasdgError(f"{folder} is not a checkpoint: it has no {MANIFEST}.")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise KasdgError(
                    f"The checkpoint {folder} has format {manifest['format_version']}, "
                    f"and this kasdg reads up to {FORMAT_VERSION}: upgrade kasdg."
                )
            if manifest["kind"] != kind:
                raise KasdgError(f"The checkpoint {folder} holds a {manifest['kind']} model, not a {kind} model.")
            data = _weights_file(folder, manifest["sha256"]).read_bytes()
            if hashlib.sha256(data).hexdigest() != manifest["sha256"]:
                raise ValueError("its weights do not match their checksum")
            return cls(_KINDS[kind](**manifest["config"]), safetensors.torch.load(data), manifest["training"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else error
            raise KasdgError(f"The checkpoint {folder} is damaged: {cause}.") from error


def restore(module: nn.Module, tensors: dict[str, Tensor], marker: str = "") -> None:
    """Load every tensor of `module` that has `marker` in its name; a mismatch is the checkpoint's fault."""
    wanted = {name: t.shape for name, t in module.state_dict().items() if marker in name}
    if wanted != {name: t.shape for name, t in tensors.items()}:
        raise KasdgError("The checkpoint's weights do not fit the backbone and sizes that its JSON names.")
    module.load_state_dict(tensors, strict=False)


def _weights_file(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:12]}.safetensors"
