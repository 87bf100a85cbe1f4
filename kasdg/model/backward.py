"""The backward model: BART with an adapter that learns P(context | response)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, BartForConditionalGeneration, BatchEncoding, GenerationConfig

from kasdg.config import BackwardConfig
from kasdg.model.checkpoint import Checkpoint, restore
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch
from kasdg.model.lora import MARKER, add_lora, lora_tensors

MAX_TOKENS = 48


class BackwardModel(nn.Module):
    def __init__(self, config: BackwardConfig, hardware: Hardware) -> None:
        super().__init__()
        folder = fetch(config.backbone)
        self.config, self.hardware = config, hardware
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        self.bart = BartForConditionalGeneration.from_pretrained(folder, dtype=hardware.dtype)
        # bart-base's own settings ask for beams and repeat blocking, and would fill in whatever is left unsaid.
        self.bart.generation_config = GenerationConfig(
            do_sample=True,
            top_k=20,
            temperature=0.7,
            max_new_tokens=24,
            decoder_start_token_id=self.bart.config.decoder_start_token_id,
            forced_bos_token_id=self.tokenizer.bos_token_id,
            eos_token_id=self.tokenizer.eos_token_id,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        add_lora(self.bart, ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"], config.lora_rank)
        self.to(hardware.device).eval()

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, hardware: Hardware) -> "BackwardModel":
        assert isinstance(checkpoint.config, BackwardConfig)
        model = cls(checkpoint.config, hardware)
        restore(model, checkpoint.tensors, MARKER)
        return model

    def tensors(self) -> dict[str, Tensor]:
        return lora_tensors(self)

    def loss(self, responses: Sequence[str], contexts: Sequence[str]) -> Tensor:
        """Eq. 2."""
        target = self._tokenize(contexts)
        labels = target.input_ids.masked_fill(target.attention_mask == 0, -100)
        with self.hardware.autocast():
            return self.bart(**self._tokenize(responses), labels=labels).loss

    @torch.no_grad()
    def guess_contexts(self, responses: Sequence[str]) -> list[str]:
        with self.hardware.autocast():
            tokens = self.bart.generate(**self._tokenize(responses))
        return [text.strip() for text in self.tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    def _tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        batch = self.tokenizer(list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        return batch.to(self.hardware.device)
