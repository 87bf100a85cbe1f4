"""The papers' benchmarks and ablations, with the published figures beside ours."""

import random
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from benchmarks.results.store import Store, table
from kasdg import Chatbot, Decoding
from kasdg.config import bart_recipe, benchmark_decoding
from kasdg.corpus.dialogues import read_pairs
from kasdg.corpus.text import read_text, words
from kasdg.evaluation.scores import Judges
from kasdg.evaluation.test_sets import Benchmark, read_benchmark
from kasdg.resources import Resources
from kasdg.styles.style import Style
from kasdg.training.fit import fit
from kasdg.training.job import FitJob

BANK_SENTENCES = 8000
DIALOGUES = ("empathetic_dialogues", "byu_chitchat", "synthetic_persona_chat")
_FIGURES = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "rouge_l": "ROUGE-L",
    "dist2": "Dist-2",
    "style": "Style",
    "relevance": "Relevance",
    "echo": "Echo",
}
# BLEU-1, BLEU-2, ROUGE-L, Dist-2 and style, from Tables 1, 2, 4 and 8 of the KASDG paper.
_PUBLISHED: dict[str, dict[str, tuple[object, ...]]] = {
    "holmes": {"KASDG": (36.86, 13.21, 22.82, 0.553, 86.81), "StyleDGPT": (29.58, 10.15, 17.10, 0.452, "")},
    "arxiv": {"KASDG": (35.11, 15.02, 27.25, 0.614, "0.948 (intensity)"), "StyleDGPT": (19.04, 5.74, 12.49, 0.614, "")},
    "formal": {"KASDG": (18.4, 2.85, "", 45.7, 96.9), "SRJT": (15.1, 1.71, "", 43.4, 97.3)},
    "informal": {"KASDG": (9.48, 1.66, "", 63.5, 71.0), "SRJT": (6.96, 0.67, "", 49.4, 69.4)},
}
_PUBLISHED_ABLATIONS = {
    "base": "35.32, 11.90",
    "cl": "36.36, 12.64",
    "kl": "34.88, 12.33",
    "srkl": "36.77, 12.55",
    "whole": "36.86, 13.21",
    "no-bt": "31.43, 7.98",
    "fixbt-c": "32.62, 11.00",
    "fixbt-r": "36.23, 14.95",
    "rag": "24.55, 11.35",
}


class Papers:
    def __init__(self, store: Store, contexts: int, ablation_steps: int) -> None:
        self.store, self.contexts, self.ablation_steps = store, contexts, ablation_steps
        self._judges, self._bank = cache(self._train_judges), cache(self._sample_bank)

    def benchmark(self, style: str, systems: Sequence[str]) -> str:
        rows: list[list[object]] = [[f"{name}, as published", *own, "", ""] for name, own in _PUBLISHED[style].items()]
        protocol, writers = self._test(style).protocol, dict[str, Callable[[], list[str]]]()
        for name in systems:
            decoding = benchmark_decoding(name, protocol)
            writers[f"`{name}`"] = partial(self._write, style, name, decoding)
            if name == "kasdg" and decoding != Decoding():
                writers["`kasdg`, chat's settings"] = partial(self._write, style, name, Decoding())
        writers["echo"] = lambda: [case.context.split(" EOS ")[-1] for case in self._test(style).cases]
        kept = {
            label: self._scores("-".join(["paper", style, *words(label)]), style, write)
            for label, write in writers.items()
        }
        rows += [[label, *_cells(scores)] for label, scores in kept.items()]
        judge = kept["echo"] and f"The BERT judge's held-out accuracy is {kept['echo']['bert_accuracy']['value']:.1f}%."
        return f"{table(['System', *_FIGURES.values()], rows)}\n\n{judge or ''}"

    def ablations(self) -> str:
        rows = [
            [f"`{name}`", published, *_cells(self._scores(f"ablation-{name}", "holmes", partial(self._ablate, name)))]
            for name, published in _PUBLISHED_ABLATIONS.items()
        ]
        return table(["Ablation", "Published BLEU-1, 2", *_FIGURES.values()], rows)

    def _scores(self, name: str, style: str, write: Callable[[], list[str]]) -> Any:
        def measure() -> dict[str, Any]:
            replies = write()
            scores = self._judges(style).score(self._test(style), replies)
            return {figure: asdict(score) for figure, score in scores.items()} | {"replies": replies}

        return self.store.kept(name, measure)

    def _write(self, style: str, system: str, decoding: Decoding, chatbot: Chatbot | None = None) -> list[str]:
        chatbot = chatbot or self.store.chatbot
        chatbot.resources.substitutes[style] = self._bank(style)
        try:
            return [reply.text for reply in chatbot.replies(self._test(style).requests(style, 0, decoding), system)]
        finally:
            chatbot.resources.substitutes.clear()

    def _ablate(self, name: str) -> list[str]:
        method, system = ("rag", "rag") if name == "rag" else ("kasdg", "kasdg-bart")
        shape, settings = bart_recipe(method, "default", None if name in ("whole", "rag") else name)
        steps, data = self.ablation_steps, self.store.data
        settings = replace(
            settings, steps=steps, validate_every=steps, ramp_steps=max(steps // 10, 1), real_dialogues=3000
        )
        dialogues = tuple(data / "dialogue" / f"{source}.jsonl.gz" for source in DIALOGUES)
        corpus, out = data / "styles" / "holmes.txt.gz", self.store.out / f"ablation-{name}"
        job = FitJob("holmes", (corpus,), dialogues, method, settings, out, model=shape)
        chatbot = Chatbot(Resources(self.store.chatbot.resources.hardware), fit(job, job.gather()).folder)
        return self._write("holmes", system, benchmark_decoding(system), chatbot)

    def _test(self, style: str) -> Benchmark:
        name = "formal" if style == "informal" else style
        whole = read_benchmark(self.store.data / "benchmarks" / f"{name}_dev.tsv", style)
        return replace(whole, cases=random.Random(0).sample(whole.cases, min(self.contexts, len(whole.cases))))

    def _sample_bank(self, style: str) -> Style:
        lines = read_text(self.store.data / "styles" / f"{style}.txt.gz").splitlines()
        return Style.of(style, random.Random(0).sample(lines, BANK_SENTENCES), style)

    def _train_judges(self, style: str) -> Judges:
        """Formal and informal are set against each other; Holmes and arXiv against conversation, as in the papers."""
        if other := {"formal": "informal", "informal": "formal"}.get(style):
            return Judges(self._bank(style).texts, self._bank(other).texts)
        pairs = read_pairs(self.store.data / "dialogue" / "byu_chitchat.jsonl.gz")
        return Judges(self._bank(style).texts, [pair.response for pair in pairs])


def _cells(scores: dict[str, Any] | None) -> list[str | None]:
    def cell(value: float, interval: list[float] | None) -> str:
        return f"{value:.1f} ± {(interval[1] - interval[0]) / 2:.1f}" if interval else f"{value:.3g}"

    return [cell(**scores[figure]) for figure in _FIGURES] if scores else [None, *[""] * (len(_FIGURES) - 1)]
