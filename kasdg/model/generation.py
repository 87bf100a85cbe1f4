"""Each backbone, a token at a time."""

from collections import Counter
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from kasdg.model.bart import BartModel
from kasdg.model.bart_decoder import Reading
from kasdg.model.chat import ChatModel
from kasdg.model.decoding import StepOutput
from kasdg.model.sequences import Padded
from kasdg.model.style_attention import StyleMemory


class ChatSteps:
    """A `Step`. It reads each prompt but for its last token, which is the job's first.

    A job's drafts are a tree in one row of the cache. They share its prompt, and any tokens that they begin with.
    """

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
        self.cache = model.read([prompt[:-1] for prompt in prompts])
        self.tips = list(range(len(prompts)))  # each draft's last node
        self.rows, self.paths = list(self.tips), self.cache.mask  # each last node's row, and the tokens up to it

    def __call__(self, parents: list[int], tokens: list[int]) -> StepOutput:
        self.pause()
        wanted = [(self.tips[parent], token) for parent, token in zip(parents, tokens, strict=True)]
        nodes = sorted(set(wanted))
        self.tips = [nodes.index(node) for node in wanted]
        output = self._grow([node for node, _ in nodes], [token for _, token in nodes])
        tips = torch.tensor(self.tips, device=output.logits.device)
        return StepOutput(*(part.index_select(0, tips) for part in (output.logits, output.gates, output.states)))

    def _grow(self, parents: list[int], tokens: list[int]) -> StepOutput:
        model, device = self.model, self.model.hardware.device
        counts = Counter(self.rows[parent] for parent in parents)
        if len(counts) < len(self.cache.mask):
            live = torch.tensor(list(counts), device=device)
            self.cache, self.recall = self.cache.select(live), self.recall.index_select(0, live)
            self.memories = {depth: memory.select(live) for depth, memory in self.memories.items()}
        self.rows = [row for row, count in enumerate(counts.values()) for _ in range(count)]
        new = Padded.of(torch.tensor(tokens).split(list(counts.values())), device)
        past, width = self.paths[parents], new.mask.shape[1]
        self.paths = torch.cat([past, F.one_hot(new.mask.nonzero()[:, 1], width).bool()], dim=1)
        follows = past.new_zeros(*new.mask.shape, self.paths.shape[1])
        follows[new.mask] = F.pad(past, (0, width))
        decoded = model.decode(model.llama.embed(new.values), new.mask, self.cache, model.whole, self.memories, follows)
        states = torch.stack([decoded.states, decoded.inner], dim=2)[new.mask]
        return StepOutput(model.llama.head(states[:, 0]) + self.recall[self.rows], decoded.gates[new.mask], states)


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
