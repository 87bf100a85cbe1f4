"""`mtask`: one decoder learns to answer and to reconstruct style sentences (Luan et al. 2017)."""

from dataclasses import replace

from kasdg.baselines.seq2seq import Lesson, Losses, in_turn_styles
from kasdg.baselines.seq2seq import answer_with_embedding as answer

__all__ = ["answer", "losses"]

_TASK = "Repeat:"  # it stands in for the paper's second encoder


def losses(lesson: Lesson) -> Losses:
    model = lesson.model
    copies = [replace(sentence, turns=(_TASK, sentence.reply)) for sentence in lesson.sentences]
    return {
        "dialogue": model.force(in_turn_styles(lesson.pairs, model.config.styles)).loss(),
        "reconstruction": model.force(copies).loss(),
    }
