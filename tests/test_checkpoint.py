import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from kasdg import Chatbot, KasdgError
from kasdg.config import ModelConfig
from kasdg.model.checkpoint import Checkpoint


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny / "chat", tmp_path / "chat")


def edit(folder, change):
    manifest = json.loads((folder / "checkpoint.json").read_text())
    change(manifest)
    (folder / "checkpoint.json").write_text(json.dumps(manifest))


def weights(folder):
    return next(folder.glob("*.safetensors"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: weights(f).write_bytes(weights(f).read_bytes()[:-9]), "checksum"),
        (lambda f: weights(f).unlink(), "damaged"),
        (lambda f: (f / "checkpoint.json").write_text("{"), "damaged"),
        (lambda f: (f / "checkpoint.json").write_text("[]"), "damaged"),
        (lambda f: (f / "checkpoint.json").unlink(), "not a checkpoint"),
        (lambda f: edit(f, lambda m: m.update(format_version=99)), "upgrade kasdg"),
        (lambda f: edit(f, lambda m: m.update(kind="backward", config={})), "backward model"),
        (lambda f: edit(f, lambda m: m.pop("config")), "lacks 'config'"),
        (lambda f: edit(f, lambda m: m["config"].update(style_width=8)), "do not fit the backbone"),
    ],
)
def test_a_damaged_checkpoint_gives_one_line(folder, damage, cause):
    damage(folder)
    with pytest.raises(KasdgError, match=cause) as raised:
        Chatbot.load(folder)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("failing_write", [0, 1])
def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch, failing_write):
    Checkpoint(ModelConfig(), {"w": torch.ones(3)}).save(tmp_path)
    write, writes = Path.write_bytes, iter(range(9))

    def fill_up(path, data):
        if next(writes) == failing_write:
            write(path, data[:5])
            raise OSError(28, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(KasdgError, match="No space left"):
        Checkpoint(ModelConfig(), {"w": torch.zeros(3)}).save(tmp_path)
    assert Checkpoint.load(tmp_path, "chat").tensors["w"].tolist() == [1, 1, 1]
    assert not list(tmp_path.glob(".*.part"))


def test_saving_again_leaves_one_weights_file(tmp_path):
    for value in (1.0, 2.0):
        Checkpoint(ModelConfig(), {"w": torch.tensor([value])}).save(tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) == 1
    assert Checkpoint.load(tmp_path, "chat").tensors["w"].item() == 2


def test_a_checkpoint_of_format_1_opens_whole_and_without_recall(tiny, tmp_path):
    shutil.copytree(tiny / "chat", tmp_path / "old")
    manifest = json.loads((tmp_path / "old" / "checkpoint.json").read_text())
    del manifest["config"]["recall"]
    (tmp_path / "old" / "checkpoint.json").write_text(json.dumps(manifest | {"format_version": 1}))
    old, new = Checkpoint.load(tmp_path / "old", "chat"), Checkpoint.load(tiny / "chat", "chat")
    assert old.config == replace(new.config, recall=0.0)
    assert all(torch.equal(old.tensors[name], tensor) for name, tensor in new.tensors.items())
    assert Chatbot.load(tmp_path / "old").reply("Hello.").text
