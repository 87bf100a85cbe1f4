"""The backward model: BART with an adapter that learns P(context | response)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import BatchEncoding, GenerationConfig

from kasdg.config import BackwardConfig
from kasdg.model.checkpoint import Checkpoint, restore
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch, load_tokenizer
from kasdg.model.pretrained_bart import trainable_bart, trained_tensors

MAX_TOKENS = 48


class BackwardModel(nn.Module):
    def __init__(self, config: BackwardConfig, hardware: Hardware) -> None:
        super().__init__()
        folder = fetch(config.backbone)
        self.config, self.hardware = config, hardware
        self.tokenizer = load_tokenizer(folder)
        self.bart = trainable_bart(folder, hardware, config.lora_rank)
        # bart-base's own settings ask for beams and repeat blocking, and would fill in whatever is left unsaid.
        self.bart.generation_config = GenerationConfig(
            max_new_tokens=24,
            decoder_start_token_id=self.bart.config.decoder_start_token_id,
            forced_bos_token_id=self.tokenizer.bos_token_id,
            eos_token_id=self.tokenizer.eos_token_id,
            pad_token_id=self.tokenizer.pad_token_id,
        )

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, hardware: Hardware) -> "BackwardModel":
        assert isinstance(checkpoint.config, BackwardConfig)
        model = cls(checkpoint.config, hardware)
        restore(model.tensors(), checkpoint.tensors)
        return model

    def tensors(self) -> dict[str, Tensor]:
        return trained_tensors(self)

    def loss(self, responses: Sequence[str], contexts: Sequence[str]) -> Tensor:
        """Eq. 2."""
        target = self._tokenize(contexts)
        labels = target.input_ids.masked_fill(target.attention_mask == 0, -100)
        with self.hardware.autocast():
            return self.bart(**self._tokenize(responses), labels=labels).loss

    @torch.no_grad()
    def guess_contexts(self, responses: Sequence[str], beams: int = 0) -> list[str]:
        """By beam search, or with no beams by top-k sampling."""
        search = {"num_beams": beams} if beams else {"do_sample": True, "top_k": 20, "temperature": 0.7}
        with self.hardware.autocast():
            tokens = self.bart.generate(**self._tokenize(responses), **search)
        return [text.strip() for text in self.tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    def _tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        batch = self.tokenizer(list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        return batch.to(self.hardware.device)
