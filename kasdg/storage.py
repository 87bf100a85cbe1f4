"""Where files live, and how they are written without being left half done."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from kasdg.errors import KasdgError

MANIFEST = "checkpoint.json"

# The starter corpus and shipped weights: inside the package when installed, beside it in a checkout.
_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"
SHIPPED = ASSETS / "checkpoints"


def home() -> Path:
    """The folder of the user's styles, checkpoints and caches."""
    return Path(os.environ.get("KASDG_HOME") or user_data_path("kasdg", appauthor=False)).expanduser()


def cache_file(name: str) -> Path:
    return home() / "cache" / name


def shipped(name: str) -> Path:
    return SHIPPED / name


def fitted(style: str, system: str | None = None) -> Path:
    """Where `fit` saves by default. A checkpoint here answers for that style; a BART system's is within."""
    return home() / "checkpoints" / style / (system or "")


def saved_checkpoints() -> list[Path]:
    return sorted(manifest.parent for manifest in (home() / "checkpoints").glob(f"*/{MANIFEST}"))


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is wholly on disk."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise KasdgError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
