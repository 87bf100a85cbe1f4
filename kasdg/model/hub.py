"""Pretrained models by name: downloaded once, then found on disk with no network."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import enable_progress_bars
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils.logging import disable_progress_bar

from kasdg.errors import KasdgError
from kasdg.progress import notify

_TOKENIZER = "tokenizer.json"
_WEIGHTS = "model*.safetensors"  # never pickles, never code


def fetch(name: str, tokenizer: str = _TOKENIZER) -> Path:
    """The folder of the hub model `name`; a local folder stands for itself."""
    folder = _fetch(name, ["config.json", _WEIGHTS, tokenizer], ["*.json", "*.txt", "*.jinja"])
    disable_progress_bar()  # the one for reading weights from disk
    return folder


def fetch_tokenizer(name: str) -> Tokenizer:
    return Tokenizer.from_file(str(_fetch(name, [_TOKENIZER], []) / _TOKENIZER))


def load_tokenizer(folder: Path) -> PreTrainedTokenizerBase:
    """Typed control tokens stay plain text."""
    return AutoTokenizer.from_pretrained(folder, split_special_tokens=True, trust_remote_code=False)


def _fetch(name: str, required: list[str], optional: list[str]) -> Path:
    def is_whole(folder: Path) -> bool:
        return all(any(folder.glob(pattern)) for pattern in required)

    folder = Path(name)
    if not folder.is_dir():
        with suppress(LocalEntryNotFoundError, ValueError):
            folder = Path(snapshot_download(name, allow_patterns=required + optional, local_files_only=True))
        if not is_whole(folder):
            folder = _download(name, required + optional)
    if not is_whole(folder):
        raise KasdgError(f"The model {name} lacks one of {', '.join(required)}.")
    for path in folder.glob(_WEIGHTS):
        try:
            safe_open(path, "numpy")  # it checks the header against the file's length
        except SafetensorError as error:
            raise KasdgError(f"The model {name} is damaged. Delete {path.resolve()}, and get it again.") from error
    return folder


def _download(name: str, patterns: list[str]) -> Path:
    notify(f"Downloading {name}; this happens once.")
    enable_progress_bars()
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub, its HTTP client and the disk share no narrower class
        cause = str(error).strip().partition("\n")[0][:200]
        raise KasdgError(f"Cannot download {name}, which needs a network connection once: {cause}") from error
