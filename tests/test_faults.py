"""Processes that are killed or that race, a full disk, and pretrained models that cannot be trusted."""

import errno
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from kasdg import Chatbot, KasdgError
from kasdg.corpus.sentence import Sentence
from kasdg.model.checkpoint import Checkpoint
from kasdg.styles.library import add_style, load_style, user_style_names

pytestmark = pytest.mark.usefixtures("home")

STALL = """
import os, sys, time
from kasdg.cli.main import main
os.fsync = lambda _: print("writing", flush=True) or time.sleep(60)
main(sys.argv[1:])
"""


def lines(word):
    return [f"The {word} came down to the river on day {n}." for n in range(40)]


def text_file(folder, word):
    (folder / f"{word}.txt").write_text("\n".join(lines(word)))
    return str(folder / f"{word}.txt")


def test_an_add_that_is_killed_while_writing_leaves_the_old_style_and_no_lock(tmp_path, run_cli):
    add_style("river", [Sentence(line, "old") for line in lines("heron")])
    arguments = ["style", "add", "river", text_file(tmp_path, "otter"), "--replace"]
    with subprocess.Popen([sys.executable, "-c", STALL, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"writing"
        process.kill()
    assert user_style_names() == ["river"] and load_style("river").texts == lines("heron")
    assert run_cli(*arguments)[0] == 0 and load_style("river").texts == lines("otter")


def test_of_two_processes_adding_one_name_exactly_one_wins(tmp_path, program):
    words = ["heron", "otter"]
    racers = [subprocess.Popen([*program, "style", "add", "river", text_file(tmp_path, word)]) for word in words]
    codes = [racer.wait() for racer in racers]
    assert sorted(codes) == [0, 1] and load_style("river").texts == lines(words[codes.index(0)])


def test_a_full_disk_leaves_the_old_style(tmp_path, home, run_cli, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    add_style("river", [Sentence(line, "old") for line in lines("heron")])
    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in run_cli("style", "add", "river", text_file(tmp_path, "otter"), "--replace")[0]
    assert load_style("river").texts == lines("heron") and not list(home.rglob("*.part"))


@pytest.fixture(params=["backbone", "retriever"])
def pretrained(request, tiny, tmp_path):
    """A copy of one pretrained model, which the checkpoint in `tmp_path` names."""
    checkpoint = Checkpoint.load(tiny / "chat", "chat")
    copy = shutil.copytree(Path(getattr(checkpoint.config, request.param)), tmp_path / "pretrained")
    replace(checkpoint, config=replace(checkpoint.config, **{request.param: str(copy)})).save(tmp_path)
    return copy


def test_a_truncated_pretrained_model_is_named(pretrained, tmp_path):
    weights = pretrained / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(KasdgError, match=r"damaged\. Delete .*model\.safetensors"):
        Chatbot.load(tmp_path).reply("Hello.")


def test_pickled_weights_are_never_a_fallback(pretrained, tmp_path):
    (pretrained / "model.safetensors").rename(pretrained / "pytorch_model.bin")
    with pytest.raises(KasdgError, match=r"lacks .*safetensors"):
        Chatbot.load(tmp_path).reply("Hello.")


def test_code_that_comes_with_a_model_is_not_run(pretrained, tmp_path):
    (pretrained / "own.py").write_text("raise SystemExit('it ran')")
    config = json.loads((pretrained / "config.json").read_text())
    config["auto_map"] = dict.fromkeys(["AutoConfig", "AutoModel", "AutoModelForCausalLM"], "own.Own")
    (pretrained / "config.json").write_text(json.dumps(config))
    assert Chatbot.load(tmp_path).reply("Hello.").text
