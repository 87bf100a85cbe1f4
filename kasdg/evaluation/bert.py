"""The BERT style classifier. It is trained on first use and cached, and it never ranks replies."""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from transformers import AutoModelForSequenceClassification
from transformers.utils import logging

from kasdg.model.cache import cached_tensor
from kasdg.model.hardware import best_hardware
from kasdg.model.hub import fetch, load_tokenizer
from kasdg.model.lora import add_lora
from kasdg.progress import in_chunks
from kasdg.storage import fingerprint

_BATCH = 32
_MAX_TOKENS = 48
_HELD_OUT = 10  # one text in this many


class StyleBert:
    """Tells `positive` texts from `negative` ones. `accuracy` is balanced, on texts that it was not trained on."""

    def __init__(self, positive: Sequence[str], negative: Sequence[str], name: str) -> None:
        folder, self._hardware = fetch(name), best_hardware()
        logging.set_verbosity_error()  # the classification head is new, as intended
        torch.manual_seed(0)
        self._tokenizer = load_tokenizer(folder)
        self._network = AutoModelForSequenceClassification.from_pretrained(
            folder, num_labels=2, attn_implementation="eager", trust_remote_code=False
        )
        add_lora(self._network, ["query", "value"], rank=8)
        self._network.classifier.requires_grad_(True)
        self._network.to(self._hardware.device).eval()
        self._trained = [p for p in self._network.parameters() if p.requires_grad]
        classes = (negative, positive)
        examples = [(t, label) for label, texts in enumerate(classes) for i, t in enumerate(texts) if i % _HELD_OUT]
        weights = cached_tensor(f"bert-{fingerprint(name, repr(examples))}", lambda: self._train(examples))
        vector_to_parameters(weights.to(self._hardware.device), self._trained)
        wrong, right = (torch.tensor(self.probability(texts[::_HELD_OUT])).gt(0.5).float().mean() for texts in classes)
        self.accuracy = (right + 1 - wrong).item() / 2

    @torch.no_grad()
    def probability(self, texts: Sequence[str]) -> list[float]:
        """For each text, the chance that it is in the style."""
        chunks = in_chunks(texts, _BATCH, "Judging style")
        return [p for chunk in chunks for p in self._logits(chunk).softmax(dim=-1)[:, 1].tolist()]

    def _train(self, examples: list[tuple[str, int]]) -> Tensor:
        rng = random.Random(0)
        examples.sort(key=lambda example: len(example[0]) * rng.uniform(0.5, 1.5))  # less padding, yet mixed classes
        batches = [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]
        rng.shuffle(batches)
        optimizer = torch.optim.AdamW(self._trained, lr=1e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches))
        for (batch,) in in_chunks(batches, 1, "Training the BERT judge"):
            labels = torch.tensor([label for _, label in batch], device=self._hardware.device)
            F.cross_entropy(self._logits([text for text, _ in batch]), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        return parameters_to_vector(self._trained).detach()

    def _logits(self, texts: Sequence[str]) -> Tensor:
        batch = self._tokenizer(list(texts), padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        with self._hardware.autocast():
            return self._network(**batch.to(self._hardware.device)).logits.float()
