"""Training on the BART backbone: every method gets the same dialogues and style sentences, and names its losses."""

import random
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import torch
from torch import Tensor, nn

from kasdg.baselines import kasdg_bart, mtask, rag, s2s, s2s_bt, s2s_lm, srjt, styledgpt
from kasdg.baselines.seq2seq import Found, Lesson, Losses
from kasdg.config import BartConfig, TrainConfig
from kasdg.corpus.starter import is_held_out
from kasdg.errors import KasdgError
from kasdg.model.backward import BackwardModel
from kasdg.model.bart import BartModel, Example
from kasdg.model.checkpoint import trained_parameters
from kasdg.model.losses import ramp
from kasdg.storage import fingerprint
from kasdg.styles.embedder import Embedder
from kasdg.training.back_translation import draw_sentences, pseudo_exchanges
from kasdg.training.banks import TrainingBank
from kasdg.training.data import TrainingData
from kasdg.training.schedule import visit

METHODS: dict[str, Callable[[Lesson], Losses]] = {
    "kasdg": kasdg_bart.losses,
    "srjt": srjt.losses,
    "s2s": s2s.losses,
    "s2s-lm": s2s_lm.losses,
    "mtask": mtask.losses,
    "s2s-bt": s2s_bt.losses,
    "rag": rag.losses,
    "styledgpt": styledgpt.losses,
}
_VALIDATION_BATCHES = 4
_BACKWARD_PAIRS = 4  # of a batch, for a backward adapter that has been trained beforehand
_CALIBRATION_SENTENCES = 48  # of each style


