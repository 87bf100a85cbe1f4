"""The BART backbone, on a tiny stand-in."""

from dataclasses import replace

import pytest
import torch
from transformers import BartForConditionalGeneration

from kasdg.model.bart import BartModel, Example
from kasdg.model.checkpoint import Checkpoint, read_config
from kasdg.model.generation import BartSteps
from kasdg.model.hardware import FP32_CPU
from kasdg.model.lora import merge_lora
from kasdg.model.sequences import Padded

SHORT = Example(("Hi.",), "Good day.", "holmes")
LONG = Example(("Hello there.", "Good evening.", "Where is my umbrella?"), "It is by the door, I think.", "arxiv")


def load(tiny, system):
    return BartModel.from_checkpoint(Checkpoint.load(tiny / system, "bart"), FP32_CPU)


def read(model, examples, sentence=None):
    if model.config.method != "kasdg":
        return model.read(examples)
    retrieved = Padded.of(
        [torch.cat(model.encode([sentence or e.reply, "Quite so."])) for e in examples], FP32_CPU.device
    )
    return model.read_with_style(examples, retrieved, torch.ones(len(examples)))[1]


def logits(model, examples, sentence=None):
    return model.force(examples, read(model, examples, sentence)).logits


@pytest.mark.parametrize("rank", [2, 0], ids=["adapter", "paper"])
def test_the_untrained_model_equals_the_pretrained_one(tiny, rank):
    model = BartModel(replace(read_config(tiny / "kasdg-bart"), lora_rank=rank), FP32_CPU)
    tokens, reference = model.format, BartForConditionalGeneration.from_pretrained(model.config.backbone)
    context, reply = [tokens.start, *tokens.encode("Hi."), tokens.end], tokens.encode(SHORT.reply)
    expected = reference(torch.tensor([context]), decoder_input_ids=torch.tensor([[tokens.end, tokens.start, *reply]]))
    torch.testing.assert_close(logits(model, [SHORT]), expected.logits[0, 1:], atol=1e-4, rtol=0)


@pytest.mark.parametrize("system", ["kasdg-bart", "srjt"])
def test_padding_changes_nothing(tiny, system):
    model = load(tiny, system)
    apart = torch.cat([logits(model, [SHORT]), logits(model, [LONG])])
    torch.testing.assert_close(logits(model, [SHORT, LONG]), apart, atol=1e-4, rtol=0)


@pytest.mark.parametrize("system", ["kasdg-bart", "srjt"])
@torch.no_grad()
def test_cached_logits_equal_uncached_when_rows_fork_and_swap(tiny, system):
    model = load(tiny, system)
    step, begun = BartSteps(model, read(model, [SHORT, LONG])), [model.format.end, model.format.start]
    step([0, 1], begun[1:] * 2)
    step([0, 1, 1], [40, 41, 42])
    cached = step([2, 0, 1], [50, 51, 52]).logits
    for row, (example, reply) in enumerate([(LONG, [42, 50]), (SHORT, [40, 51]), (LONG, [41, 52])]):
        states = model.decode(torch.tensor([begun + reply]), read(model, [example]))
        torch.testing.assert_close(cached[row], model.logits(states)[0, -1], atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_mixture_averages_probabilities(tiny):
    model, start = load(tiny, "rag"), load(tiny, "rag").format.start
    apart = BartSteps(model, model.read([SHORT, LONG]))([0, 1], [start, start]).logits.softmax(dim=-1)
    mixed = BartSteps(model, model.read([SHORT, LONG]), torch.tensor([[0.25, 0.75]]))([0], [start]).logits
    torch.testing.assert_close(mixed[0].exp(), 0.25 * apart[0] + 0.75 * apart[1])


def test_kasdg_hears_of_a_style_through_its_sentences_alone(tiny):
    model = load(tiny, "kasdg-bart")
    assert not torch.allclose(logits(model, [SHORT]), logits(model, [SHORT], "lol no way dude"), atol=1e-2)
    assert torch.equal(logits(model, [SHORT]), logits(model, [replace(SHORT, style="arxiv")]))


def test_routing_adds_the_style_in_each_layer(tiny):
    model, seen = load(tiny, "srjt"), []
    for layer in model.bart.model.decoder.layers:
        layer.self_attn.out_proj.register_forward_hook(lambda _, __, result: result * 0)
        layer.encoder_attn.out_proj.register_forward_hook(lambda _, __, result: result * 0)
        layer.self_attn.q_proj.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        layer.self_attn_layer_norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    logits(model, [SHORT])
    style = model.added.embeddings[model.tags([SHORT])]
    assert len(seen) == 4
    for before, after in zip(seen[::2], seen[1::2], strict=True):
        torch.testing.assert_close(after, before + 2 * style)


def test_systems_share_frozen_weights_and_merging_one_spares_the_others(tiny):
    merged, other = load(tiny, "kasdg-bart"), load(tiny, "s2s")
    assert merged.bart.lm_head.weight.data_ptr() == other.bart.lm_head.weight.data_ptr()
    before = logits(merged, [LONG]), logits(other, [LONG])
    merge_lora(merged)
    torch.testing.assert_close(logits(merged, [LONG]), before[0], atol=1e-3, rtol=0)
    assert torch.equal(logits(other, [LONG]), before[1])
