"""What a reply may not do: loop, parrot the conversation, recite the corpus, or stop mid-sentence."""

import re
from collections.abc import Callable, Sequence

from kasdg.corpus.text import runs, words

RECITAL_WORDS = 8
MIN_WORDS = 3
_LOOP_WORDS = 3
_PARROT_WORDS = (4, 6)  # a short turn may not be said whole, nor six words of a long one
_SENTENCE_END = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)[.!?…。！？]+["')\]”’]*(?=\s|$)""")

Run = tuple[str, ...]


class Guard:
    def __init__(self, turns: Sequence[str], in_corpus: Callable[[Run], bool] = lambda run: False) -> None:
        self._in_corpus = in_corpus
        shortest, longest = _PARROT_WORDS
        self._said = {run for turn in map(words, turns) for run in runs(turn, min(max(len(turn), shortest), longest))}

    def allows(self, text: str) -> bool:
        """Whether the last word of `text` may follow the others."""
        own = words(text)
        tails = (tuple(own[-length:]) for length in range(_PARROT_WORDS[0], _PARROT_WORDS[1] + 1))
        return not (
            "\n" in text
            or tuple(own[-_LOOP_WORDS:]) in runs(own[:-1], _LOOP_WORDS)
            or any(tail in self._said for tail in tails)
            or (len(own) >= RECITAL_WORDS and self._in_corpus(tuple(own[-RECITAL_WORDS:])))
        )


def may_end(text: str) -> bool:
    return len(words(text)) >= MIN_WORDS and not text.rstrip().endswith((",", ";", ":", "-", "—"))


def whole_sentences(text: str) -> str:
    """`text` up to the end of its last finished sentence; empty if it has none."""
    return text[: max((match.end() for match in _SENTENCE_END.finditer(text)), default=0)]
