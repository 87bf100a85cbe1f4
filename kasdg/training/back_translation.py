"""Pseudo pairs: a real style sentence, and the message that the backward model guesses it answers."""

from collections.abc import Sequence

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


def pseudo_exchanges(backward: BackwardModel, sentences: Sequence[tuple[str, str]]) -> list[Exchange]:
    """Back-translate (style, sentence) pairs. Guesses that merely repeat their sentence are dropped, maybe all."""
    contexts = backward.guess_contexts([text for _, text in sentences])
    return [
        Exchange((context,), {style: text})
        for context, (style, text) in zip(contexts, sentences, strict=True)
        if overlap(context, text) <= MAX_OVERLAP
    ]
