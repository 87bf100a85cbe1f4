"""What goes into a system and what comes out."""

from dataclasses import dataclass, field

import numpy as np

from kasdg.config import Decoding

Span = tuple[int, int]  # the characters of a text that one token covers


@dataclass(frozen=True)
class Request:
    turns: tuple[str, ...]  # the last is the message
    styles: dict[str, float]  # names and their shares of a blend, which sum to 1
    seed: int
    decoding: Decoding

    @property
    def message(self) -> str:
        return self.turns[-1]

    @property
    def style(self) -> str:
        """The style with the largest share."""
        return max(self.styles, key=self.styles.__getitem__)


@dataclass(frozen=True)
class Retrieved:
    text: str
    score: float  # cosine similarity to the message
    source: str
    share: float | None = None  # of the selection attention, in systems that have it


@dataclass(frozen=True)
class Evidence:
    """The model's inner values while it wrote a reply. Selection reads the first 64 tokens of each text."""

    prompt_tokens: int
    message_spans: list[Span]
    sentence_spans: list[list[Span]]  # for each retrieved sentence
    weights: np.ndarray  # Eq. 4's softmax: (message tokens, the tokens of all the sentences in order)
    reply_spans: list[Span]
    gates: list[float]  # as each reply token was chosen: the mean over the style blocks, times the strength
    style_state: np.ndarray  # h_s, pooled
    filtered_state: np.ndarray  # h_f, pooled
    response_state: np.ndarray  # h_r, pooled


@dataclass(frozen=True)
class Reply:
    text: str
    request: Request
    retrieved: list[Retrieved] = field(default_factory=list)
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
