"""`prompt`: the untrained backbone, told the style's name or description (Appendix A.5)."""

from kasdg.baselines.s2s import continue_prompts
from kasdg.pipeline import Turn
from kasdg.reply import Reply

_DESCRIPTIONS = {
    "formal": "a formal style: courteous and polished, with no contractions or slang",
    "informal": "an informal style: casual texting, with contractions and slang",
    "arxiv": "the style of an arXiv physics abstract: impersonal, technical and measured",
    "holmes": "the style of Sherlock Holmes: observant, deductive, Victorian English",
}


def answer(turn: Turn) -> list[Reply]:
    styles = [request.style for request in turn.requests]
    return instructed(turn, [_DESCRIPTIONS.get(style, f"the style of {style}") for style in styles])


def instructed(turn: Turn, manners: list[str]) -> list[Reply]:
    model = turn.resources.pretrained(turn.model.config)
    prompts = [
        model.format.prompt(request.turns, f"Answer the user in one or two sentences. Write in {manner}.")
        for request, manner in zip(turn.requests, manners, strict=True)
    ]
    return continue_prompts(turn, model, prompts)
