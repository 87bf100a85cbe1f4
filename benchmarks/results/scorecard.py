"""Reply quality, and where the style comes from, by an outside scorecard."""

import random
import runpy
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from torch import Tensor

from benchmarks.results.store import Store, table
from kasdg import Decoding, Reply, pipeline
from kasdg.config import BUILT_IN_STYLES, benchmark_decoding
from kasdg.corpus.documents import read_sentences
from kasdg.model.hardware import best_hardware
from kasdg.requests import make_request
from kasdg.storage import shipped
from kasdg.styles.library import add_style, load_style, style_names
from kasdg.systems import SYSTEMS, System
from kasdg.training.banks import TrainingBank
from kasdg.training.fit import build_objective, fit
from kasdg.training.job import FitJob
from kasdg.turn import Turn

STYLES = ("holmes", "arxiv", "formal", "informal")
VOICES = ("twain", "ohenry", "pepys", "poe", "dickinson")
_OTHER = {"formal": "informal", "informal": "formal", "arxiv": "holmes", "holmes": "arxiv"}
_DRAWS = 3


def _with_other_sentences(turn: Turn) -> list[Reply]:
    """The corpus vector, the lexicon and the ranking stay the style's own; only retrieval reads another bank."""
    swapped = turn.asking([replace(r, styles={_OTHER[r.style]: 1.0}) for r in turn.requests], turn.model)
    pairs = zip(pipeline.consult(turn), swapped.retrieved, strict=True)
    return pipeline.write(turn, [replace(known, retrieved=found) for known, found in pairs])


class Scorecard:
    def __init__(self, store: Store, program: Path, everyday: Path, others: Path) -> None:
        SYSTEMS["other-sentences"] = System("", _with_other_sentences)
        self.store, self.judge = store, runpy.run_path(str(program))
        self.lists = {"everyday": self.judge["read_lines"](everyday), "others": self.judge["read_lines"](others)}

    def built_in(self) -> str:
        rows = [
            self._row(f"{figure.title()}, {len(lines)} messages", figure, "kasdg", name)
            for figure in ("joint", "opening")
            for name, lines in self.lists.items()
        ]
        return table(["", *STYLES, "Mean"], rows)

    def sources(self) -> str:
        labels = {"kasdg": "As shipped", "other-sentences": "Another style's sentences", "gate-shut": "The gate shut"}
        return table(["", *STYLES, "Mean"], [self._row(label, "style", name) for name, label in labels.items()])

    def systems(self, names: Sequence[str]) -> str:
        return table(["System", *STYLES, "Mean"], [self._row(f"`{name}`", "joint", name) for name in names])

    def voices(self) -> str:
        labels = {"kasdg": "With no training", "fitted": "After the default `fit`"}
        return table(["", *VOICES, "Mean"], [self._row(text, "joint", n, styles=VOICES) for n, text in labels.items()])

    def retrieval(self) -> str:
        losses = {style: self.store.kept(f"retrieval-{style}", partial(_retrieval_losses, style)) for style in STYLES}
        rows = [
            [style, f"{own[0]:.4f}", f"{statistics.mean(own[1:]):.4f} ± {statistics.stdev(own[1:]):.4f}"]
            for style, own in losses.items()
            if own
        ]
        return table(["Style", "Nearest", "Random"], rows)

    def _row(
        self, label: str, figure: str, condition: str, messages: str = "everyday", styles: Sequence[str] = STYLES
    ) -> list[object]:
        names = {style: f"card-{messages}-{condition}-{style}" for style in styles}
        kept = [
            self.store.kept(name, partial(self._score, messages, condition, style)) for style, name in names.items()
        ]
        values = [own and own[figure] for own in kept]
        return [label, *values, None if None in values else round(statistics.mean(values), 1)]

    def _score(self, messages: str, condition: str, style: str) -> dict[str, Any]:
        built_in, voice = style in BUILT_IN_STYLES, self.store.data / "voices" / f"{style}.txt.gz"
        if style not in style_names():
            add_style(style, read_sentences([voice]))
        lines = self.lists[messages]
        rows = [{"context": c, "reply": r} for c, r in zip(lines, self._replies(lines, condition, style), strict=True)]
        corpus = self.judge["style_corpus"](style) if built_in else self.judge["read_lines"](voice)
        return self.judge["score"](rows, style if built_in else None, corpus, load_style(style).texts) | {"rows": rows}

    def _replies(self, lines: list[str], condition: str, style: str) -> list[str]:
        """A condition is a system's name, or one of those below."""
        system = condition if condition in SYSTEMS else "kasdg"
        chatbot = self.store.chatbot
        decoding = (
            Decoding(strength=float(condition != "gate-shut")) if system == "kasdg" else benchmark_decoding(system)
        )
        if condition == "fitted":
            job = FitJob(style, out=self.store.out / f"fitted-{style}")
            chatbot = chatbot.using(fit(job, job.gather()).folder)
        requests = [make_request(line, style, seed=seed, decoding=decoding) for seed, line in enumerate(lines)]
        return [reply.text for reply in chatbot.replies(requests, system)]


def _retrieval_losses(style: str) -> list[float]:
    """The validation loss with the nearest sentences, and then with each of several random draws."""
    job, rng = FitJob(style, out=shipped("chat")), random.Random(0)  # the folder is read, never written
    objective, nearest = build_objective(job, job.gather(), best_hardware()), TrainingBank.nearest

    def at_random(bank: TrainingBank, query: Tensor, reply: str, embedding: Tensor, count: int) -> list[int]:
        return rng.sample(range(len(bank.texts)), count)

    losses = []
    for search in [nearest, *[at_random] * _DRAWS]:
        with patch.object(TrainingBank, "nearest", search):
            losses.append(objective.validate())
    return losses
