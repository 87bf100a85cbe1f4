"""The `fit` command."""

import signal
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kasdg.config import PRESETS, ModelConfig
from kasdg.errors import KasdgError

if TYPE_CHECKING:
    from kasdg.training.job import FitJob

_SAMPLE_MESSAGES = ("I dropped my phone in the bath.", "Is it worth learning to swim at forty?", "We won the pub quiz!")
_INTERRUPTED = 130


def fit(
    style: Annotated[str, typer.Option(help="The style to train, or 'all'. A new name with --corpus adds a style.")],
    corpus: Annotated[list[Path] | None, typer.Option(help="More text in the style. Repeat for several files.")] = None,
    dialogues: Annotated[list[Path] | None, typer.Option(help="Conversations whose replies are in the style.")] = None,
    backbone: Annotated[Literal["chat"], typer.Option(help="The kind of network.")] = "chat",
    method: Annotated[
        Literal["kasdg", "backward", "critic"], typer.Option(help="KASDG, its backward model, or its critic.")
    ] = "kasdg",
    preset: Annotated[
        Literal["default", "scratch"], typer.Option(help="'scratch' trains a new model; 'default' refines one.")
    ] = "default",
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many steps in all.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Stop after this many minutes of steps.")] = None,
    out: Annotated[Path | None, typer.Option(help="The checkpoint folder. By default, the style's own.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run that is in the folder.")] = False,
    checkpoint: Annotated[Path | None, typer.Option(help="Start from this instead of the shipped one.")] = None,
    model: Annotated[
        str | None, typer.Option(help="With --preset scratch: a Llama-family model's name or folder.")
    ] = None,
    seed: int = 0,
) -> None:
    """Train a style and save a checkpoint. Ctrl-C saves; --resume continues."""
    from kasdg.training.job import FitJob

    if steps and minutes:
        raise KasdgError("Give --steps or --minutes, not both.")
    if model and preset != "scratch":
        raise KasdgError("--model needs --preset scratch: a checkpoint's backbone cannot be changed.")
    settings = replace(PRESETS["backward" if method == "backward" else preset], seed=seed)
    if steps or minutes:
        settings = replace(settings, steps=steps, minutes=minutes)
    shape = ModelConfig(model or ModelConfig.backbone)
    job = FitJob(style, tuple(corpus or ()), tuple(dialogues or ()), method, settings, out, resume, checkpoint, shape)
    data = job.gather()
    if method == "critic":
        from kasdg.training.critic import fit_critic

        correlation = fit_critic(job.starting_point, job.folder)
        print(f"The critic's correlation with held-out ratings is {correlation:.2f}. Saved to {job.folder}")
        return

    from kasdg.training import fit as training

    before = [] if settings.from_scratch else _samples(job, job.starting_point)
    stop = Event()

    def save_on_interrupt(record: dict[str, float]) -> None:
        signal.signal(signal.SIGINT, lambda *_: stop.set())  # before the first step there is nothing to save

    handler = signal.getsignal(signal.SIGINT)
    try:
        result = training.fit(job, data, stop, save_on_interrupt)
    finally:
        signal.signal(signal.SIGINT, handler)
    if result.interrupted:
        print(f"Stopped at step {result.steps} and saved to {result.folder}. Add --resume to continue.")
        raise typer.Exit(_INTERRUPTED)
    print(f"Validation loss: {result.loss_before:.4f} before, {result.loss_after:.4f} after {result.steps} steps.")
    if not result.improved:
        print("Nothing improved, so the checkpoint keeps the starting weights.")
    after = _samples(job, result.folder) if method == "kasdg" else []
    for index, text in enumerate(after):
        print(
            f"\n> {_SAMPLE_MESSAGES[index]}"
            + (f"\n  before: {before[index]}" if before else "")
            + f"\n  after:  {text}"
        )
    print(f"\nSaved to {result.folder}")


def _samples(job: "FitJob", checkpoint: Path) -> list[str]:
    from kasdg.chatbot import Chatbot
    from kasdg.requests import make_request
    from kasdg.training.data import EVERY_STYLE

    style = "holmes" if job.style == EVERY_STYLE else job.style
    requests = [make_request(message, style, seed=0) for message in _SAMPLE_MESSAGES]
    return [reply.text for reply in Chatbot.load(checkpoint).replies(requests)]
