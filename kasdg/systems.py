"""Every system that can answer, by name. The CLI and the Compare tab list whatever is here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kasdg import pipeline
from kasdg.baselines import (
    dialogpt,
    icl,
    kasdg_bart,
    mtask,
    prompt,
    rag,
    retrieval,
    s2s,
    s2s_bt,
    s2s_lm,
    srjt,
    styledgpt,
)
from kasdg.errors import KasdgError
from kasdg.reply import Reply
from kasdg.turn import Turn


@dataclass(frozen=True)
class System:
    description: str
    answer: Callable[[Turn], list[Reply]]


SYSTEMS = {
    "kasdg": System("Retrieves style sentences, selects features and decodes through a gate", pipeline.answer),
    "kasdg-bart": System("KASDG as the paper has it, on BART", kasdg_bart.answer),
    "srjt": System("BART with style routing, trained jointly with an inverse model", srjt.answer),
    "s2s": System("The BART dialogue model, with no style signal", s2s.answer),
    "s2s-lm": System("BART's dialogue and style language models, mixed at each step", s2s_lm.answer),
    "mtask": System("BART, trained to answer and to reconstruct style sentences", mtask.answer),
    "s2s-bt": System("A plain BART reply, rewritten in the style", s2s_bt.answer),
    "rag": System("BART, reading each retrieved sentence beside the context", rag.answer),
    "styledgpt": System("BART, drawn towards a style's language model and classifier", styledgpt.answer),
    "dialogpt": System("A pretrained dialogue model, with no style signal", dialogpt.answer),
    "retrieval": System("The nearest style sentence, as it is", retrieval.answer),
    "prompt": System("An instruct model, given the style's description", partial(prompt.answer, described=True)),
    "prompt-name": System("An instruct model, told the style's name", partial(prompt.answer, described=False)),
} | {
    name: System(f"An instruct model, shown the nearest style sentences ({count})", partial(icl.answer, count=count))
    for name, count in {"icl": 10, "icl-1": 1, "icl-5": 5, "icl-20": 20}.items()
}


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise KasdgError(f"There is no system named {name!r}. The systems are {', '.join(SYSTEMS)}.")
    return SYSTEMS[name]
