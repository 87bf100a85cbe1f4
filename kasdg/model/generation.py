"""The chat model, a token at a time."""

from collections.abc import Callable, Sequence

import torch

from kasdg.model.chat import ChatModel
from kasdg.model.decoding import StepOutput
from kasdg.model.sequences import Padded
from kasdg.model.style_attention import StyleMemory


class ChatSteps:
    """A `Step`. It reads each prompt but for its last token, which is the job's first."""

    def __init__(
        self,
        model: ChatModel,
        prompts: Sequence[list[int]],
        memories: dict[int, StyleMemory],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.model, self.memories, self.pause = model, memories, pause
        self.cache = model.new_cache(len(prompts))
        context = Padded.of_tokens([prompt[:-1] for prompt in prompts], model.hardware.device, side="left")
        model.llama.run(model.llama.embed(context.values), context.mask, self.cache, model.whole)

    def __call__(self, parents: list[int], tokens: list[int]) -> StepOutput:
        self.pause()
        model, device = self.model, self.model.hardware.device
        if parents != list(range(len(self.cache.mask))):
            rows = torch.tensor(parents, device=device)
            self.cache = self.cache.select(rows)
            self.memories = {depth: memory.select(rows) for depth, memory in self.memories.items()}
        x = model.llama.embed(torch.tensor(tokens, device=device)[:, None])
        mask = torch.ones(len(tokens), 1, dtype=torch.bool, device=device)
        decoded = model.decode(x, mask, self.cache, model.whole, self.memories)
        states = decoded.states[:, 0]
        return StepOutput(model.llama.head(states), decoded.gates[:, 0], torch.stack([states, decoded.inner[:, 0]], 1))
