"""A pretrained dialogue language model, such as DialoGPT, run by the library as it is."""

from collections.abc import Callable, Sequence

import torch
from transformers import AutoModelForCausalLM, DynamicCache

from kasdg.model.decoding import StepOutput
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch, load_tokenizer
from kasdg.model.sequences import Padded
from kasdg.model.token_format import TokenFormat

_CONTEXT_TOKENS = 256


class DialogueLm:
    def __init__(self, name: str, hardware: Hardware) -> None:
        folder, self.hardware = fetch(name, tokenizer="*.json"), hardware  # DialoGPT's is in GPT-2's older form
        network = AutoModelForCausalLM.from_pretrained(folder, dtype=hardware.dtype, trust_remote_code=False)
        self.network = network.to(hardware.device)
        end = self.network.config.eos_token_id
        self.format = TokenFormat(load_tokenizer(folder).backend_tokenizer, end, end)

    def prompt(self, turns: Sequence[str]) -> list[int]:
        return self.format.joined(turns, _CONTEXT_TOKENS)


class DialogueLmSteps:
    """A `Step`. It reads each prompt but for its last token, which is the job's first."""

    def __init__(self, model: DialogueLm, prompts: Sequence[list[int]], pause: Callable[[], None]) -> None:
        self.model, self.pause, self.cache = model, pause, DynamicCache()
        context = Padded.of_tokens([prompt[:-1] for prompt in prompts], model.hardware.device, side="left")
        self.mask = context.mask
        self._run(context.values)

    def __call__(self, parents: list[int], tokens: list[int]) -> StepOutput:
        self.pause()
        rows = torch.tensor(parents, device=self.mask.device)
        self.cache.batch_select_indices(rows)
        self.mask = torch.cat([self.mask[rows], self.mask.new_ones(len(rows), 1)], dim=1)
        logits = self._run(rows.new_tensor(tokens)[:, None])
        return StepOutput(logits, logits.new_zeros(len(rows)), logits.new_zeros(len(rows), 0))

    def _run(self, tokens: torch.Tensor) -> torch.Tensor:
        positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = self.model.network(
            tokens, attention_mask=self.mask, position_ids=positions, cache=self.cache, logits_to_keep=1
        )
        return output.logits[:, -1]
