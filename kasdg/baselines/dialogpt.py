"""`dialogpt`: a pretrained dialogue language model by hub name, its turns joined by its end token."""

import os

from kasdg.model.dialogue_lm import DialogueLmSteps
from kasdg.reply import Reply
from kasdg.turn import Turn

DEFAULT_MODEL = "microsoft/DialoGPT-small"


def answer(turn: Turn) -> list[Reply]:
    model = turn.resources.dialogue_lm(os.environ.get("KASDG_DIALOGPT") or DEFAULT_MODEL)
    prompts = [model.prompt(request.turns) for request in turn.requests]
    return turn.likeliest_replies(DialogueLmSteps(model, prompts, turn.pause), [p[-1] for p in prompts], model.format)
