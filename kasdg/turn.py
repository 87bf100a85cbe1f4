"""What a system is given: requests that one checkpoint serves, and the means to answer them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kasdg.config import BartConfig, ModelConfig
from kasdg.model.bart import BartModel
from kasdg.model.chat import ChatModel
from kasdg.model.decoding import Job, Step, decode, likeliest
from kasdg.model.guard import Guard
from kasdg.model.token_format import TokenFormat
from kasdg.progress import in_chunks
from kasdg.reply import Reply, Request, Retrieved
from kasdg.resources import Resources
from kasdg.styles.bank import Bank
from kasdg.styles.embedder import Embedder


@dataclass(frozen=True)
class Turn:
    requests: Sequence[Request]
    checkpoint: Path
    resources: Resources
    pause: Callable[[], None] = lambda: None  # called between tokens, so that urgent work can go first

    @cached_property
    def config(self) -> ModelConfig | BartConfig:
        return self.resources.config(self.checkpoint)

    @cached_property
    def model(self) -> ChatModel:
        return self.resources.model(self.checkpoint)

    @cached_property
    def bart(self) -> BartModel:
        return self.resources.bart(self.checkpoint)

    @property
    def embed(self) -> Embedder:
        return self.resources.embedder(self.config.retriever)

    @cached_property
    def queries(self) -> Tensor:
        """The messages' embeddings."""
        return self.embed([request.message for request in self.requests])

    @cached_property
    def retrieved(self) -> list[list[Retrieved]]:
        """Eq. 3, for each request. The banks of a blend each give their share of the K sentences."""
        found = []
        for request, query in zip(self.requests, self.queries, strict=True):
            shares = self.banks(request).items()
            near = [s for bank, share in shares for s in bank.nearest(query, round(self.config.retrieved * share))]
            found.append([Retrieved(s.text, score, s.source) for s, score in sorted(near, key=lambda pair: -pair[1])])
        return found

    def encoded(self, model: ChatModel | BartModel, groups: Sequence[Sequence[str]]) -> list[Tensor]:
        """The style encoder's states of each group's texts, end to end.

        None are kept for later turns: a text's rounding depends on those read with it, so a seed would not repeat.
        """
        wanted = sorted({text for group in groups for text in group}, key=lambda text: (len(text), text))
        states: dict[str, Tensor] = {}
        for chunk in in_chunks(wanted, 48, "Encoding style"):
            self.pause()
            states.update(zip(chunk, model.encode(chunk), strict=True))
        return [torch.cat([states[text] for text in group]) for group in groups]

    def asking(self, requests: Sequence[Request], model: ChatModel) -> "Turn":
        """Other requests, put to a model that may be in training."""
        turn = replace(self, requests=requests)
        vars(turn)["model"] = model
        return turn

    def banks(self, request: Request) -> dict[Bank, float]:
        return {self.resources.bank(name, self.embed): share for name, share in request.styles.items()}

    def job(self, request: Request, first_token: int, retrieves: bool = False) -> Job:
        """A system that retrieves is kept from reciting its bank."""
        banks = self.banks(request) if retrieves else {}
        guard = Guard(request.turns, lambda run: any(bank.contains(run) for bank in banks))
        return Job(first_token, request.decoding, np.random.default_rng(request.seed), guard)

    def likeliest_replies(
        self, step: Step, first_tokens: Sequence[int], token_format: TokenFormat, retrieves: bool = False
    ) -> list[Reply]:
        """Decode, and keep each request's likeliest draft."""
        jobs = [self.job(request, token, retrieves) for request, token in zip(self.requests, first_tokens, strict=True)]
        return [
            Reply(likeliest(drafts).text.strip(), self.requests[row], self.retrieved[row] if retrieves else [])
            for row, drafts in enumerate(decode(step, jobs, token_format))
        ]
