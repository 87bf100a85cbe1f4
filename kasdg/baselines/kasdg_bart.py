"""`kasdg-bart`: KASDG as the paper has it, with no corpus vector, lexicon or critic."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kasdg.baselines.seq2seq import Lesson, Losses, asked, write
from kasdg.model.bart import Example
from kasdg.model.exported import torch_on_one_thread
from kasdg.model.losses import forward_losses
from kasdg.model.sequences import Padded
from kasdg.reply import Reply
from kasdg.turn import Turn


def losses(lesson: Lesson) -> Losses:
    """Eq. 15, but for the backward model's term."""
    batches = {"dialogue": lesson.pairs, "pseudo": lesson.back_translate()}
    return {name: _forward_loss(lesson, examples) for name, examples in batches.items() if examples}


def _forward_loss(lesson: Lesson, examples: Sequence[Example]) -> Tensor:
    model, device = lesson.model, lesson.model.hardware.device
    retrieved = Padded.of([torch.cat(found.states()) for found in lesson.retrieve(examples)], device)
    selection, reading = model.read_with_style(examples, retrieved, torch.ones(len(examples), device=device))
    forced = model.force(examples, reading)
    response = Padded(model.added.selector.project_response(forced.states.values), forced.states.mask).mean()
    return forward_losses(forced.loss(), selection, response, lesson.settings)["total"]


def answer(turn: Turn) -> list[Reply]:
    model, device = turn.bart, turn.bart.hardware.device
    retrieved = Padded.of(turn.encoded(model, [[s.text for s in found] for found in turn.retrieved]), device)
    strength = torch.tensor([float(request.decoding.strength) for request in turn.requests], device=device)
    _, reading = model.read_with_style(asked(turn), retrieved, strength)
    with torch_on_one_thread(model.hardware.exports):
        return write(turn, reading, retrieves=True)
