import json
import signal
import subprocess
import time
from dataclasses import replace
from threading import Event

import pytest
import torch
from filelock import FileLock

from kasdg import Chatbot, KasdgError
from kasdg.config import PRESETS, TrainConfig
from kasdg.corpus.starter import starter_exchanges, starter_sentences
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import FP32_CPU
from kasdg.training.fit import build_objective, fit
from kasdg.training.job import FitJob
from kasdg.training.objective import KasdgObjective

QUICK = TrainConfig(steps=6, minutes=None, learning_rate=1e-2, warmup_steps=1, validate_every=3, batch_tokens=300)

pytestmark = pytest.mark.usefixtures("tiny_shipped", "home")


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("\n".join([*starter_sentences("informal")[:300], "Привет, café 😀 to you all."]), encoding="utf-8")
    return path


def run(job, **options):
    return fit(job, job.gather(), **options)


def state(folder):
    return Checkpoint.load(folder / "resume", "chat").tensors


def same(left, right):
    return left.keys() == right.keys() and all(torch.equal(left[name], right[name]) for name in left)


@pytest.mark.parametrize("by", ["steps", "interruption"])
def test_resuming_is_exact(corpus, tmp_path, by):
    job = FitJob("pirate", (corpus,), settings=QUICK, out=tmp_path / "whole")
    run(job)
    halves, stop = replace(job, out=tmp_path / "halves"), Event()
    if by == "steps":
        run(replace(halves, settings=replace(QUICK, steps=3)))
    else:
        assert run(halves, stop=stop, report=lambda record: record["step"] == 2 and stop.set()).interrupted
    assert not same(state(job.out), state(halves.out))
    run(replace(halves, resume=True))
    assert same(state(job.out), state(halves.out))
    assert (job.out / "losses.jsonl").read_text() == (halves.out / "losses.jsonl").read_text()
    with pytest.raises(KasdgError, match="other data or settings"):
        run(replace(halves, resume=True, settings=replace(QUICK, seed=1)))


def test_fit_on_unpaired_text_serves_that_style_and_no_other(corpus, home):
    FitJob("mine", (corpus,)).gather()
    chatbot = Chatbot.load()
    before = {style: chatbot.reply("Hello.", style, seed=0).text for style in ("mine", "pirate")}
    result = run(FitJob("mine", settings=QUICK))
    assert result.improved and result.folder == home / "checkpoints" / "mine"
    records = [json.loads(line) for line in (result.folder / "losses.jsonl").read_text().splitlines()]
    assert any({"pseudo", "backward"} <= record.keys() for record in records)
    assert chatbot.reply("Hello.", "mine", seed=0).text != before["mine"]
    assert chatbot.reply("Hello.", "pirate", seed=0).text == before["pirate"]


def test_training_that_does_harm_keeps_the_starting_weights(tiny, monkeypatch):
    losses = iter([1.0, 2.0, 3.0])
    monkeypatch.setattr(KasdgObjective, "validate", lambda self: next(losses))
    result = run(FitJob("pirate", settings=QUICK))
    assert not result.improved
    assert same(Checkpoint.load(result.folder, "chat").tensors, Checkpoint.load(tiny / "chat", "chat").tensors)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_best(monkeypatch):
    monkeypatch.setattr("kasdg.model.losses.direction_loss", lambda filtered, *_: filtered.sum() * torch.nan)
    job = FitJob("pirate", settings=QUICK)
    with pytest.raises(KasdgError, match="not finite at step 1"):
        run(job)
    assert all(t.isfinite().all() for t in Checkpoint.load(job.folder, "chat").tensors.values())


def test_a_new_model_trains_from_scratch_and_cannot_overwrite_another(tiny_configs, tmp_path):
    scratch = replace(QUICK, from_scratch=True)
    job = FitJob("pirate", settings=scratch, out=tmp_path / "new", model=tiny_configs[0])
    assert run(job).improved
    assert Chatbot.load(job.out).reply("Hello.").text
    with pytest.raises(KasdgError, match="already holds a checkpoint"):
        run(job)


def test_validation_text_is_in_no_batch_and_no_bank():
    job = FitJob("holmes", settings=PRESETS["default"])
    objective = build_objective(job, job.gather(), FP32_CPU)
    held_out = {e.replies["holmes"] for e in starter_exchanges() if e.held_out and "holmes" in e.replies}
    assert {reply for batch in objective.validation for reply in batch.replies} == held_out
    trained = {reply for batch in objective.batches for reply in batch.replies}
    assert held_out.isdisjoint(trained | set(objective.written["holmes"].texts) | set(starter_sentences("holmes")))


def test_a_tiny_corpus_is_told_how_much_is_needed(corpus):
    corpus.write_text("\n".join(starter_sentences("formal")[:12]))
    with pytest.raises(KasdgError, match="30"):
        FitJob("formal", (corpus,)).gather()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(KasdgError, match="Another fit"):
        run(FitJob("pirate", settings=QUICK, out=tmp_path))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "killed"])
def test_a_stopped_program_resumes(program, run_cli, tiny, tmp_path, stop):
    out = tmp_path / "run"
    arguments = ["fit", "--style", "pirate", "--checkpoint", str(tiny / "chat"), "--out", str(out), "--steps"]
    process = subprocess.Popen([*program, *arguments, "100000"], stdout=subprocess.PIPE, text=True)
    while process.poll() is None and not (
        (out / "losses.jsonl").is_file() and (out / "losses.jsonl").stat().st_size > 900
    ):
        time.sleep(0.05)
    process.send_signal(stop) if stop == signal.SIGINT else process.kill()
    assert ("Add --resume" in process.communicate()[0]) == (stop == signal.SIGINT)
    step = Checkpoint.load(out / "resume", "chat").training["progress"]["step"]
    code, output = run_cli(*arguments, step + 2, "--resume")
    assert code == 0 and f"after {step + 2} steps" in output and output.count("before:") == 3
    logged = [json.loads(line)["step"] for line in (out / "losses.jsonl").read_text().splitlines()]
    assert logged == list(range(1, step + 3))
