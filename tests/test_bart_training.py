import json
import os
import random
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from kasdg.baselines import s2s_bt
from kasdg.config import ABLATIONS, BART_SYSTEMS, bart_recipe
from kasdg.corpus.starter import starter_sentences
from kasdg.model.backward import BackwardModel
from kasdg.model.bart import BartModel
from kasdg.model.checkpoint import Checkpoint, read_config
from kasdg.model.hardware import FP32_CPU
from kasdg.storage import write_atomically
from kasdg.training.fit import build_objective, fit
from kasdg.training.job import FitJob

pytestmark = pytest.mark.usefixtures("tiny_shipped", "home")


@pytest.fixture
def job(tiny, dialogues, tmp_path):
    def job(method, preset="default", ablation=None, **changes):
        shape, settings = bart_recipe(method, preset, ablation)
        small = read_config(tiny / "s2s")
        shape = replace(shape, backbone=small.backbone, retriever=small.retriever, style_width=16, style_heads=2)
        quick = {"steps": 2, "batch_size": 4, "real_sentences": 200, "freeze_steps": 0, "ramp_steps": 1}
        return FitJob(
            "holmes", (), (dialogues,), method, replace(settings, **quick | changes), tmp_path / "out", model=shape
        )

    return job


def objective_of(job):
    return build_objective(job, job.gather(), FP32_CPU)


def first_losses(objective):
    torch.manual_seed(0)
    return objective.losses(0, random.Random(0))


def state(folder):
    return Checkpoint.load(folder / "resume", "bart").tensors


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("s2s", ""),
        ("kasdg", "pseudo backward"),
        ("srjt", "pseudo backward"),
        ("s2s-lm", "language"),
        ("mtask", "reconstruction"),
        ("s2s-bt", "restoring rewriting"),
        ("rag", "pseudo"),
        ("styledgpt", "word sentence language classifier"),
    ],
)
def test_each_method_has_its_own_losses_and_each_of_them_trains(job, method, names):
    objective = objective_of(job(method))
    losses = first_losses(objective)
    assert losses.keys() == {"dialogue", "total", *names.split()}
    total = losses.pop("total")
    assert total.item() == pytest.approx(sum(loss.item() for loss in losses.values()), rel=1e-5)
    for loss in losses.values():
        gradients = torch.autograd.grad(loss, [*objective.parameters().values()], retain_graph=True, allow_unused=True)
        assert any(gradient is not None and gradient.any() for gradient in gradients)


def test_mtask_reconstructs_and_s2s_bt_rewrites_paraphrases(job, monkeypatch):
    forced, original = [], BartModel.force
    monkeypatch.setattr(BartModel, "force", lambda self, given: forced.append(given) or original(self, given))
    monkeypatch.setattr(s2s_bt, "_paraphrases", lambda model, texts: ["Neutral."] * len(texts))
    first_losses(objective_of(job("mtask")))
    assert all(example.turns[-1] == example.reply and example.style == "holmes" for example in forced[-1])
    first_losses(objective_of(job("s2s-bt")))
    assert all(
        example.turns[-1] == "Neutral." and example.reply in starter_sentences("holmes") for example in forced[-1]
    )


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_each_ablation_changes_what_is_learned(job, ablation):
    method = ABLATIONS[ablation].method
    totals = [first_losses(objective_of(job(method, ablation=name)))["total"].item() for name in (None, ablation)]
    assert totals[0] != pytest.approx(totals[1], abs=1e-6)


def test_a_system_starts_from_the_dialogue_adapter(job, tiny):
    adapter = Checkpoint.load(tiny / "s2s", "bart").part("bart.")
    own = objective_of(job("mtask")).tensors()
    assert adapter and all(torch.equal(own[f"bart.{name}"], tensor) for name, tensor in adapter.items())


def test_the_paper_preset_trains_everything_past_the_freeze_and_resumes_exactly(job, tmp_path, monkeypatch):
    beams, original = [], BackwardModel.guess_contexts
    monkeypatch.setattr(BackwardModel, "guess_contexts", lambda self, t, n: beams.append(n) or original(self, t, 2))
    whole = job("kasdg", "paper", steps=4, freeze_steps=2, ramp_steps=4, validate_every=2)
    fit(whole, whole_data := whole.gather())
    logged = [json.loads(line) for line in (whole.out / "losses.jsonl").read_text().splitlines()]
    assert ["pseudo" in record for record in logged] == [False, False, True, True] and set(beams) == {50}
    for part in ("bart.model.encoder", "bart.model.decoder", "added.style_encoder"):
        assert state(whole.out)[f"optimizer/model.{part}.layers.0.fc1.weight/exp_avg"].any()

    def die_while_saving(path, data):
        if path.parent.name == "resume" and path.suffix == ".json" and b'"step": 4' in data:
            raise KeyboardInterrupt
        write_atomically(path, data)

    halves = replace(whole, out=tmp_path / "halves")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("kasdg.model.checkpoint.write_atomically", die_while_saving)
        fit(halves, halves.gather())
    assert Checkpoint.load(halves.out / "resume", "bart").training["progress"]["step"] == 2
    fit(replace(halves, resume=True), whole_data)
    assert all(torch.equal(tensor, state(halves.out)[name]) for name, tensor in list(state(whole.out).items())[::20])


def test_a_fitted_system_answers_for_its_new_style_and_spares_the_default(run_cli, dialogues, home):
    code, output = run_cli("fit", "--style", "pirate", "--method", "mtask", "--dialogues", dialogues, "--steps", 2)
    assert code == 0 and output.count("after:") == 3
    assert run_cli("reply", "--style", "pirate", "--system", "mtask", "--max-tokens", 1, "Hi.")[0] == 0
    assert not (home / "checkpoints" / "pirate" / "checkpoint.json").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--backbone", "chat", "--method", "srjt"], "chat backbone has no method 'srjt'"),
        (["--method", "nonsense"], ", ".join(BART_SYSTEMS.values())),
        (["--method", "srjt", "--ablation", "kl"], "no-routing"),
        (["--backbone", "chat", "--preset", "paper"], "bart backbone"),
    ],
)
def test_a_recipe_that_does_not_exist_is_refused(run_cli, arguments, cause):
    assert cause in run_cli("fit", "--style", "holmes", *arguments)[0]


def test_two_processes_learn_what_one_does_by_accumulating(run_cli, program, tiny, dialogues, tmp_path):
    arguments = ["fit", "--style", "holmes", "--method", "s2s", "--steps", "3", "--batch-size", "4"]
    arguments += ["--dialogues", str(dialogues), "--checkpoint", str(tiny / "s2s")]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    command = [*launcher, program[1], *arguments, "--out", str(tmp_path / "two")]
    output = subprocess.check_output(command, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, timeout=300)
    assert output.count("Saved to") == 1
    assert run_cli(*arguments, "--accumulate", 2, "--out", tmp_path / "one")[0] == 0
    assert run_cli(*arguments, "--out", tmp_path / "half")[0] == 0
    two, one, half = (
        torch.cat([t.flatten() for name, t in sorted(state(tmp_path / run).items()) if name.endswith("exp_avg")])
        for run in ("two", "one", "half")
    )
    assert (two - one).norm() < 0.1 * (two - half).norm()
