"""BLEU, ROUGE-L and Dist-n under the paper's two protocols. Figures from one mean nothing in the other."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics import BLEU
from sacrebleu.metrics.bleu import BLEUScore

from kasdg.corpus.text import runs
from kasdg.evaluation.test_sets import Protocol
from kasdg.model.hub import fetch_tokenizer

Tokens = list[str]

_BETA = 1.2
_SPLITS = re.compile(
    r"(?<=\w)(?=(?:n't|'(?:s|m|re|ve|ll|d))\b)|(?<=\w)(?=[.,!?;:)]+(?:\s|$))|(?<=\()(?=\w)|(?<=\))(?=[.,!?;:])|[\"“”]"
)


def treebank_tokens(text: str) -> Tokens:
    """As the Holmes and arXiv references are written. Text that is already so is left as it stands."""
    return _SPLITS.sub(" ", text.lower().replace("’", "'")).split()


@cache
def _gpt2_tokenizer() -> Callable[[str], Tokens]:
    tokenizer = fetch_tokenizer("openai-community/gpt2")
    return lambda text: [str(token) for token in tokenizer.encode(text).ids]


class Overlap:
    """Each reply's counts, from which any subset's corpus scores follow."""

    def __init__(self, replies: Sequence[str], references: Sequence[Sequence[str]], protocol: Protocol) -> None:
        tokenize = treebank_tokens if protocol == "table1" else _gpt2_tokenizer()
        self.protocol, self.replies = protocol, [tokenize(reply) for reply in replies]
        pairs = list(zip(self.replies, ([tokenize(text) for text in own] for own in references), strict=True))
        bleu = BLEU(tokenize="none", max_ngram_order=2, effective_order=True, force=True)
        scores = [bleu.sentence_score(" ".join(reply), [" ".join(r) for r in own]) for reply, own in pairs]
        self._counts = np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores])
        self.rouge_l = np.array([rouge_l(reply, own) for reply, own in pairs])

    def bleu1(self, rows: np.ndarray) -> float:
        return self._bleu(rows, 1).score

    def bleu2(self, rows: np.ndarray) -> float:
        """The geometric mean of orders 1 and 2 in Table 1; order 2 alone in TCFC."""
        score = self._bleu(rows, 2)
        return score.score if self.protocol == "table1" else score.bp * score.precisions[1]

    def distinct(self, order: int) -> float:
        """Distinct n-grams over all n-grams in Table 1; over all tokens, in percent, in TCFC."""
        grams = [gram for reply in self.replies for gram in runs(reply, order)]
        if self.protocol == "table1":
            return len(set(grams)) / max(len(grams), 1)
        return 100 * len(set(grams)) / max(sum(map(len, self.replies)), 1)

    def _bleu(self, rows: np.ndarray, order: int) -> BLEUScore:
        total = self._counts[rows].sum(axis=0).tolist()
        smoothing = "none" if self.protocol == "table1" else "floor"  # NLTK's method 1
        return BLEU.compute_bleu(
            total[:order], total[2 : 2 + order], total[4], total[5], smoothing, max_ngram_order=order
        )


def rouge_l(reply: Tokens, references: Sequence[Tokens]) -> float:
    """As in MS COCO: the best precision and the best recall may come from different references."""
    common = [LCSseq.similarity(reply, reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(reply)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True) if length)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)
