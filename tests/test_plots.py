import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from kasdg import Decoding, KasdgError
from kasdg.reply import Evidence, Reply, Retrieved
from kasdg.requests import make_request
from kasdg.ui.plots.gate import gate
from kasdg.ui.plots.heatmap import MOST_COLUMNS, heatmap, side_by_side
from kasdg.ui.plots.loss import loss
from kasdg.ui.plots.tsne import tsne

SHORT = Decoding(max_tokens=1, candidates=1)


@pytest.fixture
def known():
    """The tokens are `The`, ` c`, `at`, `.`; `A`, ` c`, `lue`, `.` and `a`, `!`; `In`, `deed`, `,`, ` sir`."""
    weights = [[0.1, 0.1, 0.1, 0.5, 0.2, 0], [0, 0.4, 0.4, 0.2, 0, 0], [0, 0.2, 0.2, 0.2, 0.4, 0], [0, 0, 0, 1, 0, 0]]
    evidence = Evidence(
        prompt_tokens=9,
        message_spans=[(0, 3), (3, 5), (5, 7), (7, 8)],
        sentence_spans=[[(0, 1), (1, 3), (3, 6), (6, 7)], [(0, 1), (1, 2)]],
        weights=np.array(weights),
        reply_spans=[(0, 2), (2, 6), (6, 7), (7, 11)],
        gates=[0.2, 0.4, 0.9, 0.5],
        style_state=np.array([1.0, 0.0]),
        filtered_state=np.array([0.0, 1.0]),
        response_state=np.array([0.0, 2.0]),
    )
    retrieved = [Retrieved("A clue.", 0.5, "one.txt"), Retrieved("a!", 0.4, "two.txt")]
    return Reply("Indeed, sir", make_request("The cat.", "holmes"), retrieved, evidence)


def test_the_heatmap_adds_tokens_up_into_words_and_states_what_it_hides(known):
    panel = heatmap(known)
    assert (panel.figure.layout.yaxis.ticktext, panel.figure.layout.xaxis.ticktext) == (("The", "cat"), ("a", "clue"))
    np.testing.assert_allclose(panel.figure.data[0].z, [[0.2, 0.2], [0.2, 0.6]])
    assert ": 5% on other words, 35% on punctuation" in panel.detail


def test_the_heatmap_of_one_sentence(known):
    panel = heatmap(known, sentence=1)
    np.testing.assert_allclose(panel.figure.data[0].z, [[0.1, 0.2], [0, 0.6]])
    assert "20% on other words" in panel.detail and "two.txt" not in panel.detail
    with pytest.raises(KasdgError, match="between 1 and 2"):
        heatmap(known, sentence=3)


@pytest.mark.parametrize(
    ("message", "labels"),
    [
        ("the cat and the dog", ("the", "cat", "and", "the", "dog")),
        ("naïve 😀", ("naïve", "😀")),
        ("“Don't”—ever!", ("Don't", "ever")),
        ("?!", ("?!",)),
        ("<s>old</s>", ("&lt;s&gt;old&lt;/s&gt;",)),
    ],
)
def test_the_heatmap_has_a_row_for_each_whole_word(chatbot, message, labels):
    figure = heatmap(chatbot.reply(message, decoding=SHORT)).figure
    assert (figure.layout.yaxis.ticktext, figure.layout.yaxis.tickvals) == (labels, tuple(range(len(labels))))
    assert np.shape(figure.data[0].z) == (len(labels), MOST_COLUMNS)


def test_the_heatmap_says_when_a_message_was_cut_short(chatbot):
    assert "first 64 tokens" in heatmap(chatbot.reply("word " * 300, decoding=SHORT)).detail


def test_two_styles_share_a_colour_scale(known):
    fainter = replace(known, evidence=replace(known.evidence, weights=known.evidence.weights / 2))
    assert [panel.figure.data[0].zmax for panel in side_by_side([fainter, known])] == pytest.approx([0.6, 0.6])


def test_the_gate_is_averaged_over_each_word(known):
    figure = gate(known).figure
    assert figure.layout.xaxis.ticktext == ("Indeed", "sir") and figure.data[0].y == pytest.approx((0.3, 0.5))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [0, 12])
def test_tsne_is_seeded_and_gives_the_distances_of_the_original_space(known, samples):
    first, second = (tsne({1: known}, [known] * samples) for _ in range(2))
    assert first.figure.to_json() == second.figure.to_json()
    assert np.isfinite([x for trace in first.figure.data for x in trace.x]).all()
    assert dict(first.numbers) == {"response to filtered": 0, "response to retrieved": 1, "filtered to retrieved": 1}


def test_tsne_shows_plain_text_on_hover(known):
    (text,) = tsne({1: replace(known, text="<s>Gone</s>")}, []).figure.data[-1].hovertext
    assert "&lt;s&gt;Gone" in text


def test_the_loss_plot_passes_over_steps_with_no_loss():
    training, validation = loss(
        [{"step": 1, "total": 3}, {"step": 2}, {"step": 3, "total": 2, "validation": 1}]
    ).figure.data
    assert (training.x, validation.x) == ((1, 3), (3,))


def test_the_plots_need_no_gradio():
    modules = ", ".join(f"kasdg.ui.plots.{name}" for name in ("gate", "heatmap", "loss", "standalone", "tsne"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'gradio' not in sys.modules"], check=True)


@pytest.mark.parametrize("kind", ["heatmap", "gate", "tsne"])
def test_the_plot_command_saves_one_file(run_cli, tiny, tmp_path, kind):
    out = tmp_path / "figure.html"
    assert run_cli("plot", kind, "The cat sat.", "--checkpoint", tiny / "chat", "--out", out) == (0, f"{out}\n")
    assert "Plotly.newPlot" in (html := out.read_text(encoding="utf-8")) and "<script src" not in html


def test_the_plot_command_refuses_a_sentence_for_other_figures(run_cli):
    assert "heatmap alone" in run_cli("plot", "gate", "Hi", "--sentence", 2)[0]
