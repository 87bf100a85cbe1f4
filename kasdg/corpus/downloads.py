"""`data pull`: fetch a data set, check it, and read its sentences. A pull is kept whole or not at all."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from tqdm import tqdm

from kasdg.corpus.documents import read_sentences
from kasdg.corpus.pulled import DATASETS, SENTENCES, Dataset, Download, pulled_folder
from kasdg.corpus.screening import is_offensive
from kasdg.corpus.text import detokenize, tidy
from kasdg.errors import KasdgError
from kasdg.progress import notify

_TIMEOUT_SECONDS = 30
_SHA256_LENGTH = 64


def pull(name: str) -> Path:
    if name not in DATASETS:
        raise KasdgError(f"There is no data set named {name!r}. The data sets are {', '.join(DATASETS)}.")
    data, folder = DATASETS[name], pulled_folder(name)
    notify(f"Licence: {data.licence}")
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".pulling-", dir=folder.parent) as scratch:
            staged = Path(scratch) / name
            staged.mkdir()
            for download in filter(None, (*data.texts, data.test)):
                _download(download, staged / download.name)
            texts = dict.fromkeys(text for text in _sentences(data, staged) if text and not is_offensive(text))
            (staged / SENTENCES).write_bytes("\n".join(texts).encode())
            staged.rename(folder)
    except OSError as error:
        raise KasdgError(f"Cannot write {folder}: {error.strerror or error}.") from error
    return folder


def _download(download: Download, path: Path) -> None:
    try:
        with httpx.stream("GET", download.url, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as response:
            if response.is_error:
                raise KasdgError(f"Cannot download {download.url}: the server says {response.status_code}.")
            size = int(response.headers.get("content-length", 0)) or None
            with path.open("wb") as file, tqdm(total=size, desc=download.name, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    bar.update(response.num_bytes_downloaded - bar.n)
    except httpx.HTTPError as error:
        raise KasdgError(f"Cannot download {download.url}: {error or type(error).__name__}") from error
    data = path.read_bytes()
    is_sha256 = len(download.digest) == _SHA256_LENGTH
    found = hashlib.sha256(data) if is_sha256 else hashlib.sha1(b"blob %d\0" % len(data) + data)
    if found.hexdigest() != download.digest:
        raise KasdgError(f"{download.url} does not match its checksum, so nothing was kept.")


def _sentences(data: Dataset, folder: Path) -> Iterator[str]:
    """The authors' files are UTF-8, with a sentence or response as the last cell of each line."""
    paths = [folder / download.name for download in data.texts]
    if data.is_prose:
        yield from (sentence.text for sentence in read_sentences(paths))
        return
    for path in paths:
        with path.open(encoding="utf-8", errors="replace") as lines:
            yield from (detokenize(tidy(line.strip().rpartition("\t")[2])) for line in lines)
