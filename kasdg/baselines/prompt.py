"""`prompt`: an instruct model, told the style's name or description (Appendix A.5)."""

from kasdg.baselines import remote
from kasdg.config import ModelConfig
from kasdg.model.exported import torch_on_one_thread
from kasdg.model.generation import ChatSteps
from kasdg.reply import Reply
from kasdg.turn import Turn

_DESCRIPTIONS = {
    "formal": "a formal style: courteous and polished, with no contractions or slang",
    "informal": "an informal style: casual texting, with contractions and slang",
    "arxiv": "the style of an arXiv physics abstract: impersonal, technical and measured",
    "holmes": "the style of Sherlock Holmes: observant, deductive, Victorian English",
}


def answer(turn: Turn, described: bool) -> list[Reply]:
    """Only the built-in styles have descriptions."""
    known = _DESCRIPTIONS if described else {}
    return instructed(turn, [known.get(r.style, f"the {r.style} style") for r in turn.requests])


def instructed(turn: Turn, manners: list[str]) -> list[Reply]:
    """By the server that the user has named, or else by the chat backbone as it was published."""
    orders = [f"Answer the user in one or two sentences. Write in {manner}." for manner in manners]
    if remote.is_named():
        return [Reply(remote.complete(order, r), r) for order, r in zip(orders, turn.requests, strict=True)]
    assert isinstance(turn.config, ModelConfig)
    model = turn.resources.pretrained(turn.config)
    prompts = [model.format.prompt(request.turns, order) for request, order in zip(turn.requests, orders, strict=True)]
    with torch_on_one_thread(model.hardware.exports):
        return turn.likeliest_replies(ChatSteps(model, prompts, {}, turn.pause), [p[-1] for p in prompts], model.format)
