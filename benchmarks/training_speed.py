"""Seconds a training example, each beside its baseline. Use a quiet machine.

python -m benchmarks.training_speed DIALOGUES HOLMES_CORPUS
"""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import typer
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from benchmarks.timing import mean_seconds, print_peak_memory, row
from kasdg.config import PRESETS, bart_recipe
from kasdg.model.hardware import FP32_CPU, Hardware, best_hardware
from kasdg.model.sequences import Padded
from kasdg.training.data import TrainingData
from kasdg.training.fit import build_objective
from kasdg.training.job import FitJob
from kasdg.training.loop import Trainer
from kasdg.training.objective import KasdgObjective
from kasdg.training.schedule import visit
from kasdg.training.team import Team


def ready(job: FitJob, data: TrainingData, hardware: Hardware) -> Trainer:
    """The first step encodes the banks, once a run, so it is not timed."""
    trainer = Trainer(build_objective(job, data, hardware), job.settings, job.folder, Team(hardware))
    trainer.step()
    return trainer


def bart_seconds(job: FitJob, preset: str, hardware: Hardware, steps: int) -> float:
    shape, settings = bart_recipe("kasdg", preset)
    settings = replace(settings, freeze_steps=0, real_sentences=1000, real_dialogues=4000)
    job = replace(job, model=shape, settings=replace(settings, pseudo_beams=min(settings.pseudo_beams, 4)))
    trainer = ready(job, job.gather(), hardware)
    return mean_seconds(lambda _: trainer.step(), range(steps)) / (2 * settings.batch_size)


def chat_seconds(out: Path, steps: int) -> tuple[float, float]:
    """Ours on a first epoch, with nothing cached but the banks; and plain LoRA on the same replies."""
    job, hardware = FitJob("all", settings=PRESETS["scratch"], out=out), best_hardware()
    exchanges = [exchange for exchange in job.gather().exchanges if len(exchange.replies) > 1]
    trainer = ready(job, TrainingData(random.Random(0).sample(exchanges, 300), {}), hardware)
    objective = trainer.objective
    assert isinstance(objective, KasdgObjective)
    batches = [objective.batches[visit(step + 1, len(objective.batches), 0)] for step in range(steps)]
    examples = sum(len(batch.replies) for batch in batches) / steps
    ours = mean_seconds(lambda _: trainer.step(), range(steps))

    network = AutoModelForCausalLM.from_pretrained(job.model.backbone, dtype=hardware.dtype).to(hardware.device)
    plain = get_peft_model(network, LoraConfig(r=16, target_modules="all-linear"))
    optimizer = torch.optim.AdamW([p for p in plain.parameters() if p.requires_grad])

    def plain_step(rows: list[list[int]]) -> None:
        tokens = Padded.of_tokens(rows, hardware.device)
        with hardware.autocast():
            plain(tokens.values, tokens.mask, labels=tokens.values.masked_fill(~tokens.mask, -100)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    whole = [
        [
            [*b.context.values[owner][b.context.mask[owner]].tolist(), *b.inputs.values[i][b.inputs.mask[i]].tolist()]
            for i, owner in enumerate(b.owner)
        ]
        for b in batches
    ]
    plain_step(whole[0][:2])
    return ours / examples, mean_seconds(plain_step, whole) / examples


def main(dialogues: Path, corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        job = FitJob("holmes", (corpus,), (dialogues,), out=Path(folder))
        adapter = bart_seconds(job, "default", best_hardware(), 8)
        print_peak_memory("training kasdg-bart")
        row("A kasdg-bart example", adapter, "the paper preset", bart_seconds(job, "paper", FP32_CPU, 2))
        ours, theirs = chat_seconds(Path(folder), 5)
        row("A chat example", ours, "plain LoRA", theirs)


if __name__ == "__main__":
    typer.run(main)
