"""A bank's log odds."""

from dataclasses import replace

import numpy as np

from kasdg.model.lexicon import Lexicon, count_features, log_odds

START, VOCABULARY = 0, 8


def lexicon_of(texts):
    everyone = count_features([[1, 2, 3, 4, 5, 6]] * 500 + texts, START, VOCABULARY)
    background = np.log(2 * everyone / everyone.sum() + 1e-7)
    return Lexicon(((log_odds(count_features(texts, START, VOCABULARY), background), 1.0),), START)


def test_the_banks_own_words_are_favoured_but_only_once():
    lexicon, choices = lexicon_of([[1, 7]] * 200), np.array([7, 5])
    own, other = lexicon.after([1], choices)
    assert own > 0 > other
    assert lexicon.after([7, 1], choices).tolist() == [0, other]
    assert lexicon.mean([1, 7]) > lexicon.mean([1, 5])


def test_a_spent_word_counts_against_a_draft():
    fresh = lexicon_of([[1, 7]] * 200)
    assert replace(fresh, spent=(7,)).after([1], np.array([7])) == -fresh.after([1], np.array([7])) < 0
