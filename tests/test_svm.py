import pytest

from kasdg import KasdgError
from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import starter_exchanges, starter_sentences
from kasdg.evaluation.svm import StyleSvm, style_svm
from kasdg.styles.library import add_style


def test_a_style_is_told_from_others_on_sentences_that_no_bank_holds():
    svm = style_svm("holmes")
    unseen = [e.replies for e in starter_exchanges() if e.held_out and "informal" in e.replies]
    holmes, informal = (svm.probability([replies[style] for replies in unseen]) for style in ("holmes", "informal"))
    assert svm.accuracy > 0.8
    assert sum(holmes) / len(unseen) > 0.75 and sum(informal) / len(unseen) < 0.1
    assert svm.probability([]) == []


def test_accuracy_is_held_out_so_it_is_near_chance_when_there_is_nothing_to_learn():
    sentences = starter_sentences("plain")[:400]
    assert StyleSvm(sentences[::2], sentences[1::2]).accuracy < 0.65


def test_a_classifier_is_kept_until_its_style_changes(home):
    add_style("mine", [Sentence(f"Привет, друг номер {n}.", "notes") for n in range(80)])
    first = style_svm("mine")
    assert style_svm("mine") is first and first.probability(["Привет, друг."])[0] > 0.5
    add_style("mine", [Sentence(f"Bonjour, mon ami numéro {n}.", "notes") for n in range(90)], replace=True)
    assert style_svm("mine") is not first


def test_too_few_texts_are_refused():
    with pytest.raises(KasdgError, match="at least 4"):
        StyleSvm(["One."], ["A.", "B.", "C.", "D."])
