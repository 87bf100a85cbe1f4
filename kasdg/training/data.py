"""What a run trains on: the starter corpus, real dialogues, and unpaired style text."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kasdg.config import TrainConfig
from kasdg.corpus.dialogues import read_pairs
from kasdg.corpus.documents import read_sentences
from kasdg.corpus.screening import is_offensive
from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import SOURCE, Exchange, starter_exchanges
from kasdg.errors import KasdgError
from kasdg.styles.library import MIN_SENTENCES, load_style

EVERY_STYLE = "all"
REAL_DIALOGUE = "real dialogue"  # the style of the responses in dialogue files
_LONGEST = 260  # characters of a real sentence or turn


@dataclass(frozen=True)
class TrainingData:
    exchanges: list[Exchange]  # validation's among them
    unpaired: dict[str, list[str]]  # real sentences by style, validation's among them


def gather(style: str, corpus: Sequence[Path], dialogues: Sequence[Path], settings: TrainConfig) -> TrainingData:
    """With `EVERY_STYLE`, each corpus file belongs to the style that it is named after."""
    rng = random.Random(settings.seed)
    sentences: dict[str, list[Sentence]] = {}
    if style == EVERY_STYLE:
        exchanges = list(starter_exchanges())
        for path in corpus:
            sentences.setdefault(path.name.partition(".")[0], []).extend(read_sentences([path]))
    else:
        exchanges = [Exchange(e.turns, {style: e.replies[style]}) for e in starter_exchanges() if style in e.replies]
        sentences[style] = [s for s in load_style(style).sentences if s.source != SOURCE]
        sentences[style] += read_sentences(corpus) if corpus else []
    unpaired = {name: _usable(name, found, settings.real_sentences, rng) for name, found in sentences.items() if found}
    for path in dialogues:
        pairs = [pair for pair in read_pairs(path) if all(map(_is_fit, (*pair.turns, pair.response)))]
        if not pairs:
            raise KasdgError(f"{path} has no usable pair: turns must be inoffensive and at most {_LONGEST} characters.")
        chosen = rng.sample(pairs, min(len(pairs), max(settings.real_dialogues // len(dialogues), 1)))
        exchanges += [Exchange(p.turns, {REAL_DIALOGUE if style == EVERY_STYLE else style: p.response}) for p in chosen]
    return TrainingData(exchanges, unpaired)


def _is_fit(text: str) -> bool:
    return 0 < len(text) <= _LONGEST and not is_offensive(text)


def _usable(style: str, sentences: list[Sentence], limit: int, rng: random.Random) -> list[str]:
    texts = [text for text in dict.fromkeys(sentence.text for sentence in sentences) if _is_fit(text)]
    if len(texts) < MIN_SENTENCES:
        raise KasdgError(
            f"The text for {style} has {len(texts)} usable sentences. Training needs at least {MIN_SENTENCES}, "
            "and a few hundred to do well."
        )
    return rng.sample(texts, min(len(texts), limit))
