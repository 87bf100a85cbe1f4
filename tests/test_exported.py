"""The fast path against the modules that it is exported from."""

from dataclasses import replace

import pytest
import torch

from kasdg.model.exported import exported_linear, torch_on_one_thread
from kasdg.model.generation import BartSteps
from kasdg.model.hardware import FP32_CPU
from kasdg.resources import Resources
from tests import test_bart, test_model

FAST = replace(FP32_CPU, exports=True)


def error(fast, exact):
    return (fast - exact).norm() / exact.norm()


@torch.inference_mode()
def test_the_chat_model_keeps_its_logits_with_padding_and_style(tiny):
    cases = [test_model.SHORT, test_model.LONG]
    fast, exact = (
        test_model.logits_at_once(Resources(hardware).model(tiny / "chat"), cases, [40, 50])
        for hardware in (FAST, FP32_CPU)
    )
    assert 0 < error(fast, exact) < 0.1


@torch.inference_mode()
def test_bart_keeps_its_logits_from_step_to_step(tiny):
    def logits(hardware):
        model = Resources(hardware).bart(tiny / "kasdg-bart")
        step = BartSteps(model, test_bart.read(model, [test_bart.SHORT, test_bart.LONG]))
        return torch.cat([step([0, 1], [model.format.start] * 2).logits, step([0, 1, 1], [40, 41, 42]).logits])

    assert 0 < error(logits(FAST), logits(FP32_CPU)) < 0.1


@torch.no_grad()
def test_layers_that_share_a_graph_keep_their_own_weights_and_a_damaged_graph_is_made_again(home, monkeypatch):
    torch.manual_seed(0)
    x, layers = torch.randn(3, 300), [torch.nn.Linear(300, 7) for _ in range(2)]
    for layer in layers:
        monkeypatch.setattr("kasdg.model.exported._graphs", {})
        assert error(exported_linear(layer)(x), layer(x)) < 0.02
        (graph,) = (home / "cache").iterdir()
        graph.write_bytes(graph.read_bytes()[:-20])


def test_torch_gets_its_threads_back_after_an_error():
    before = torch.get_num_threads()
    with pytest.raises(ZeroDivisionError), torch_on_one_thread(True):
        assert torch.get_num_threads() == 1
        raise ZeroDivisionError
    assert torch.get_num_threads() == before
