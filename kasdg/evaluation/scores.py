"""All the figures for one set of replies, with bootstrap intervals."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kasdg.corpus.text import detokenize, runs, words
from kasdg.errors import KasdgError
from kasdg.evaluation.bert import StyleBert
from kasdg.evaluation.overlap import Overlap, treebank_tokens
from kasdg.evaluation.svm import StyleSvm
from kasdg.evaluation.test_sets import Benchmark
from kasdg.model.guard import RECITAL_WORDS
from kasdg.model.hardware import best_hardware
from kasdg.styles.embedder import Embedder

BERT = "google-bert/bert-base-uncased"
RELEVANCE_ENCODER = "sentence-transformers/all-mpnet-base-v2"  # not the retriever, which ranks drafts
_JUDGE_TEXTS = (20, 1200)  # of each class, at least and at most
_RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    value: float
    interval: tuple[float, float] | None = None  # 95%


class Judges:
    """`corpus` is text in the style and `others` is text outside it."""

    def __init__(self, corpus: Sequence[str], others: Sequence[str]) -> None:
        positive, negative = _judge_texts(corpus, others)
        self.corpus, self.embed = corpus, Embedder(RELEVANCE_ENCODER, best_hardware())
        self.svm, self.bert = StyleSvm(positive, negative), StyleBert(positive, negative, BERT)

    def score(self, benchmark: Benchmark, replies: Sequence[str]) -> dict[str, Score]:
        """All but Table 1's Dist is in percent."""
        cases = benchmark.cases
        overlap = Overlap(replies, [case.references for case in cases], benchmark.protocol)
        plain, contexts = [_normalised(reply) for reply in replies], [" ".join(case.turns) for case in cases]
        return {
            "bleu1": bootstrap(overlap.bleu1, len(cases)),
            "bleu2": bootstrap(overlap.bleu2, len(cases)),
            "rouge_l": _percent(overlap.rouge_l.tolist()),
            "dist1": Score(overlap.distinct(1)),  # resampling repeats replies, which would lower it
            "dist2": Score(overlap.distinct(2)),
            "style": _percent([p > 0.5 for p in self.bert.probability(plain)]),
            "style_svm": _percent([p > 0.5 for p in self.svm.probability(plain)]),
            "relevance": _percent((self.embed(plain) * self.embed.cached(contexts)).sum(dim=-1).tolist()),
            "echo": _percent([is_echo(context, text) for context, text in zip(contexts, plain, strict=True)]),
            "copy": _percent(copied(plain, self.corpus)),
            "bert_accuracy": Score(100 * self.bert.accuracy),
            "svm_accuracy": Score(100 * self.svm.accuracy),
        }


def _percent(values: Sequence[float]) -> Score:
    array = 100 * np.array(values, dtype=float)
    return bootstrap(lambda rows: array[rows].mean(), len(array))


def bootstrap(statistic: Callable[[np.ndarray], float], count: int) -> Score:
    """`statistic` takes row numbers."""
    resampled = [statistic(rows) for rows in np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Score(float(statistic(np.arange(count))), (float(low), float(high)))


def is_echo(context: str, reply: str) -> bool:
    """Whether the reply takes over half its words from the context."""
    own, given = words(reply), set(words(context))
    return 2 * sum(word in given for word in own) > len(own)


def copied(replies: Sequence[str], corpus: Sequence[str]) -> list[bool]:
    """For each reply, whether it shares eight words in a row with the corpus."""
    own = [set(runs(words(reply), RECITAL_WORDS)) for reply in replies]
    wanted = set().union(*own)
    found = {run for text in corpus for run in runs(words(text), RECITAL_WORDS) if run in wanted}
    return [not found.isdisjoint(reply_runs) for reply_runs in own]


def _normalised(text: str) -> str:
    """Case, quotes, dashes and tokenisation tell of a text's source, not of its style."""
    return detokenize(" ".join(treebank_tokens(text.replace("--", " ").replace("—", " "))))


def _judge_texts(corpus: Sequence[str], others: Sequence[str]) -> tuple[list[str], list[str]]:
    fewest, most = _JUDGE_TEXTS
    outside = sorted(set(others).difference(corpus))
    count = min(len(corpus), len(outside), most)
    if count < fewest:
        raise KasdgError(f"The style judges need {fewest} sentences in the style and {fewest} outside it, not {count}.")
    rng = random.Random(0)
    return [_normalised(t) for t in rng.sample(corpus, count)], [_normalised(t) for t in rng.sample(outside, count)]
