"""The `fit` command."""

import signal
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from kasdg.config import PRESETS, ModelConfig
from kasdg.errors import KasdgError


def fit(
    style: Annotated[str, typer.Option(help="The style to train, or 'all'.")],
    corpus: Annotated[list[Path] | None, typer.Option(help="More text in the style. Repeat for several files.")] = None,
    dialogues: Annotated[list[Path] | None, typer.Option(help="Conversations whose replies are in the style.")] = None,
    method: str = "kasdg",
    preset: str = "default",
    steps: int | None = None,
    minutes: float | None = None,
    out: Path | None = None,
    resume: bool = False,
) -> None:
    from kasdg.training import fit as training

    settings = PRESETS[preset]
    if steps or minutes:
        settings = replace(settings, steps=steps, minutes=minutes)
    job = training.FitJob(style, tuple(corpus or ()), tuple(dialogues or ()), method, settings, out, resume)
    stop = Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    print(training.fit(job, stop))
