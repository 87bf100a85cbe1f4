"""What a run trains on: the starter corpus, real dialogues, and unpaired style text."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kasdg.config import TrainConfig
from kasdg.corpus.dialogues import read_pairs
from kasdg.corpus.documents import read_sentences
from kasdg.corpus.pulled import pulled_dialogues
from kasdg.corpus.screening import is_offensive
from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import PLAIN, SOURCE, Exchange, starter_exchanges
from kasdg.errors import KasdgError
from kasdg.progress import notify
from kasdg.styles.library import MIN_SENTENCES, load_style

EVERY_STYLE = "all"
REAL_DIALOGUE = "real dialogue"  # the style of the responses in dialogue files
_LONGEST = 260  # characters of a real sentence or turn


@dataclass(frozen=True)
class TrainingData:
    exchanges: list[Exchange]  # validation's among them
    unpaired: dict[str, list[str]]  # real sentences by style, validation's among them


def gather(style: str, corpus: Sequence[Path], dialogues: Sequence[Path], settings: TrainConfig) -> TrainingData:
    """For the chat backbone: the starter corpus's replies, with whatever real text there is."""
    rng = random.Random(settings.seed)
    exchanges = list(starter_exchanges())
    if style != EVERY_STYLE:
        exchanges = [Exchange(e.turns, {style: e.replies[style]}) for e in exchanges if style in e.replies]
    sentences = _real_sentences(style, corpus)
    unpaired = {name: _usable(name, found, settings.real_sentences, rng) for name, found in sentences.items() if found}
    exchanges += _real_exchanges(dialogues, REAL_DIALOGUE if style == EVERY_STYLE else style, settings, rng)
    return TrainingData(exchanges, unpaired)


def gather_unpaired(
    style: str, corpus: Sequence[Path], dialogues: Sequence[Path], settings: TrainConfig
) -> TrainingData:
    """The papers' task: plain dialogues, and style text with no contexts. Model-written text only fills a gap."""
    rng = random.Random(settings.seed)
    sentences = _real_sentences(style, corpus)
    if style != EVERY_STYLE and not sentences[style]:
        notify(f"There is no real text for {style}, so its model-written sentences stand in. See `data pull`.")
        sentences[style] = list(load_style(style).sentences)
    exchanges = _real_exchanges(dialogues or pulled_dialogues(), REAL_DIALOGUE, settings, rng)
    if not exchanges:
        notify("No --dialogues were given, so the model-written plain replies stand in. See `data pull`.")
        exchanges = [Exchange(e.turns, {PLAIN: e.replies[PLAIN]}) for e in starter_exchanges() if PLAIN in e.replies]
    return TrainingData(
        exchanges, {name: _usable(name, s, settings.real_sentences, rng) for name, s in sentences.items()}
    )


def _real_sentences(style: str, corpus: Sequence[Path]) -> dict[str, list[Sentence]]:
    """With `EVERY_STYLE`, each corpus file belongs to the style that it is named after."""
    if style != EVERY_STYLE:
        own = [sentence for sentence in load_style(style).sentences if sentence.source != SOURCE]
        return {style: own + (read_sentences(corpus) if corpus else [])}
    sentences: dict[str, list[Sentence]] = {}
    for path in corpus:
        sentences.setdefault(path.name.partition(".")[0], []).extend(read_sentences([path]))
    return sentences


def _real_exchanges(paths: Sequence[Path], style: str, settings: TrainConfig, rng: random.Random) -> list[Exchange]:
    exchanges = []
    for path in paths:
        pairs = [pair for pair in read_pairs(path) if all(map(_is_fit, (*pair.turns, pair.response)))]
        if not pairs:
            raise KasdgError(f"{path} has no usable pair: turns must be inoffensive and at most {_LONGEST} characters.")
        chosen = rng.sample(pairs, min(len(pairs), max(settings.real_dialogues // len(paths), 1)))
        exchanges += [Exchange(pair.turns, {style: pair.response}) for pair in chosen]
    return exchanges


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
