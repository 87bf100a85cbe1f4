"""Every system answers, and each by its own mechanism."""

import pytest
import torch

from kasdg import Chatbot, Decoding, KasdgError
from kasdg.baselines import rag, s2s, s2s_bt, s2s_lm, styledgpt
from kasdg.model.bart import BartModel
from kasdg.model.dialogue_lm import DialogueLm, DialogueLmSteps
from kasdg.model.hardware import FP32_CPU
from kasdg.reply import Reply
from kasdg.systems import SYSTEMS

SHORT = Decoding(max_tokens=2, candidates=3)


@pytest.fixture
def say(chatbot, tiny_systems):
    def say(system, style="holmes", decoding=SHORT):
        return chatbot.using(None).reply("Good morning.", style, seed=1, decoding=decoding, system=system)

    return say


@pytest.fixture
def read(monkeypatch):
    """Every example that a BART encoder is given."""
    seen, original = [], BartModel.read
    monkeypatch.setattr(BartModel, "read", lambda self, examples: seen.extend(examples) or original(self, examples))
    return seen


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_system_hears_of_the_style_unless_it_has_no_style_signal(say, system):
    texts = {say(system, style).text for style in ("holmes", "arxiv")}
    assert all(texts) and len(texts) == (1 if system in ("s2s", "dialogpt") else 2)


def test_retrieval_gives_the_nearest_sentence(say):
    assert say("retrieval").text == say("kasdg").retrieved[0].text


def test_icl_shows_as_many_examples_as_its_name_says(say):
    replies = [say(system) for system in ("icl-1", "icl-5", "icl", "icl-20")]
    assert [len(reply.retrieved) for reply in replies] == [1, 5, 10, 20]
    assert len({reply.text for reply in [*replies, say("prompt"), say("prompt-name")]}) == 6


def test_s2s_lm_mixes_in_a_model_that_has_no_context(say, read, monkeypatch):
    mixed = say("s2s-lm").text
    assert [(example.turns, example.style) for example in read] == [(("Good morning.",), ""), ((), "holmes")]
    monkeypatch.setattr(s2s_lm, "LANGUAGE_SHARE", 0.0)
    assert say("s2s-lm").text == say("s2s-lm", "arxiv").text != mixed


def test_s2s_bt_rewrites_the_plain_reply(say, read, monkeypatch):
    monkeypatch.setattr(s2s, "answer", lambda turn: [Reply("A plain reply.", request) for request in turn.requests])
    say("s2s-bt")
    assert [(example.turns, example.style) for example in read] == [((s2s_bt._TASK, "A plain reply."), "holmes")]


def test_rag_reads_each_sentence_beside_the_context(say, read):
    reply = say("rag")
    assert [example.turns for example in read] == [("Good morning.", s.text) for s in reply.retrieved]
    assert len(read) == rag.SENTENCES


def test_styledgpt_ranks_its_samples_by_the_classifier(say, monkeypatch):
    for sign, pick in [(1, max), (-1, min)]:
        offered = []

        def by_length(model, texts, sign=sign, offered=offered):
            offered += texts
            return torch.tensor([[0.0, 0, 0, 0, 100.0 * sign * len(text) - 1e5] for text in texts])

        monkeypatch.setattr(styledgpt, "_classify", by_length)
        text = say("styledgpt", decoding=Decoding(temperature=2, candidates=4, max_tokens=1)).text
        assert len(text) == pick(map(len, offered)) and len(set(map(len, offered))) > 1


@torch.no_grad()
def test_dialogpt_joins_turns_by_the_end_token_and_caches_rightly(tiny_configs):
    model = DialogueLm(tiny_configs[0].backbone, FP32_CPU)
    prompts, end = [model.prompt(["Hi."]), model.prompt(["Hi.", "Who is it?"])], model.format.end
    assert prompts[1] == [*model.format.encode("Hi."), end, *model.format.encode("Who is it?"), end]
    step = DialogueLmSteps(model, prompts, lambda: None)
    step([0, 1], [end, end])
    expected = [model.network(torch.tensor([[*prompts[row], 40]])).logits[0, -1] for row in (1, 0)]
    torch.testing.assert_close(step([1, 0], [40, 40]).logits, torch.stack(expected), atol=1e-4, rtol=0)


def test_a_system_that_lacks_a_style_names_the_command(say):
    assert say("kasdg-bart", "pirate").text
    with pytest.raises(KasdgError, match=r"lacks pirate\. Run: kasdg fit --style pirate --method mtask"):
        say("mtask", "pirate")


def test_a_checkpoint_serves_only_its_own_system(tiny):
    with pytest.raises(KasdgError, match="is for the system srjt, not kasdg"):
        Chatbot.load(tiny / "srjt")
    assert Chatbot.load(tiny / "srjt", system="srjt").reply("Hi.", decoding=SHORT, system="srjt").text
