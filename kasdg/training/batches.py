"""Exchanges as tensors. The replies to one context share its tokens, and the frozen layers run once."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from kasdg.corpus.starter import Exchange
from kasdg.model.chat import ChatModel, Decoded
from kasdg.model.llama import Cache
from kasdg.model.sequences import Padded
from kasdg.model.style_attention import StyleMemory
from kasdg.styles.embedder import Embedder
from kasdg.training.schedule import bucket


class Batch:
    """A row for each reply. `owner` says which context it answers."""

    def __init__(
        self, exchanges: Sequence[Exchange], model: ChatModel, embedder: Embedder, system: str | None = None
    ) -> None:
        self._model, self._embedder, self.system = model, embedder, system
        device = model.hardware.device
        self.messages = [exchange.turns[-1] for exchange in exchanges]
        self.styles = [style for exchange in exchanges for style in exchange.replies]
        self.replies = [reply for exchange in exchanges for reply in exchange.replies.values()]
        self.owner = torch.tensor([i for i, exchange in enumerate(exchanges) for _ in exchange.replies], device=device)
        prompts = [model.format.prompt(exchange.turns, system) for exchange in exchanges]
        tokens = model.format.encode_all(self.replies)
        # The prompt's last token predicts the reply's first, so it goes with the reply and is given the style.
        self.context = Padded.of_tokens([prompt[:-1] for prompt in prompts], device, side="left")
        self.inputs = Padded.of_tokens([[prompts[0][-1], *row] for row in tokens], device)
        self.labels = Padded.of_tokens([[*row, model.format.end] for row in tokens], device).values

    @cached_property
    def frozen_states(self) -> tuple[Tensor, Tensor]:
        """What the frozen layers make of the contexts and of the replies."""
        llama, layers = self._model.llama, self._model.lower
        with torch.no_grad():
            context, cache = self._read_context(llama.embed(self.context.values), layers)
            return context, llama.run(llama.embed(self.inputs.values), self.inputs.mask, cache, layers)

    def decode(self, memories: dict[int, StyleMemory]) -> Decoded:
        """The trained layers' pass over the replies."""
        model, (contexts, replies) = self._model, self.frozen_states
        _, cache = self._read_context(contexts, model.upper)
        return model.decode(replies, self.inputs.mask, cache, model.upper, memories)

    def _read_context(self, states: Tensor, layers: range) -> tuple[Tensor, Cache]:
        """The contexts' states after `layers`, and a cache with a row for each reply."""
        cache = self._model.new_cache(len(self.messages))
        return self._model.llama.run(states, self.context.mask, cache, layers), cache.select(self.owner)

    @cached_property
    def message_states(self) -> Padded:
        return Padded.of(self._model.encode(self.messages), self._model.hardware.device).select(self.owner)

    @cached_property
    def embeddings(self) -> tuple[Tensor, Tensor]:
        """Of each row's message and of its reply."""
        messages, replies = self._embedder(self.messages + self.replies).split([len(self.messages), len(self.replies)])
        return messages[self.owner.cpu()], replies


def make_batches(
    exchanges: Sequence[Exchange], model: ChatModel, embedder: Embedder, tokens: int, system: str | None = None
) -> list[Batch]:
    """Exchanges of like length go together, so that little is padding."""
    sized = [
        (len(model.format.prompt(e.turns)), [len(row) + 1 for row in model.format.encode_all([*e.replies.values()])], e)
        for e in exchanges
    ]
    sized.sort(key=lambda item: (item[0] // 12, max(item[1])))
    groups = bucket(sized, lambda item: item[0] + sum(item[1]), tokens)
    return [Batch([exchange for *_, exchange in group], model, embedder, system) for group in groups]
