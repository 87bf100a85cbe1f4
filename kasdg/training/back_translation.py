"""Pseudo pairs: a real style sentence, and the message that the backward model guesses it answers."""

import random
from collections.abc import Mapping, Sequence

from kasdg.corpus.starter import Exchange
from kasdg.corpus.text import words
from kasdg.model.backward import BackwardModel

MAX_OVERLAP = 0.3

# Pseudo pairs teach a voice but answer badly. Their system turn tells them apart, so that the model does
# not learn that a bank of real text calls for a bad answer.
PSEUDO_TAG = "Quote."


def overlap(context: str, response: str) -> float:
    """The share of the context's words that are also in the response."""
    own, shared = words(context), set(words(response))
    return sum(word in shared for word in own) / len(own) if own else 1.0


def draw_sentences(texts: Mapping[str, Sequence[str]], count: int, rng: random.Random) -> list[tuple[str, str]]:
    """(style, sentence) pairs of like length, so that little is padding."""
    styles = rng.choices(list(texts), k=3 * count)
    drawn = sorted(((style, rng.choice(texts[style])) for style in styles), key=lambda pair: len(pair[1]))
    return drawn[rng.randrange(3) * count :][:count]


def pseudo_exchanges(backward: BackwardModel, sentences: Sequence[tuple[str, str]], beams: int = 0) -> list[Exchange]:
    """Back-translate (style, sentence) pairs. Guesses that merely repeat their sentence are dropped, maybe all."""
    contexts = backward.guess_contexts([text for _, text in sentences], beams)
    return [
        Exchange((context,), {style: text})
        for context, (style, text) in zip(contexts, sentences, strict=True)
        if overlap(context, text) <= MAX_OVERLAP
    ]
