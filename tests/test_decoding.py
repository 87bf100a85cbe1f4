"""Decoding, driven by scripted models that want to misbehave."""

import numpy as np
import pytest
import torch

from kasdg import Decoding
from kasdg.model.decoding import Job, StepOutput, decode
from kasdg.model.guard import Guard, whole_sentences

WORDS = ["<end>", "<control>", ".", *(f" {letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]


class Format:
    end, control = 0, (1,)

    def decode(self, tokens):
        return "".join(WORDS[token] for token in tokens)


def run(wishes, settings=None, guard=None, bias=None):
    """`wishes(text)` gives the probabilities of next words; every other word is very unlikely."""
    texts = [""]

    def step(parents, tokens):
        texts[:] = [
            texts[parent] + (WORDS[token] if token else "") for parent, token in zip(parents, tokens, strict=True)
        ]
        logits = -20 - torch.arange(len(WORDS)).float().repeat(len(texts), 1)
        for row, text in enumerate(texts):
            for word, probability in wishes(text.strip()).items():
                logits[row, [w.strip() for w in WORDS].index(word)] = np.log(probability)
        return StepOutput(logits, torch.zeros(len(texts)), torch.zeros(len(texts), 1))

    job = Job(0, settings or Decoding(temperature=0), np.random.default_rng(0), guard or Guard([]), bias)
    return [draft.text.strip() for draft in decode(step, [job], Format())[0]]


def reciting(script):
    return lambda text: {[*script.split(), "<end>"][len(text.replace(".", " .").split())]: 1.0}


def test_a_loop_is_broken():
    assert run(reciting("a b c a b c a b c")) == ["a b c a b"]


def test_the_message_is_not_parroted():
    assert run(reciting("a b c d"), guard=Guard(["A b, c d?"])) == ["a b c"]


def test_the_corpus_is_not_recited():
    guard = Guard([], lambda words: words == tuple("abcdefgh"))
    assert run(reciting("a b c d e f g h i"), guard=guard) == ["a b c d e f g"]


def test_a_long_reply_ends_with_its_sentence():
    assert run(reciting("a b c d e . f g ."), Decoding(temperature=0, max_tokens=3)) == ["a b c d e."]


def test_a_reply_goes_on_to_its_least_length():
    def wishes(text):
        return {"<end>": 0.9, "abcdefgh"[len(text.split())]: 0.1}

    assert run(wishes) == ["a b c"]
    assert run(wishes, Decoding(temperature=0, min_tokens=6)) == ["a b c d e f"]


def test_a_reply_that_never_ends_loses_its_unfinished_sentence():
    endless = " ".join(f"{x} {y}" for x in "xyz" for y in "abcdefghijklm")
    assert run(reciting(f"a b c . {endless}"), Decoding(temperature=0, max_tokens=6)) == ["a b c."]


def test_control_tokens_and_empty_replies_are_refused():
    (text,) = run(lambda text: {"<control>": 0.6, "<end>": 0.3, "abc"[min(len(text.split()), 2)]: 0.1})
    assert text == "a b c"


def test_beam_search_finds_what_greedy_misses():
    def wishes(text):
        table = {"": {"a": 0.6, "b": 0.4}, "a": {"c": 0.4, "d": 0.3, "e": 0.3}, "b": {"f": 1.0}}
        return table.get(text) or {"g" if len(text) == 3 else "<end>": 1.0}

    assert run(wishes) == ["a c g"]
    assert run(wishes, Decoding(beams=2)) == ["b f g", "a c g"]


def test_sampling_follows_the_probabilities_within_the_nucleus():
    def wishes(text):
        return reciting("a x y")(text) if text else {"a": 0.5, "b": 0.45, "c": 0.05}

    assert {text[0] for text in run(wishes, Decoding(temperature=1, top_p=0.9, candidates=16))} == {"a", "b"}


@pytest.mark.parametrize(("probability", "first"), [(0.2, "b"), (0.001, "a")])
def test_the_lexicon_lifts_only_plausible_words(probability, first):
    def bias(tokens, choices):
        return 20.0 * (choices == WORDS.index(" b"))

    (text,) = run(lambda text: reciting("a x y")(text) if text else {"a": 0.8, "b": probability}, bias=bias)
    assert text[0] == first


def test_a_title_or_a_decimal_does_not_end_a_sentence():
    assert whole_sentences('He said "no." Ask Mr. Holmes about 3.5') == 'He said "no."'
