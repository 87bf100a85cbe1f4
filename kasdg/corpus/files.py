"""Bytes from disk and from archives, within the size limit."""

import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath

from kasdg.errors import KasdgError

MAX_MEGABYTES = 100
MAX_BYTES = MAX_MEGABYTES * 1_000_000


@dataclass(frozen=True)
class File:
    name: str  # how messages refer to it
    data: bytes  # with any gzip undone

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)


def format_suffix(name: str) -> str:
    """The ending that tells a file's format: `.csv` for `Tweets.CSV.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def load(path: Path) -> File:
    zipped = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if zipped else path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise KasdgError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    _check_size(len(data), str(path), unpacked=zipped)
    return File(str(path), data)


def unzip(file: File) -> dict[str, bytes]:
    """The members of a zip archive, by their paths inside it."""
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            # zipfile stops at the size that a member declares, so the declared sizes bound what is read.
            _check_size(sum(member.file_size for member in archive.infolist()), file.name, unpacked=True)
            return {member.filename: archive.read(member) for member in archive.infolist() if not member.is_dir()}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise KasdgError(f"{file.name} is damaged, locked with a password, or not a {file.suffix} file.") from error


def _check_size(size: int, name: str, unpacked: bool) -> None:
    if size > MAX_BYTES:
        state = " once unpacked" if unpacked else ""
        raise KasdgError(f"{name} is over the size limit of {MAX_MEGABYTES} MB{state}. Use a part of it.")
