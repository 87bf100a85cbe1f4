"""What the BART systems share: the lesson that a training step gives them, and decoding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from kasdg.config import TrainConfig
from kasdg.model.bart import BartModel, Example
from kasdg.model.bart_decoder import Reading
from kasdg.model.generation import BartSteps
from kasdg.reply import Reply
from kasdg.turn import Turn

Losses = dict[str, Tensor]  # summed; those whose name begins with "pseudo" are ramped in (Eq. 16)


@dataclass(frozen=True)
class Found:
    """The sentences of its own style that an example retrieves, nearest first."""

    texts: list[str]
    scores: Tensor
    states: Callable[[], list[Tensor]]  # the style encoder's


@dataclass(frozen=True)
class Lesson:
    """One step's data. Every method is given the same."""

    model: BartModel
    settings: TrainConfig
    pairs: list[Example]  # real dialogue
    sentences: list[Example]  # unpaired style text
    back_translate: Callable[[], list[Example]]  # the sentences with pseudo contexts; maybe none
    retrieve: Callable[[Sequence[Example]], list[Found]]


def asked(turn: Turn) -> list[Example]:
    return [Example(request.turns, style=request.style) for request in turn.requests]


def plain(examples: Sequence[Example]) -> list[Example]:
    return [replace(example, style="") for example in examples]


def without_context(examples: Sequence[Example]) -> list[Example]:
    return [replace(example, turns=()) for example in examples]


def in_turn_styles(pairs: Sequence[Example], styles: Sequence[str]) -> list[Example]:
    """Where a paper trains a model for each style, each style's embedding gets its share of the dialogues."""
    return [replace(pair, style=styles[row % len(styles)]) for row, pair in enumerate(pairs)]


def write(turn: Turn, reading: Reading, mixture: Tensor | None = None, retrieves: bool = False) -> list[Reply]:
    steps, tokens = BartSteps(turn.bart, reading, mixture, turn.pause), turn.bart.format
    return turn.likeliest_replies(steps, [tokens.start] * len(turn.requests), tokens, retrieves)


def answer_with_embedding(turn: Turn) -> list[Reply]:
    """For the methods whose style enters by its embedding alone."""
    return write(turn, turn.bart.read(asked(turn)))
