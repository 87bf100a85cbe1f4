"""The KASDG objective (Eq. 14 and 15) on the chat backbone."""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.config import BUILT_IN_STYLES, ModelConfig, TrainConfig
from kasdg.corpus.starter import PLAIN, is_held_out
from kasdg.errors import KasdgError
from kasdg.model.chat import ChatModel, StyleInput
from kasdg.model.losses import forward_losses, ramp
from kasdg.model.sequences import Padded
from kasdg.storage import fingerprint
from kasdg.styles.embedder import Embedder
from kasdg.training.back_translation import PSEUDO_TAG, draw_sentences, pseudo_exchanges
from kasdg.training.backward_objective import BackwardObjective
from kasdg.training.banks import TrainingBank, calibrate
from kasdg.training.batches import Batch, make_batches
from kasdg.training.data import TrainingData
from kasdg.training.schedule import visit

_PSEUDO_SENTENCES = 24
# Who is who is content, not voice.
_PERSONS = ("i", "me", "my", "we", "us", "our", "you", "your", "he", "him", "his", "she", "her")
_PLAIN_WITH_GATE_SHUT = 0.75  # so that strength 0 gives a plain reply


class KasdgObjective:
    kind = "chat"

    def __init__(
        self,
        model: ChatModel,
        embedder: Embedder,
        data: TrainingData,
        settings: TrainConfig,
        backward: BackwardObjective | None = None,
    ) -> None:
        self.model, self.embedder, self.settings, self.backward = model, embedder, settings, backward
        self.identity = fingerprint(repr(data), repr(model.config), str(model.style.mean.tolist()))
        training = [exchange for exchange in data.exchanges if not exchange.held_out]
        written: dict[str, list[str]] = {}
        for exchange in training:
            for style, reply in exchange.replies.items():
                written.setdefault(style, []).append(reply)
        real = {style: [t for t in texts if not is_held_out(t)] for style, texts in data.unpaired.items()}
        if settings.from_scratch:
            calibrate(model, [*written.values(), *real.values()])
        self.written = {style: TrainingBank(texts, model, embedder) for style, texts in written.items()}
        self.real = {style: TrainingBank(texts, model, embedder) for style, texts in real.items()}
        self.style_words = None
        if real and settings.style_words:
            counts = model.count([text for texts in real.values() for text in texts])[: model.llama.vocabulary]
            forms = [space + form for word in _PERSONS for form in (word, word.title()) for space in ("", " ")]
            counts[[row[0] for row in model.format.encode_all(forms) if len(row) == 1]] = 0
            self.style_words = torch.from_numpy(counts).topk(settings.style_words).indices.to(model.hardware.device)
        self.batches = make_batches(training, model, embedder, settings.batch_tokens)
        held_out = [e for e in data.exchanges if e.held_out and e.replies.keys() <= written.keys() | real.keys()]
        self.validation = make_batches(held_out, model, embedder, settings.batch_tokens)
        if len(held_out) < 20 and backward:  # too few real pairs to judge by
            torch.manual_seed(settings.seed)
            sentences = [(style, t) for style, texts in data.unpaired.items() for t in texts if is_held_out(t)][:128]
            pseudo = pseudo_exchanges(backward.model, sentences) if sentences else []
            self.validation += make_batches(pseudo, model, embedder, settings.batch_tokens, PSEUDO_TAG)
        if not self.validation:
            raise KasdgError("There is too little text to set any aside for validation: give a few hundred sentences.")

    @property
    def config(self) -> ModelConfig:
        return self.model.config

    def parameters(self) -> dict[str, nn.Parameter]:
        return self.model.parameters() | (self.backward.parameters() if self.backward else {})

    def tensors(self) -> dict[str, Tensor]:
        return self.model.tensors()

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        """Eq. 15, a term at a time: most steps take real pairs, the others pseudo pairs and the backward loss."""
        every = self.settings.pseudo_every if self.batches else 1
        if self.backward is None or step % every < every - 1:
            count = step - step // every if self.backward else step
            return self.paired_losses(self.batches[visit(count, len(self.batches), self.settings.seed)], rng)
        losses = {"backward": self.backward.losses(step // every, rng)["total"]}
        weight = ramp(step + 1, self.settings.freeze_steps, self.settings.ramp_steps)
        drawn = draw_sentences({style: bank.texts for style, bank in self.real.items()}, _PSEUDO_SENTENCES, rng)
        if weight and (pseudo := pseudo_exchanges(self.backward.model, drawn)):
            batch = Batch(pseudo, self.model, self.embedder, PSEUDO_TAG)
            given = self._style_input(batch, rng, training=True, banks=[self.real[style] for style in batch.styles])
            losses["pseudo"] = self._forward_losses(batch, given)["total"]
        return losses | {"total": losses["backward"] + weight * losses.get("pseudo", 0)}

    def paired_losses(self, batch: Batch, rng: random.Random) -> dict[str, Tensor]:
        return self._forward_losses(batch, self._style_input(batch, rng, training=True))

    @torch.no_grad()
    def validate(self) -> float:
        """The negative log-likelihood of a held-out reply's token, with retrieval by context."""
        rng = random.Random(0)
        total = count = 0.0
        for batch in self.validation:
            given, tokens = self._style_input(batch, rng, training=False), batch.inputs.mask.sum().item()
            total += self._forward_losses(batch, given)["likelihood"].item() * tokens
            count += tokens
        return total / count

    def _style_input(
        self, batch: Batch, rng: random.Random, training: bool, banks: Sequence[TrainingBank] | None = None
    ) -> StyleInput:
        retrieved, texts, vectors, strengths = [], [], [], []
        for row, (style, reply) in enumerate(zip(batch.styles, batch.replies, strict=True)):
            bank = banks[row] if banks else self._choose_bank(style, rng)
            by_context, by_response = (embeddings[row] for embeddings in batch.embeddings)
            query = by_response if training and rng.random() < self.settings.retrieve_by_response else by_context
            rows = bank.nearest(query, reply, by_response, self.config.retrieved)
            retrieved.append(torch.cat([bank.states[i] for i in rows]))
            texts.append([bank.texts[i] for i in rows])
            dropped = training and rng.random() < self.settings.vector_dropout
            vectors.append(bank.corpus_vector(reply, by_response, rng) * (not dropped))
            strengths.append(float(style != PLAIN or (training and rng.random() > _PLAIN_WITH_GATE_SHUT)))
        device = self.model.hardware.device
        strength = torch.tensor(strengths, device=device)
        recall = self.model.recall(texts, strength)
        return StyleInput(batch.message_states, Padded.of(retrieved, device), torch.stack(vectors), strength, recall)

    def _choose_bank(self, style: str, rng: random.Random) -> TrainingBank:
        """A written reply is sometimes paired with the real text of its style, since users bring real text."""
        written, real = self.written.get(style), self.real.get(style)
        if written and real:
            return real if rng.random() < (0.15 if style in BUILT_IN_STYLES else 0.75) else written
        return written or self.real[style]

    def _predictions(self, batch: Batch, states: Tensor, recall: Tensor) -> tuple[Tensor, Tensor]:
        """A voice lies in its commonest words. Learning only which of those to pick leaves a reply's content alone."""
        head, mask = self.model.llama.head, batch.inputs.mask
        states, labels, owners = states[mask], batch.labels[mask], mask.nonzero()[:, 0]
        if self.style_words is None or batch.system != PSEUDO_TAG:
            return head(states) + recall.to(self.model.hardware.dtype)[owners], labels
        rows, choices = (labels[:, None] == self.style_words).nonzero().unbind(dim=1)
        logits = F.linear(states[rows], head.get_parameter("weight")[self.style_words])
        return logits + recall[:, self.style_words][owners[rows]], choices

    def _forward_losses(self, batch: Batch, given: StyleInput) -> dict[str, Tensor]:
        """Eq. 14."""
        model, mask = self.model, batch.inputs.mask
        with model.hardware.autocast():
            selection, memories = model.style(given)
            states = batch.decode(memories).states
            logits, labels = self._predictions(batch, states, given.recall)
            response = Padded(model.style.selector.project_response(states), mask).mean()
        likelihood = F.cross_entropy(logits, labels, reduction="none").float().sum() / max(len(labels), 1)
        return forward_losses(likelihood, selection, response, self.settings)
