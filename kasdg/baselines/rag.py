"""`rag`: each retrieved sentence joins the context in turn, and token probabilities are averaged by retrieval score.

This is RAG-Token (Lewis et al. 2020), with a frozen retriever.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from kasdg.baselines.seq2seq import Lesson, Losses, asked, write
from kasdg.model.bart import Example
from kasdg.reply import Reply
from kasdg.turn import Turn

TRAINING_SENTENCES, SENTENCES = 2, 5
_TEMPERATURE = 0.1


def losses(lesson: Lesson) -> Losses:
    batches = {"dialogue": lesson.pairs, "pseudo": lesson.back_translate()}
    return {name: _marginal_loss(lesson, examples) for name, examples in batches.items() if examples}


def _marginal_loss(lesson: Lesson, examples: Sequence[Example]) -> Tensor:
    found = lesson.retrieve(examples)
    count = min(TRAINING_SENTENCES, *(len(own.texts) for own in found))
    forced = lesson.model.force(_joined(examples, [own.texts[:count] for own in found]))
    mask = forced.states.mask
    chosen = torch.zeros_like(mask, dtype=torch.float32).masked_scatter(mask, forced.log_probabilities())
    weights = _shares(torch.stack([own.scores[:count] for own in found])).log().to(mask.device)
    return -(chosen.unflatten(0, (-1, count)) + weights[..., None]).logsumexp(dim=1)[mask[::count]].mean()


def answer(turn: Turn) -> list[Reply]:
    found = [own[:SENTENCES] for own in turn.retrieved]
    reading = turn.bart.read(_joined(asked(turn), [[s.text for s in own] for own in found]))
    replies = write(turn, reading, _shares(torch.tensor([[s.score for s in own] for own in found])), retrieves=True)
    return [replace(reply, retrieved=own) for reply, own in zip(replies, found, strict=True)]


def _joined(examples: Sequence[Example], sentences: Sequence[Sequence[str]]) -> list[Example]:
    return [replace(e, turns=(*e.turns, text)) for e, own in zip(examples, sentences, strict=True) for text in own]


def _shares(scores: Tensor) -> Tensor:
    return (scores.float() / _TEMPERATURE).softmax(dim=-1)
