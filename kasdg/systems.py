"""Every system that can answer, by name. The CLI and the Compare tab list whatever is here."""

from collections.abc import Callable
from dataclasses import dataclass

from kasdg import pipeline
from kasdg.baselines import icl, prompt, retrieval, s2s
from kasdg.errors import KasdgError
from kasdg.reply import Reply


@dataclass(frozen=True)
class System:
    description: str
    answer: Callable[[pipeline.Turn], list[Reply]]


SYSTEMS = {
    "kasdg": System("Retrieves style sentences, selects features and decodes through a gate", pipeline.answer),
    "s2s": System("The same dialogue model with no style signal", s2s.answer),
    "retrieval": System("The nearest style sentence, as it is", retrieval.answer),
    "prompt": System("The untrained backbone, told the style", prompt.answer),
    "icl": System(f"The untrained backbone, shown the {icl.EXAMPLES} nearest style sentences", icl.answer),
}


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise KasdgError(f"There is no system named {name!r}. The systems are {', '.join(SYSTEMS)}.")
    return SYSTEMS[name]
