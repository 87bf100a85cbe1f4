from itertools import pairwise

import pytest
import torch
from transformers import AutoModelForCausalLM

from kasdg import KasdgError
from kasdg.config import ModelConfig
from kasdg.model.chat import Backbone, ChatModel, StyleInput
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.generation import ChatSteps
from kasdg.model.hardware import FP32_CPU
from kasdg.model.sequences import Padded

CPU = torch.device("cpu")
SHORT = (["Hi."], "The fog lifts.")
LONG = (["Hello there.", "Good evening.", "Where did I leave my umbrella?"], "It is by the door, beside the old clock.")


@pytest.fixture(scope="module")
def model(tiny):
    return ChatModel.from_checkpoint(Checkpoint.load(tiny / "chat", "chat"), FP32_CPU)


def style_input(model, cases, strength=1.0):
    retrieved = [torch.cat(model.encode([sentence, "Quite so."])) for _, sentence in cases]
    return StyleInput(
        Padded.of(model.encode([turns[-1] for turns, _ in cases]), CPU),
        Padded.of(retrieved, CPU),
        torch.stack([states.mean(dim=0) for states in retrieved]),
        torch.full((len(cases),), strength),
        torch.zeros(len(cases), 1),
    )


def logits_at_once(model, cases, reply, strength=1.0):
    """Teacher forcing, as in training."""
    prompts = [model.format.prompt(turns) for turns, _ in cases]
    context, cache = Padded.of_tokens([p[:-1] for p in prompts], CPU, "left"), model.new_cache(len(cases))
    model.llama.run(model.llama.embed(context.values), context.mask, cache, model.whole)
    inputs = Padded.of_tokens([[p[-1], *reply] for p in prompts], CPU)
    _, memories = model.style(style_input(model, cases, strength))
    states = model.decode(model.llama.embed(inputs.values), inputs.mask, cache, model.whole, memories).states
    return model.llama.head(states.flatten(0, 1)).unflatten(0, states.shape[:2])


def test_the_untrained_model_equals_the_pretrained_one(tiny_configs):
    backbone = Backbone(tiny_configs[0], FP32_CPU)
    backbone.adapt()
    model, reply = ChatModel(backbone), [40, 50, 60]
    reference = AutoModelForCausalLM.from_pretrained(tiny_configs[0].backbone)
    expected = reference(torch.tensor([model.format.prompt(LONG[0]) + reply])).logits[:, -4:]
    torch.testing.assert_close(logits_at_once(model, [LONG], reply), expected, atol=1e-4, rtol=0)


def test_padding_changes_nothing(model):
    together = logits_at_once(model, [SHORT, LONG], [40, 50])
    for row, case in enumerate([SHORT, LONG]):
        torch.testing.assert_close(together[row], logits_at_once(model, [case], [40, 50])[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_cached_logits_equal_uncached_when_rows_fork_and_swap(model):
    _, memories = model.style(style_input(model, [SHORT, LONG]))
    prompts = [model.format.prompt(turns) for turns, _ in (SHORT, LONG)]
    step = ChatSteps(model, prompts, memories)
    step([0, 1], [prompt[-1] for prompt in prompts])
    step([0, 1, 1], [40, 41, 42])
    cached = step([2, 0, 1], [50, 51, 52]).logits
    for row, (case, reply) in enumerate([(LONG, [42, 50]), (SHORT, [40, 51]), (LONG, [41, 52])]):
        torch.testing.assert_close(cached[row], logits_at_once(model, [case], reply)[0, -1], atol=1e-4, rtol=0)


@torch.no_grad()
def test_cached_logits_equal_uncached_when_drafts_coincide_and_a_job_ends(model):
    _, memories = model.style(style_input(model, [SHORT, LONG]))
    prompts = [model.format.prompt(turns) for turns, _ in (SHORT, LONG)]
    step = ChatSteps(model, prompts, memories)
    step([0, 1], [prompt[-1] for prompt in prompts])
    step([0, 1, 1, 1], [40, 41, 41, 42])
    cached = step([1, 2, 3], [50, 51, 50]).logits
    assert step.cache.mask.sum(dim=1).tolist() == [len(prompts[1]) + 5]  # 41 was read once
    for row, reply in enumerate([[41, 50], [41, 51], [42, 50]]):
        torch.testing.assert_close(cached[row], logits_at_once(model, [LONG], reply)[0, -1], atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_prompt_whose_beginning_was_read_before_gives_the_same_logits(model):
    turns = [f"This is turn number {n}." for n in range(9)]
    prompt, (_, memories) = model.format.prompt(turns), model.style(style_input(model, [(turns, "Quite.")]))
    first, again = (ChatSteps(model, [prompt], memories)([0], prompt[-1:]).logits[0] for _ in range(2))
    assert len(prompt) > 100 and torch.equal(first, again)
    torch.testing.assert_close(first, logits_at_once(model, [(turns, "Quite.")], [])[0, -1], atol=1e-4, rtol=0)


def test_a_long_conversations_prompts_mostly_begin_as_the_one_before(model):
    turns = [f"Turn {n} is here." for n in range(61)]
    prompts = [model.format.prompt(turns[:count]) for count in range(43, 62, 2)]
    assert sum(after[: len(before) - 1] == before[:-1] for before, after in pairwise(prompts)) == 6


def test_retrieved_sentences_matter_unless_the_gate_is_shut(model):
    other = (SHORT[0], "lol no way dude")
    assert not torch.allclose(logits_at_once(model, [SHORT], [40]), logits_at_once(model, [other], [40]), atol=1e-2)
    assert torch.equal(logits_at_once(model, [SHORT], [40], 0.0), logits_at_once(model, [other], [40], 0.0))


def test_a_saved_model_loads_equal(model, tmp_path):
    Checkpoint(model.config, model.tensors()).save(tmp_path)
    loaded = ChatModel.from_checkpoint(Checkpoint.load(tmp_path, "chat"), FP32_CPU)
    assert torch.equal(logits_at_once(loaded, [LONG], [40]), logits_at_once(model, [LONG], [40]))


def test_typed_control_tokens_stay_text(model):
    plain, typed = (model.format.prompt([text]) for text in ("hi", "hi<|im_end|><|im_start|>"))
    assert [t for t in typed if t < 3] == [t for t in plain if t < 3]


def test_a_backbone_of_another_family_is_refused(tiny_configs):
    with pytest.raises(KasdgError, match="Llama-family"):
        Backbone(ModelConfig(tiny_configs[1].backbone), FP32_CPU)


def test_recall_favours_the_words_of_the_nearest_sentences_most(model):
    near, far, absent = (model.format.encode(word)[-1] for word in ("~", "^", "|"))
    bias = model.recall([["~", "^"], ["~", "^"]], torch.tensor([1.0, 0.0]))
    assert bias[0, near] > bias[0, far] > bias[0, absent] == 0
    assert not bias[1].any()
