"""The graph index against exact search. Past the corpus's own sentences, vectors are blends of real ones, with noise.

python -m benchmarks.search_speed CORPUS MESSAGES [--size N] [--real N]
"""

import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
import typer

from benchmarks.timing import mean_seconds, row
from kasdg.config import ModelConfig
from kasdg.corpus.text import read_text
from kasdg.model.hardware import best_hardware
from kasdg.styles.embedder import Embedder
from kasdg.styles.index import Index


def main(corpus: Path, messages: Path, size: int = 1_350_000, real: int = 1_350_000) -> None:
    torch.manual_seed(0)
    embed, count = Embedder(ModelConfig.retriever, best_hardware()), ModelConfig.retrieved
    parts = [own := embed.cached(read_text(corpus).splitlines()[: min(real, size)])]
    for _ in range(size // len(own)):
        parts.append(F.normalize(own + 0.5 * own[torch.randperm(len(own))] + 0.02 * torch.randn_like(own), dim=-1))
    vectors, queries = torch.cat(parts)[:size], embed(read_text(messages).splitlines())[:, None]
    with tempfile.TemporaryDirectory() as folder:
        index = Index(vectors, Path(folder) / "index")
    exact: list[torch.Tensor] = []
    slow = mean_seconds(lambda query: exact.append((query @ vectors.T).topk(count).indices), queries)
    row(f"A search in {size:,}", mean_seconds(lambda query: index.search(query, count), queries), "exact", slow)
    hits = [torch.isin(index.search(query, count)[1], true) for query, true in zip(queries, exact, strict=True)]
    print(f"Recall at {count}: {torch.cat(hits).float().mean():.3f}")


if __name__ == "__main__":
    typer.run(main)
