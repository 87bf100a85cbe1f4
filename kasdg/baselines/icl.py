"""`icl`: the untrained backbone, shown the nearest style sentences (Appendix A.5)."""

from dataclasses import replace

from kasdg.baselines import retrieval
from kasdg.baselines.prompt import instructed
from kasdg.pipeline import Turn
from kasdg.reply import Reply

EXAMPLES = 10


def answer(turn: Turn) -> list[Reply]:
    shown = [reply.retrieved[:EXAMPLES] for reply in retrieval.answer(turn)]
    listings = ["\n".join(f"- {sentence.text}" for sentence in examples) for examples in shown]
    replies = instructed(turn, [f"the style of these examples:\n{listing}\nUse your own words" for listing in listings])
    return [replace(reply, retrieved=examples) for reply, examples in zip(replies, shown, strict=True)]
