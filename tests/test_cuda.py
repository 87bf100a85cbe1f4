"""On a GPU, every system answers as it does on a CPU, and every method trains."""

import pytest
import torch

from kasdg import Chatbot, Decoding
from kasdg.config import BART_SYSTEMS
from kasdg.corpus.starter import starter_sentences
from kasdg.model.hardware import FP32_CPU, Hardware
from kasdg.systems import SYSTEMS

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.usefixtures("tiny_shipped", "home"),
]


@pytest.fixture
def say(tiny_systems):
    def say(chatbot, system, **decoding):
        settings = Decoding(max_tokens=2, candidates=3, **decoding)
        return chatbot.reply("Good morning.", "pirate" if "kasdg" in system else "holmes", (), 1, settings, system).text

    return say


@pytest.mark.parametrize("system", SYSTEMS)
def test_in_32_bits_a_system_says_what_it_says_on_a_cpu(say, system):
    gpu, cpu = (Chatbot.load(hardware=own) for own in (Hardware(torch.device("cuda"), torch.float32), FP32_CPU))
    assert say(gpu, system, beams=2) == say(cpu, system, beams=2)


@pytest.mark.parametrize("system", SYSTEMS)
def test_by_default_a_system_uses_the_gpu_and_a_seed_repeats(say, system):
    chatbot = Chatbot.load()
    assert chatbot.resources.hardware.device.type == "cuda"
    assert say(chatbot, system) == say(chatbot, system) != ""


@pytest.mark.parametrize("system", ["kasdg", *BART_SYSTEMS])
def test_a_run_resumes_on_the_gpu_and_its_checkpoint_answers_on_a_cpu(run_cli, say, system, dialogues, tmp_path):
    corpus, out = tmp_path / "mine.txt", tmp_path / "out"
    corpus.write_text("\n".join(starter_sentences("informal")[:200]), "utf-8")
    method = ["--backbone", "bart", "--method", BART_SYSTEMS[system]] if system in BART_SYSTEMS else []
    arguments = ["fit", "--style", "holmes", *method, "--corpus", corpus, "--dialogues", dialogues, "--out", out]
    assert run_cli(*arguments, "--steps", 2)[0] == 0
    code, output = run_cli(*arguments, "--steps", 4, "--resume")
    assert code == 0 and "after 4 steps" in output
    assert say(Chatbot.load(out, FP32_CPU, system), system)
