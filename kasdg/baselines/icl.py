"""`icl`: an instruct model, shown the nearest style sentences (Appendix A.5)."""

from dataclasses import replace

from kasdg.baselines.prompt import instructed
from kasdg.reply import Reply
from kasdg.turn import Turn


def answer(turn: Turn, count: int) -> list[Reply]:
    shown = [found[:count] for found in turn.retrieved]
    listings = ["\n".join(f"- {sentence.text}" for sentence in examples) for examples in shown]
    replies = instructed(turn, [f"the style of these examples:\n{listing}\nUse your own words" for listing in listings])
    return [replace(reply, retrieved=examples) for reply, examples in zip(replies, shown, strict=True)]
