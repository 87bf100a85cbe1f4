import json

import pytest
import torch

from kasdg import Decoding, pipeline
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.critic import critic_features
from kasdg.requests import make_request
from kasdg.training.critic import draft_features
from kasdg.training.ratings import Rated, RatedBatch
from kasdg.turn import Turn


def test_the_critic_trains_on_what_it_sees_while_decoding(chatbot, monkeypatch):
    drafts, model = [], chatbot.resources.model(chatbot.checkpoint)
    monkeypatch.setattr(pipeline, "best_draft", lambda own, *_: drafts.append(own[0]) or own[0])
    script = iter([*model.format.encode("It is very late."), model.format.end])
    monkeypatch.setattr("kasdg.model.decoding._TOP_K", model.llama.vocabulary)  # every token is on offer
    monkeypatch.setattr("kasdg.model.decoding._PLAUSIBLE", 1e9)
    monkeypatch.setattr(pipeline.Knowledge, "bias", lambda self, tokens, choices: 1e3 * (choices == next(script)))
    request = make_request("Good night.", "holmes", decoding=Decoding(temperature=0))
    (reply,) = chatbot.replies([request])
    seen = critic_features(torch.stack(drafts[0].states)[:, 1], drafts[0].log_probabilities[:-1])
    (trained,) = draft_features(
        RatedBatch(
            [Rated(["Good night."], "holmes", {reply.text: 3})], model, Turn([], chatbot.checkpoint, chatbot.resources)
        )
    )
    assert reply.text == "It is very late."
    assert seen.tolist() == pytest.approx(trained.tolist(), abs=1e-3)


@pytest.fixture
def rated(tmp_path, monkeypatch):
    ratings = {"Yes.": 0, "It is a long answer, and it goes on for a good while yet.": 3}
    lines = [json.dumps({"turns": [f"Message {n}"], "style": "pirate", "ratings": ratings}) for n in range(24)]
    (tmp_path / "rated.jsonl").write_text("\n".join(lines))
    monkeypatch.setattr("kasdg.training.ratings.RATINGS", tmp_path / "rated.jsonl")


def test_preference_tuning_lowers_its_loss_and_moves_only_the_lora(run_cli, rated, tiny, tiny_shipped, tmp_path):
    _, output = run_cli("fit", "--style", "all", "--method", "preference", "--steps", 12, "--out", tmp_path / "out")
    assert "Nothing improved" not in output
    before, after = (Checkpoint.load(folder, "chat").tensors for folder in (tiny / "chat", tmp_path / "out"))
    assert {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"backbone"}


def test_preference_tuning_with_a_voices_real_text_trains_the_style_modules_too(
    run_cli, rated, tiny, tiny_shipped, tmp_path, monkeypatch
):
    monkeypatch.setattr("kasdg.training.preference._OTHERS", 200)
    (tmp_path / "pirate.txt").write_text("\n".join(f"We sailed {n} leagues before the wind." for n in range(60)))
    arguments = [
        "--method",
        "preference",
        "--corpus",
        tmp_path / "pirate.txt",
        "--steps",
        24,
        "--out",
        tmp_path / "out",
    ]
    assert "Nothing improved" not in run_cli("fit", "--style", "all", *arguments)[1]
    before, after = (Checkpoint.load(folder, "chat").tensors for folder in (tiny / "chat", tmp_path / "out"))
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"backbone", "style"}


def test_fit_learns_a_critic_and_changes_nothing_else(run_cli, rated, tiny, tiny_shipped, tmp_path):
    _, output = run_cli("fit", "--style", "all", "--method", "critic", "--out", tmp_path / "out")
    assert float(output.partition(" is ")[2][:4]) > 0.9
    before, after = (Checkpoint.load(folder, "chat").tensors for folder in (tiny / "chat", tmp_path / "out"))
    assert [name for name in before if not torch.equal(before[name], after[name])] == ["style.critic"]
