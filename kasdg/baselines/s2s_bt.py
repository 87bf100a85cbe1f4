"""`s2s-bt`: a plain reply, then a rewriter learned from style sentences and their neutral paraphrases.

The paraphrases are back-translations: the rewriter, which learns to restore damaged dialogue, restores a damaged
style sentence as if it were dialogue.
"""

from dataclasses import replace

import numpy as np
import torch

from kasdg.baselines import s2s
from kasdg.baselines.seq2seq import Lesson, Losses, write
from kasdg.config import Decoding
from kasdg.model.bart import BartModel, Example
from kasdg.model.decoding import Job, decode
from kasdg.model.generation import BartSteps
from kasdg.model.guard import Guard
from kasdg.reply import Reply
from kasdg.storage import shipped
from kasdg.turn import Turn

_TASK = "Rewrite:"
_DROPPED = 0.25
_GREEDY = Decoding(temperature=0, candidates=1, max_tokens=16)


def losses(lesson: Lesson) -> Losses:
    model, half = lesson.model, (len(lesson.pairs) + 1) // 2
    neutral = _paraphrases(model, [sentence.reply for sentence in lesson.sentences])
    batches = {
        "dialogue": lesson.pairs[:half],
        "restoring": [replace(pair, turns=(_TASK, _damaged(pair.reply))) for pair in lesson.pairs[-half:]],
        "rewriting": [replace(s, turns=(_TASK, text)) for s, text in zip(lesson.sentences, neutral, strict=True)],
    }
    return {name: model.force(examples).loss() for name, examples in batches.items()}


def answer(turn: Turn) -> list[Reply]:
    """An adapter that learns to rewrite also comes to echo, so the plain reply is from the one that it started as."""
    first = replace(turn, checkpoint=shipped("s2s")) if turn.bart.config.lora_rank else turn
    rewrites = [Example((_TASK, reply.text), style=reply.request.style) for reply in s2s.answer(first)]
    return write(turn, turn.bart.read(rewrites))


@torch.no_grad()
def _paraphrases(model: BartModel, texts: list[str]) -> list[str]:
    reading = model.read([Example((_TASK, _damaged(text))) for text in texts])
    jobs = [Job(model.format.start, _GREEDY, np.random.default_rng(0), Guard([])) for _ in texts]
    return [draft.text.strip() for (draft,) in decode(BartSteps(model, reading), jobs, model.format)]


def _damaged(text: str) -> str:
    words = text.lower().split()
    return " ".join(word for word, luck in zip(words, torch.rand(len(words)).tolist(), strict=True) if luck > _DROPPED)
