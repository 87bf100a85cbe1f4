"""Sentence embeddings for retrieval (Eq. 3)."""

from collections.abc import Sequence
from threading import Lock

import torch
import torch.nn.functional as F
from sentence_transformers import SentenceTransformer
from torch import Tensor

from kasdg.model.cache import cached_tensor
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch
from kasdg.progress import in_chunks
from kasdg.storage import cache_file, fingerprint
from kasdg.styles.index import Index


class Embedder:
    def __init__(self, name: str, hardware: Hardware) -> None:
        folder = fetch(name)
        self._model = SentenceTransformer(str(folder), device=str(hardware.device)).to(hardware.dtype)
        self._lock = Lock()  # the tokenizer keeps state
        files = sorted(folder.glob("model*.safetensors"))
        self.identity = fingerprint(name, *(f"{f.stat().st_size} {f.stat().st_mtime_ns}" for f in files))

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, a row for each text."""
        parts = []
        for chunk in in_chunks(texts, 512, "Embedding sentences"):
            with self._lock:
                parts.append(
                    self._model.encode(list(chunk), batch_size=64, convert_to_tensor=True, show_progress_bar=False)
                )
        return F.normalize(torch.cat(parts).float().cpu(), dim=-1)

    def key(self, texts: Sequence[str]) -> str:
        return fingerprint(self.identity, *texts)

    def cached(self, texts: Sequence[str]) -> Tensor:
        return cached_tensor(f"embeddings-{self.key(texts)}", lambda: self(texts).half()).float()

    def index(self, texts: Sequence[str]) -> Index:
        return Index(self.cached(texts), cache_file(f"index-{self.key(texts)}.hnsw"))
