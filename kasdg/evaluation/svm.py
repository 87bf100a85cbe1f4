"""A style classifier that shares nothing with the model or its reranker: TF-IDF and a linear SVM."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from kasdg.corpus.starter import starter_sentences_outside
from kasdg.errors import KasdgError
from kasdg.styles.library import load_style, style_version

_FOLDS = 4
_MOST_TEXTS = 1500  # of each class, for a style's own classifier


class StyleSvm:
    """Tells `positive` texts from `negative` ones, as if the two were equally common.

    `accuracy` is balanced, and measured on each text while it was held out of the SVM's training.
    """

    def __init__(self, positive: Sequence[str], negative: Sequence[str]) -> None:
        if min(len(positive), len(negative)) < _FOLDS:
            raise KasdgError(f"A style classifier needs at least {_FOLDS} texts in the style and {_FOLDS} outside it.")
        self._features = make_union(
            TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), lowercase=False, sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), sublinear_tf=True),
        )
        features = self._features.fit_transform([*positive, *negative])
        labels = np.repeat([True, False], [len(positive), len(negative)])
        self._svm = LinearSVC(class_weight="balanced", random_state=0).fit(features, labels)
        margins = cross_val_predict(self._svm, features, labels, cv=_FOLDS, method="decision_function")[:, None]
        self._platt = LogisticRegression(class_weight="balanced").fit(margins, labels)
        self.accuracy = float(balanced_accuracy_score(labels, self._platt.predict(margins)))

    def probability(self, texts: Sequence[str]) -> list[float]:
        """For each text, the chance that it is in the style."""
        if not texts:
            return []
        margins = self._svm.decision_function(self._features.transform(texts))
        return self._platt.predict_proba(margins[:, None])[:, 1].tolist()


def style_svm(style: str) -> StyleSvm:
    """The style's sentences against the starter corpus's other voices. It is kept until the style changes."""
    return _fitted(style, style_version(style))


@lru_cache(maxsize=32)
def _fitted(style: str, version: object) -> StyleSvm:
    own = load_style(style).texts
    others = set(starter_sentences_outside(style))
    rng = random.Random(0)
    positive, negative = (rng.sample(t, min(len(t), _MOST_TEXTS)) for t in (own, sorted(others.difference(own))))
    return StyleSvm(positive, negative)
