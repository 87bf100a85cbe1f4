import pytest
import torch
import torch.nn.functional as F

from kasdg.model.hardware import FP32_CPU
from kasdg.styles.embedder import Embedder
from kasdg.styles.index import Index
from kasdg.training.banks import TrainingBank

TEXTS = ["The fog lifts.", "Привет, café 😀", "A third sentence."]


@pytest.fixture
def vectors():
    return F.normalize(torch.randn(600, 16, generator=torch.Generator().manual_seed(0)), dim=-1)


def test_a_small_bank_gives_all_that_it_has_nearest_first(tmp_path):
    scores, rows = Index(torch.eye(3), tmp_path / "graph").search(torch.tensor([[0.6, 0, 0.8]]), 20)
    assert rows.tolist() == [[2, 0, 1]]
    assert scores[0].tolist() == pytest.approx([0.8, 0.6, 0])


def test_a_large_bank_is_searched_by_a_graph_that_survives_truncation(vectors, tmp_path, monkeypatch):
    path = tmp_path / "graph"
    exact_scores, exact_rows = Index(vectors, path).search(vectors[:9], 20)
    monkeypatch.setattr("kasdg.styles.index.EXACT_LIMIT", 100)
    Index(vectors, path)
    built = path.stat()
    Index(vectors, path)
    assert path.stat().st_ino == built.st_ino
    path.write_bytes(path.read_bytes()[: built.st_size // 2])
    scores, rows = Index(vectors, path).search(vectors[:9], 20)
    assert (rows == exact_rows).float().mean() >= 0.95
    torch.testing.assert_close(scores[:, 0], exact_scores[:, 0])


def test_embeddings_are_reused_until_the_text_or_the_encoder_changes(tiny_configs, home, monkeypatch):
    embedder, calls = Embedder(tiny_configs[0].retriever, FP32_CPU), []
    embed = Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda self, texts: calls.append(texts) or embed(self, texts))
    assert torch.equal(embedder.cached(TEXTS), embedder.cached(TEXTS)) and len(calls) == 1
    next((home / "cache").iterdir()).write_bytes(b"cut short")
    embedder.cached(TEXTS)
    embedder.cached([*TEXTS[:2], "An edited sentence."])
    Embedder(tiny_configs[1].backbone, FP32_CPU).cached(TEXTS)
    assert len(calls) == 4


def test_a_reply_never_retrieves_itself_or_its_own_sentences(chatbot):
    reply = "Quite so. The fog lifts."
    model = chatbot.resources.model(chatbot.checkpoint)
    bank = TrainingBank(
        [reply, "the fog lifts!", "Nothing alike."], model, chatbot.resources.embedder(model.config.retriever)
    )
    bank.embeddings.copy_(torch.eye(3, 32))
    assert bank.nearest(bank.embeddings[0], reply, bank.embeddings[0], 20) == [2]


def test_a_bank_knows_its_own_runs_of_eight_words(chatbot):
    from kasdg.corpus.text import words

    bank = chatbot.resources.bank(
        "holmes", chatbot.resources.embedder(chatbot.resources.config(chatbot.checkpoint).retriever)
    )
    run = tuple(words(bank.texts[5])[1:9])
    assert bank.contains(run) and not bank.contains(run[::-1])
