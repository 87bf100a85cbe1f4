"""Each expected value is worked out from the paper's equation with plain arithmetic."""

from math import exp, log, sqrt

import pytest
import torch
from torch import tensor

from kasdg.model.losses import contrastive_loss, direction_loss, ramp, responsiveness_loss, selection_divergence
from kasdg.model.selection import select
from kasdg.model.sequences import Padded
from kasdg.training.back_translation import overlap, pseudo_exchanges
from kasdg.training.preference import preference_loss


def test_selection_is_equation_4_with_padding_masked():
    context = Padded(tensor([[[2.0, 0, 0, 0]]]), tensor([[True]]))
    style = Padded(tensor([[[1.0, 0, 0, 0], [0, 3, 0, 0], [9, 9, 9, 9]]]), tensor([[True, True, False]]))
    first = exp(1) / (exp(1) + exp(0))  # the scores are 2 and 0, over sqrt(4)
    selection = select(context, style)
    assert selection.weights[0, 0].tolist() == pytest.approx([first, 1 - first, 0])
    assert selection.filtered.values[0, 0].tolist() == pytest.approx([first, 3 * (1 - first), 0, 0])


def test_contrastive_loss_is_equation_5():
    response, filtered, retrieved = tensor([[[2.0, 0], [0, 1]], [[1, 1], [0, 5]], [[-1, 0], [3, 4]]])
    first = -log(exp(sqrt(2)) / (exp(sqrt(2)) + exp(0) + exp(-2) + exp(1.2)))
    second = -log(exp(2) / (exp(sqrt(2)) + exp(2) + exp(0) + exp(1.6)))
    assert contrastive_loss(response, filtered, retrieved, 0.5).item() == pytest.approx((first + second) / 2)


def test_direction_loss_is_equation_10():
    filtered, context, response = tensor([[[1.0, 2], [1, 0]], [[3, 1], [0, 0]], [[0, 0], [4, 4]]])
    # The first row points away by 1*3 + 2*1 = 5, over a width of 2; the second points the right way.
    assert direction_loss(filtered, context, response).item() == pytest.approx((5 / 2 + 0) / 2)


def test_responsiveness_loss_is_equation_12_with_padding_masked():
    filtered = Padded(tensor([[[1.0, 0], [0, 2], [50, 0]]]), tensor([[True, True, False]]))
    context, response = tensor([[6.0, 1]]), tensor([[1.0, 1]])
    assert responsiveness_loss(filtered, context, response).item() == pytest.approx((6 - 2) / 2)
    assert responsiveness_loss(filtered, response, context).item() == 0


def test_the_ramp_is_equation_16():
    assert [ramp(step, 5000, 10000) for step in (0, 5000, 7500, 10000, 20000)] == [0, 0, 0.5, 1, 1]


def test_the_mean_ignores_padding():
    rows = Padded.of([tensor([[1.0], [3.0]]), tensor([[5.0]])], torch.device("cpu"))
    assert rows.mean().tolist() == [[2], [5]]


def test_pseudo_contexts_that_repeat_their_sentence_are_dropped():
    class Guesser:
        def guess_contexts(self, responses, beams):
            return ["The fog is thick.", "How is the weather today?", ""]

    assert overlap("one two three four", "Four, five and ONE.") == 0.5
    sentences = [("holmes", "The fog lies thick upon the moor.")] * 3
    assert [e.turns for e in pseudo_exchanges(Guesser(), sentences)] == [("How is the weather today?",)]


def test_the_divergence_is_equation_7_with_padding_masked():
    style = Padded(tensor([[[1.0], [0.0], [9.0]]]), tensor([[True, True, False]]))
    prior, posterior = exp(2) / (exp(2) + 1), exp(-1) / (exp(-1) + 1)
    expected = prior * log(prior / posterior) + (1 - prior) * log((1 - prior) / (1 - posterior))
    assert selection_divergence(style, tensor([[2.0]]), tensor([[-1.0]])).item() == pytest.approx(expected, rel=1e-5)


def test_preference_compares_drafts_of_one_context_by_their_gap_in_rating():
    fluency, ratings = tensor([-1.0, -1.5, -2.0, -9.0]), tensor([3.0, 1.0, 0.0, 3.0])
    expected = (2 * log(1 + exp(-1)) + 3 * log(1 + exp(-3))) / 5  # 1 against 0 teaches nothing: both are flawed
    assert preference_loss(fluency, ratings, tensor([0, 0, 0, 1])).item() == pytest.approx(expected, rel=1e-5)
