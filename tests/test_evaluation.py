import json
from math import exp, sqrt
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kasdg import KasdgError
from kasdg.evaluation.overlap import Overlap, rouge_l, treebank_tokens
from kasdg.evaluation.scores import bootstrap, copied, is_echo
from kasdg.evaluation.test_sets import read_benchmark, read_predictions

BENCHMARKS = Path(__file__).parents[2] / "shared" / "data" / "benchmarks"


@pytest.fixture
def file(tmp_path):
    def write(text, name="test.tsv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_bleu_takes_every_reference_and_the_closest_length():
    overlap = Overlap(["a b c d"], [["a b x y z", "c q q q q q q q q"]], "table1")
    penalty = exp(1 - 5 / 4)
    assert overlap.bleu1(np.arange(1)) == pytest.approx(100 * penalty * 3 / 4)
    assert overlap.bleu2(np.arange(1)) == pytest.approx(100 * penalty * sqrt(3 / 4 * 1 / 3))


def test_rouge_takes_the_best_precision_and_the_best_recall_apart():
    precision, recall = 3 / 4, 1
    expected = 2.44 * precision * recall / (recall + 1.44 * precision)
    assert rouge_l(list("abcd"), [list("abcxyz"), list("d")]) == pytest.approx(expected)


def test_replies_are_tokenised_as_the_references_are():
    assert (
        " ".join(treebank_tokens('I don’t know, "Watson"; it\'s 3.5 (ok).'))
        == "i do n't know , watson ; it 's 3.5 ( ok ) ."
    )


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=2, max_size=6).map(" ".join), min_size=1, max_size=4))
def test_a_reference_scores_full_marks_and_an_empty_reply_none(texts):
    rows, references = np.arange(len(texts)), [[text, "z z z"] for text in texts]
    same, empty = Overlap(texts, references, "table1"), Overlap([""] * len(texts), references, "table1")
    assert [same.bleu1(rows), same.bleu2(rows), same.rouge_l.mean()] == pytest.approx([100, 100, 1])
    assert [empty.bleu1(rows), empty.rouge_l.mean(), empty.distinct(2)] == [0, 0, 0]


def test_echo_copy_and_intervals():
    assert is_echo("the cat sat", "The cat ran.") and not is_echo("the cat sat", "The dog ran.")
    assert copied(["x a b c d e f g h", "a b c d e f g x"], ["A b c d, e f g h i."]) == [True, False]
    coins = np.arange(400) % 2
    score = bootstrap(lambda rows: coins[rows].mean(), 400)
    assert score.value == 0.5 and score.interval == pytest.approx((0.451, 0.549), abs=0.008)


@pytest.mark.skipif(not BENCHMARKS.is_dir(), reason="needs the papers' test sets")
@pytest.mark.parametrize(
    ("style", "name", "contexts", "echo", "shifted"),
    [
        ("holmes", "holmes", 808, (35.38, 16.77, 0.754, 24.57), (25.97, 6.28, 0.722, 16.79)),
        ("arxiv", "arxiv", 752, (29.37, 16.18, 0.791, 27.43), (17.56, 4.96, 0.835, 13.60)),
        ("formal", "formal", 500, (9.38, 1.76, 77.1), (12.47, 0.80, 69.3)),
        ("informal", "formal", 500, (12.69, 2.83, 77.1), (5.82, 0.32, 77.0)),
    ],
)
def test_the_published_scorers_figures_are_reproduced(style, name, contexts, echo, shifted):
    benchmark = read_benchmark(BENCHMARKS / f"{name}_dev.tsv", style)
    cases, rows = benchmark.cases, np.arange(contexts)
    assert len(cases) == contexts
    for replies, expected in [
        ([case.context.split(" EOS ")[-1] for case in cases], echo),
        ([case.references[0] for case in [*cases[1:], cases[0]]], shifted),
    ]:
        overlap = Overlap(replies, [case.references for case in cases], benchmark.protocol)
        found = overlap.bleu1(rows), overlap.bleu2(rows), overlap.distinct(2), 100 * overlap.rouge_l.mean()
        assert found[: len(expected)] == pytest.approx(expected, abs=0.05)


def test_a_labelled_file_gives_the_styles_own_references(file):
    path = file("0\thi EOS it 's me .\tyo\n1\thi EOS it 's me .\tGood day.\n1\thi EOS it 's me .\tHello.\n")
    (case,) = read_benchmark(path, "formal").cases
    assert (case.turns, case.references) == (["hi", "it's me."], ["Good day.", "Hello."])


def test_quoting_and_odd_spaces_do_not_split_a_context(file):
    (case,) = read_benchmark(file('say "hi"\tno\n"say\u00a0""hi"""\t"yes"\n'), "holmes").cases
    assert (case.context, case.references) == ('say "hi"', ["no", "yes"])


@pytest.mark.parametrize("text", ["Context\tReference\nhi\tHello.\n", "label\tcontext\tresponse\n1\thi\tHello.\n"])
def test_a_header_is_no_test_case(file, text):
    (case,) = read_benchmark(file(text), "formal").cases
    assert (case.context, case.references) == ("hi", ["Hello."])


def test_an_odd_label_is_not_taken_for_a_context_nor_a_number_for_a_label(file):
    with pytest.raises(KasdgError, match=r"line 1: .* a label of 0 or 1"):
        read_benchmark(file("1.0\thi\tHello.\n"), "formal")
    assert read_benchmark(file("1\tone what ?\nhi\thello\n"), "formal").protocol == "table1"


def test_malformed_files_are_named_with_line_or_counts(file):
    with pytest.raises(KasdgError, match=r"test\.tsv, line 3: expected 'context TAB reference'"):
        read_benchmark(file("a\tb\n\nno tab\n"), "holmes")
    with pytest.raises(KasdgError, match="has 2 replies, but the test file has 3"):
        read_predictions(file("a\nb\n"), 3)
    assert read_predictions(file("a\u00a0z\n\nb\n\n"), 3) == ["a z", "", "b"]


def test_evaluate_scores_predictions_and_systems(run_cli, file, tiny_shipped, tiny_configs, monkeypatch):
    for judge in ("BERT", "RELEVANCE_ENCODER"):
        monkeypatch.setattr(f"kasdg.evaluation.scores.{judge}", tiny_configs[0].retriever)
    corpus = file("".join(f"Sentence {n} of the corpus is one that has many words.\n" for n in range(40)), "corpus.txt")
    common = ["evaluate", "--style", "holmes", "--test", file("how are you\tquite well .\nwho is it\tit is i\n")]
    _, output = run_cli(*common, "--corpus", corpus, "--predictions", file("Quite well.\nit is I\n", "p.txt"), "--json")
    scores = json.loads(output)
    assert [scores[name] for name in ("bleu1", "rouge_l", "echo", "copy")] == pytest.approx([100, 100, 50, 0])
    assert scores["svm_accuracy"] > 90
    _, output = run_cli(*common, "--corpus", corpus, "--system", "retrieval", "--markdown")
    assert ["", "copy", "100.00", "100.00 to 100.00", ""] in [
        [c.strip() for c in r.split("|")] for r in output.split("\n")
    ]
