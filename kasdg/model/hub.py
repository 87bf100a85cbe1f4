"""Pretrained models by name: downloaded once, then found on disk with no network."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import enable_progress_bars
from transformers.utils.logging import disable_progress_bar

from kasdg.errors import KasdgError
from kasdg.progress import notify

_FILES = ["*.json", "*.txt", "*.jinja", "model*.safetensors"]


def fetch(name: str) -> Path:
    """The folder of the hub model `name`; a local folder stands for itself."""
    folder = Path(name) if Path(name).is_dir() else _on_disk(name) or _download(name)
    if not _is_whole(folder):
        raise KasdgError(f"The model {name} lacks config.json, tokenizer.json or safetensors weights.")
    disable_progress_bar()  # the one for reading weights from disk
    return folder


def _is_whole(folder: Path) -> bool:
    return all(any(folder.glob(file)) for file in ("config.json", "tokenizer.json", "model*.safetensors"))


def _on_disk(name: str) -> Path | None:
    with suppress(LocalEntryNotFoundError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if _is_whole(folder):
            return folder
    return None


def _download(name: str) -> Path:
    notify(f"Downloading {name}; this happens once.")
    enable_progress_bars()
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the hub, its HTTP client and the disk share no narrower class
        cause = str(error).strip().partition("\n")[0][:200]
        raise KasdgError(f"Cannot download {name}, which needs a network connection once: {cause}") from error
