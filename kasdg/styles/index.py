"""Nearest-neighbour search: exact for small banks, hnswlib for large ones."""

from contextlib import suppress
from pathlib import Path

import hnswlib
import torch
from torch import Tensor

from kasdg.progress import in_chunks
from kasdg.storage import replacing

EXACT_LIMIT = 50_000
_BREADTH = 1200


class Index:
    def __init__(self, embeddings: Tensor, path: Path) -> None:
        """`path` is where the graph of a large bank is kept."""
        self.embeddings = embeddings
        self._graph = None if len(embeddings) <= EXACT_LIMIT else self._load(path) or self._build(path)

    def search(self, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Cosine similarities and row numbers, (queries, count), nearest first."""
        count = min(count, len(self.embeddings))
        if self._graph is None:
            scores, rows = (queries @ self.embeddings.T).topk(count)
            return scores, rows
        self._graph.set_ef(max(_BREADTH, count))  # loading resets it
        rows, distances = self._graph.knn_query(queries.numpy(), k=count)
        return 1 - torch.from_numpy(distances), torch.from_numpy(rows.astype("int64"))

    def _load(self, path: Path) -> hnswlib.Index | None:
        graph = hnswlib.Index("ip", self.embeddings.shape[1])
        with suppress(RuntimeError):  # missing, or cut short: saving does not notice a failed write
            graph.load_index(str(path))
            if graph.get_current_count() == len(self.embeddings):
                return graph
        return None

    def _build(self, path: Path) -> hnswlib.Index:
        graph = hnswlib.Index("ip", self.embeddings.shape[1])
        graph.init_index(len(self.embeddings), M=16, ef_construction=100)
        for rows in in_chunks(range(len(self.embeddings)), 4096, "Indexing"):
            graph.add_items(self.embeddings[rows[0] : rows[-1] + 1].numpy(), list(rows))
        with replacing(path) as scratch:
            graph.save_index(str(scratch))
        return graph
