"""`s2s-lm`: each step mixes the dialogue model with a language model of the style (Niu and Bansal 2018).

The language model is the same decoder, given the style's embedding and no context.
"""

import torch

from kasdg.baselines.seq2seq import Lesson, Losses, asked, plain, without_context, write
from kasdg.reply import Reply
from kasdg.turn import Turn

LANGUAGE_SHARE = 0.5


def losses(lesson: Lesson) -> Losses:
    return {
        "dialogue": lesson.model.force(lesson.pairs).loss(),
        "language": lesson.model.force(lesson.sentences).loss(),
    }


def answer(turn: Turn) -> list[Reply]:
    examples = asked(turn)
    rows = [row for both in zip(plain(examples), without_context(examples), strict=True) for row in both]
    return write(turn, turn.bart.read(rows), torch.tensor([[1 - LANGUAGE_SHARE, LANGUAGE_SHARE]] * len(examples)))
