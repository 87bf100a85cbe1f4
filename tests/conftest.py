import os
import sys
from pathlib import Path

import pytest

from kasdg.corpus.starter import starter_exchanges

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """No test may touch the user's own styles, not even from a fixture that outlives it."""
    os.environ["KASDG_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty KASDG_HOME for this test alone."""
    monkeypatch.setenv("KASDG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def tiny_configs(tmp_path_factory):
    from tests.tiny import build_pretrained

    return build_pretrained(tmp_path_factory.mktemp("pretrained"))


@pytest.fixture(scope="session")
def tiny(tiny_configs, tmp_path_factory):
    """A folder with the tiny checkpoints `chat` and `backward`."""
    from tests.tiny import build_checkpoints

    root = tmp_path_factory.mktemp("checkpoints")
    build_checkpoints(root, *tiny_configs)
    return root


@pytest.fixture
def tiny_shipped(tiny, monkeypatch):
    """The tiny checkpoints stand in for the shipped ones."""
    monkeypatch.setattr("kasdg.storage.SHIPPED", tiny)


@pytest.fixture
def tiny_systems(tiny_shipped, tiny_configs, monkeypatch):
    """Every system answers from a tiny local model."""
    monkeypatch.setenv("KASDG_DIALOGPT", tiny_configs[0].backbone)
    monkeypatch.delenv("KASDG_LLM_URL", raising=False)


@pytest.fixture
def dialogues(tmp_path):
    path = tmp_path / "talk.tsv"
    path.write_text("".join(f"{e.turns[-1]}\t{e.replies['plain']}\n" for e in starter_exchanges()[:150]), "utf-8")
    return path


@pytest.fixture(scope="session")
def chatbot(tiny):
    from kasdg import Chatbot
    from kasdg.model.hardware import FP32_CPU

    return Chatbot.load(tiny / "chat", FP32_CPU)


@pytest.fixture
def run_cli(capsys):
    """Runs the command line in this process: (exit code or error line, stdout)."""
    from kasdg.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def program():
    """The command line as a subprocess's first arguments."""
    return [sys.executable, str(ROOT / "train_cli.py")]
