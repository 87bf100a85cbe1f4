"""Each backbone, a token at a time."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from kasdg.model.bart import BartModel
from kasdg.model.bart_decoder import Reading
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
        recall: Tensor | None = None,
    ) -> None:
        self.model, self.memories, self.pause = model, memories, pause
        self.recall = torch.zeros(len(prompts), 1, device=model.hardware.device) if recall is None else recall
        self.cache = model.new_cache(len(prompts))
        context = Padded.of_tokens([prompt[:-1] for prompt in prompts], model.hardware.device, side="left")
        model.llama.run(model.llama.embed(context.values), context.mask, self.cache, model.whole)

    def __call__(self, parents: list[int], tokens: list[int]) -> StepOutput:
        self.pause()
        model, device = self.model, self.model.hardware.device
        if parents != list(range(len(self.cache.mask))):
            rows = torch.tensor(parents, device=device)
            self.cache, self.recall = self.cache.select(rows), self.recall.index_select(0, rows)
            self.memories = {depth: memory.select(rows) for depth, memory in self.memories.items()}
        x = model.llama.embed(torch.tensor(tokens, device=device)[:, None])
        mask = torch.ones(len(tokens), 1, dtype=torch.bool, device=device)
        decoded = model.decode(x, mask, self.cache, model.whole, self.memories)
        states = decoded.states[:, 0]
        logits = model.llama.head(states) + self.recall
        return StepOutput(logits, decoded.gates[:, 0], torch.stack([states, decoded.inner[:, 0]], 1))


class BartSteps:
    """A `Step`. With a (jobs, n) `mixture`, each job has n rows of `reading`, and their probabilities are averaged."""

    def __init__(
        self,
        model: BartModel,
        reading: Reading,
        mixture: Tensor | None = None,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.model, self.reading, self.pause = model, reading, pause
        self.mixture = (torch.ones(len(reading.bias), 1) if mixture is None else mixture).to(model.hardware.device)

    def __call__(self, parents: list[int], tokens: list[int]) -> StepOutput:
        self.pause()
        model, device, (jobs, count) = self.model, self.model.hardware.device, self.mixture.shape
        if parents != list(range(jobs)):
            rows = [parent * count + offset for parent in parents for offset in range(count)]
            self.reading, self.mixture = self.reading.select(torch.tensor(rows, device=device)), self.mixture[parents]
        before = [] if self.reading.past else [model.format.end]
        inputs = torch.tensor([[*before, token] for token in tokens for _ in range(count)], device=device)
        states = model.decode(inputs, self.reading)[:, -1]
        logits = model.logits(states)
        if count > 1:
            logits = (
                (logits.float().softmax(dim=-1).unflatten(0, (-1, count)) * self.mixture[..., None]).sum(dim=1).log()
            )
        return StepOutput(logits, states.new_zeros(len(tokens)), states[::count])