class BartObjective:
    kind = "bart"

    def __init__(
        self, model: BartModel, data: TrainingData, settings: TrainConfig, backward: BackwardModel | None = None
    ) -> None:
        self.model, self.settings, self.backward = model, settings, backward
        self.identity = fingerprint(repr(data), repr(model.config))
        pairs = {e.turns: Example(e.turns, reply) for e in data.exchanges for reply in e.replies.values()}.values()
        self.pairs = [pair for pair in pairs if not is_held_out(pair.turns[-1])]
        self.batches = self._batches(self.pairs)
        held_out = [pair for pair in pairs if is_held_out(pair.turns[-1])]
        self.validation = self._batches(held_out[: _VALIDATION_BATCHES * settings.batch_size])
        self.texts, self.held_out_texts = (
            {style: [text for text in texts if is_held_out(text) == held] for style, texts in data.unpaired.items()}
            for held in (False, True)
        )
        if not (self.batches and self.validation and all(self.held_out_texts.values())):
            raise KasdgError(
                "There is too little to set any aside for validation: give a few hundred pairs and sentences."
            )
        self._bank = cache(self._build_bank)

    @property
    def config(self) -> BartConfig:
        return self.model.config

    def parameters(self) -> dict[str, nn.Parameter]:
        return trained_parameters(model=self.model, backward=self.backward if self._is_joint else None)

    def tensors(self) -> dict[str, Tensor]:
        return self.model.tensors()

    @torch.no_grad()
    def calibrate(self) -> None:
        """Record the mean and spread of the encoder's states, which selection reads standardised."""
        groups = [*self.texts.values(), [pair.reply for pair in self.pairs]]
        states = torch.cat(self.model.encode([t for texts in groups for t in texts[:_CALIBRATION_SENTENCES]])).float()
        self.model.added.mean.copy_(states.mean(dim=0).half())
        self.model.added.deviation.copy_((states.std(dim=0) + 1e-3).half())

    def losses(self, step: int, rng: random.Random) -> Losses:
        settings = self.settings
        self.model.train(not self.config.lora_rank)  # dropout, when every weight is trained
        pairs = self.batches[visit(step, len(self.batches), settings.seed)]
        weight = ramp(step + 1, settings.freeze_steps, settings.ramp_steps)
        losses = self._lesson_losses(pairs, self.texts, weight, rng, settings.retrieve_by_response)
        if self.backward and self._is_joint:
            few = pairs[:_BACKWARD_PAIRS] if self.config.lora_rank else pairs
            losses["backward"] = self.backward.loss([pair.reply for pair in few], [pair.turns[-1] for pair in few])
        terms = [loss * (weight if name.startswith("pseudo") else 1) for name, loss in losses.items()]
        return losses | {"total": torch.stack(terms).sum()}

    @torch.no_grad()
    def validate(self) -> float:
        """The method's own losses on held-out text, with retrieval by context."""
        self.model.eval()
        torch.manual_seed(0)
        rng = random.Random(0)
        batches = [self._lesson_losses(pairs, self.held_out_texts, 1.0, rng, 0.0) for pairs in self.validation]
        names = {name for losses in batches for name in losses}  # a batch may have lost all its pseudo pairs
        return sum(torch.stack([b[name] for b in batches if name in b]).mean().item() for name in sorted(names))

    @property
    def _is_joint(self) -> bool:
        return self.settings.back_translation == "joint" and self.config.method != "rag"

    def _lesson_losses(
        self, pairs: list[Example], texts: dict[str, list[str]], weight: float, rng: random.Random, by_response: float
    ) -> Losses:
        drawn = draw_sentences(texts, self.settings.batch_size, rng) if texts else []
        lesson = Lesson(
            self.model,
            self.settings,
            pairs,
            [Example((), text, style) for style, text in drawn],
            lambda: self._back_translate(drawn) if weight else [],
            lambda examples: self._retrieve(examples, [rng.random() < by_response for _ in examples]),
        )
        with self.model.hardware.autocast():
            return METHODS[self.config.method](lesson)

    def _back_translate(self, drawn: list[tuple[str, str]]) -> list[Example]:
        if self.backward is None:  # the nearest real context stands in
            rows = self._contexts.index.search(self._embedder([text for _, text in drawn]), 1)[1][:, 0].tolist()
            return [
                Example((self._contexts.texts[r],), text, style) for r, (style, text) in zip(rows, drawn, strict=True)
            ]
        draws = self.settings.pseudo_draws  # fewer sentences, so that every method sees as many examples
        repeated = drawn[: max(len(drawn) // draws, 1)] * draws
        exchanges = pseudo_exchanges(self.backward, repeated, self.settings.pseudo_beams)
        return [Example(e.turns, text, style) for e in exchanges for style, text in e.replies.items()]

    def _retrieve(self, examples: Sequence[Example], by_response: list[bool]) -> list[Found]:
        contexts, replies = self._embedder([e.turns[-1] for e in examples] + [e.reply for e in examples]).chunk(2)
        found = []
        for example, context, reply, flag in zip(examples, contexts, replies, by_response, strict=True):
            bank = self._bank(example.style)
            rows = bank.nearest(reply if flag else context, example.reply, reply, self.config.retrieved)
            found.append(self._found(bank, rows, bank.embeddings[rows] @ (reply if flag else context)))
        return found

    def _found(self, bank: TrainingBank, rows: list[int], scores: Tensor) -> Found:
        texts = [bank.texts[row] for row in rows]
        if self.model.trains_encoder:
            return Found(texts, scores, lambda: self.model.encode(texts))
        return Found(texts, scores, lambda: [bank.states[row] for row in rows])

    def _build_bank(self, style: str) -> TrainingBank:
        """Plain dialogue retrieves from its own responses."""
        texts = self.texts[style] if style else [pair.reply for pair in self.pairs[: self.settings.real_sentences]]
        return TrainingBank(texts, self.model, self._embedder)

    @cached_property
    def _contexts(self) -> TrainingBank:
        return TrainingBank([pair.turns[-1] for pair in self.pairs], self.model, self._embedder)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.config.retriever, self.model.hardware)

    def _batches(self, pairs: Sequence[Example]) -> list[list[Example]]:
        """Pairs of like length go together, so that little is padding."""
        ordered = sorted(pairs, key=lambda pair: (len("".join(pair.turns)) // 30, len(pair.reply)))
        size = self.settings.batch_size
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]
