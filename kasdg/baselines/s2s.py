"""`s2s`: the dialogue model with no style signal."""

import numpy as np

from kasdg.model.chat import ChatModel
from kasdg.model.decoding import Job, decode
from kasdg.model.generation import ChatSteps
from kasdg.model.guard import Guard
from kasdg.pipeline import Turn
from kasdg.reply import Reply


def answer(turn: Turn) -> list[Reply]:
    prompts = [turn.model.format.prompt(request.turns) for request in turn.requests]
    return continue_prompts(turn, turn.model, prompts)


def continue_prompts(turn: Turn, model: ChatModel, prompts: list[list[int]]) -> list[Reply]:
    """Decode with no style blocks, and keep each request's likeliest draft."""
    jobs = [
        Job(prompt[-1], request.decoding, np.random.default_rng(request.seed), Guard(request.turns))
        for prompt, request in zip(prompts, turn.requests, strict=True)
    ]
    drafts = decode(ChatSteps(model, prompts, {}, turn.pause), jobs, model.format)
    best = [max(own, key=lambda draft: (draft.ended, draft.fluency)) for own in drafts]
    return [Reply(draft.text.strip(), request) for draft, request in zip(best, turn.requests, strict=True)]
