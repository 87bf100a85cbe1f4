"""The `fit` command."""

import os
import signal
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kasdg.config import ABLATIONS, BART_SYSTEMS, PRESETS, BartConfig, ModelConfig, TrainConfig, bart_recipe, system_of
from kasdg.errors import KasdgError

if TYPE_CHECKING:
    from kasdg.training.fit import FitResult
    from kasdg.training.job import FitJob

_SAMPLE_MESSAGES = ("I dropped my phone in the bath.", "Is it worth learning to swim at forty?", "We won the pub quiz!")
_INTERRUPTED = 130
_METHODS = {"chat": ["kasdg", "backward", "preference", "critic"], "bart": [*BART_SYSTEMS.values(), "backward"]}


def fit(
    style: Annotated[str, typer.Option(help="The style to train, or 'all'. A new name with --corpus adds a style.")],
    corpus: Annotated[list[Path] | None, typer.Option(help="More text in the style. Repeat for several files.")] = None,
    dialogues: Annotated[
        list[Path] | None, typer.Option(help="Conversations: in the style for chat, and plain for bart.")
    ] = None,
    backbone: Annotated[
        Literal["chat", "bart"] | None, typer.Option(help="By default chat, unless the method or preset needs bart.")
    ] = None,
    method: Annotated[
        str, typer.Option(help=" ".join(f"On {name}: {', '.join(methods)}." for name, methods in _METHODS.items()))
    ] = "kasdg",
    preset: Annotated[
        Literal["default", "scratch", "paper"],
        typer.Option(help="'default' refines a model, 'scratch' trains a new one, 'paper' fine-tunes all of BART."),
    ] = "default",
    ablation: Annotated[str | None, typer.Option(help=f"On bart: {', '.join(ABLATIONS)}.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many steps in all.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Stop after this many minutes of steps.")] = None,
    freeze: Annotated[
        int | None, typer.Option(min=0, help="Batches before pseudo pairs begin; they ramp up over as many again.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="On bart: dialogue pairs in a batch.")] = None,
    accumulate: Annotated[int, typer.Option(min=1, help="Batches that each process adds into one step.")] = 1,
    out: Annotated[Path | None, typer.Option(help="The checkpoint folder. By default, the style's own.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run that is in the folder.")] = False,
    checkpoint: Annotated[Path | None, typer.Option(help="Start from this instead of the shipped one.")] = None,
    model: Annotated[str | None, typer.Option(help="For a new model: its backbone's name or folder.")] = None,
    seed: int = 0,
) -> None:
    """Train a style and save a checkpoint. Ctrl-C saves; --resume continues."""
    from kasdg.training.job import FitJob

    if steps and minutes:
        raise KasdgError("Give --steps or --minutes, not both.")
    shape, settings = _recipe(backbone, method, preset, ablation)
    if model and not settings.from_scratch:
        raise KasdgError("--model needs --preset scratch or paper: a checkpoint's backbone cannot be changed.")
    shape = replace(shape, backbone=model or shape.backbone)
    settings = replace(settings, seed=seed, accumulate=accumulate, batch_size=batch_size or settings.batch_size)
    if steps or minutes:
        settings = replace(settings, steps=steps, minutes=minutes)
    if freeze is not None:
        settings = replace(settings, freeze_steps=freeze, ramp_steps=max(2 * freeze, 1))
    job = FitJob(style, tuple(corpus or ()), tuple(dialogues or ()), method, settings, out, resume, checkpoint, shape)
    data = job.gather()
    if method == "critic":
        from kasdg.training.critic import fit_critic

        correlation = fit_critic(job.starting_point, job.folder, data.unpaired)
        print(f"The critic's correlation with held-out ratings is {correlation:.2f}. Saved to {job.folder}")
        return

    from kasdg.training import fit as training

    leads = os.environ.get("RANK", "0") == "0"  # among several processes, one speaks
    before = _samples(job, job.starting_point) if leads and not settings.from_scratch else []
    stop = Event()

    def save_on_interrupt(record: dict[str, float]) -> None:
        signal.signal(signal.SIGINT, lambda *_: stop.set())  # before the first step there is nothing to save

    handler = signal.getsignal(signal.SIGINT)
    try:
        result = training.fit(job, data, stop, save_on_interrupt)
    finally:
        signal.signal(signal.SIGINT, handler)
    if leads:
        _report(job, result, before)


def _recipe(
    backbone: str | None, method: str, preset: str, ablation: str | None
) -> tuple[ModelConfig | BartConfig, TrainConfig]:
    on_bart_only = preset == "paper" or ablation is not None
    backbone = backbone or ("bart" if on_bart_only or method not in _METHODS["chat"] else "chat")
    if method not in _METHODS[backbone]:
        raise KasdgError(f"The {backbone} backbone has no method {method!r}. It has {', '.join(_METHODS[backbone])}.")
    if on_bart_only and (backbone == "chat" or method == "backward"):
        raise KasdgError("--preset paper and --ablation are for the systems on the bart backbone.")
    if method == "backward":
        return BartConfig(method=method) if backbone == "bart" else ModelConfig(), PRESETS[method]
    if backbone == "bart":
        return bart_recipe(method, preset, ablation)
    return ModelConfig(), PRESETS[method if method == "preference" else preset]


def _report(job: "FitJob", result: "FitResult", before: list[str]) -> None:
    if result.interrupted:
        print(f"Stopped at step {result.steps} and saved to {result.folder}. Add --resume to continue.")
        raise typer.Exit(_INTERRUPTED)
    print(f"Validation loss: {result.loss_before:.4f} before, {result.loss_after:.4f} after {result.steps} steps.")
    if not result.improved:
        print("Nothing improved, so the checkpoint keeps the starting weights.")
    for index, text in enumerate(_samples(job, result.folder) if job.method != "backward" else []):
        earlier = f"\n  before: {before[index]}" if before else ""
        print(f"\n> {_SAMPLE_MESSAGES[index]}{earlier}\n  after:  {text}")
    print(f"\nSaved to {result.folder}")


def _samples(job: "FitJob", checkpoint: Path) -> list[str]:
    from kasdg.chatbot import Chatbot
    from kasdg.model.checkpoint import read_config
    from kasdg.requests import make_request
    from kasdg.styles.library import style_names
    from kasdg.training.data import EVERY_STYLE

    config = read_config(checkpoint)
    served = [name for name in getattr(config, "styles", None) or ["holmes"] if name in style_names()]
    styles = served[:1] if job.style == EVERY_STYLE else [job.style]
    system = system_of(config) or "kasdg"
    requests = [make_request(message, style, seed=0) for style in styles for message in _SAMPLE_MESSAGES]
    return [reply.text for reply in Chatbot.load(checkpoint, system=system).replies(requests, system)]
