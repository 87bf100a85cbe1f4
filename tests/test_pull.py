"""`data pull`, from a loopback server."""

import hashlib
import subprocess

import pytest

from kasdg.config import bart_recipe
from kasdg.corpus.pulled import DATASETS, Dataset, Download, pulled_test
from kasdg.corpus.starter import starter_sentences
from kasdg.styles.library import load_style, style_version
from kasdg.training.data import gather_unpaired
from tests.loopback import scripted_server

FILES = {
    "/holmes.txt": "".join(f"it 's case number {n} , watson .\n" for n in range(40)).encode(),
    "/holmes_test.txt": b"who is it\tit is i\n",
    "/dialogue.txt": b"0\tyou up ?\tyeah lol\n",
}


@pytest.fixture
def pull(run_cli, home, monkeypatch):
    def pull(name, respond=lambda request, _: (200, FILES[request.path])):
        with scripted_server(respond) as url:
            text, test, talk = (Download(url + path, hashlib.sha256(data).hexdigest()) for path, data in FILES.items())
            blob = (
                subprocess.check_output(["git", "hash-object", "--stdin"], input=FILES["/holmes.txt"]).decode().strip()
            )
            monkeypatch.setitem(DATASETS, "holmes", Dataset("Free.", "holmes", (Download(text.url, blob),), test))
            monkeypatch.setitem(DATASETS, "dialogue", Dataset("Free.", "informal", (talk,)))
            return run_cli("data", "pull", name)[0]

    return pull


def test_pulled_text_joins_its_bank_and_reaches_fit_and_evaluate(pull):
    version = style_version("holmes")
    assert pull("holmes") == pull("dialogue") == 0
    assert style_version("holmes") != version
    assert load_style("holmes").texts[len(set(starter_sentences("holmes")))] == "it's case number 0, watson."
    assert load_style("informal").texts[-1] == "yeah lol"
    data = gather_unpaired("holmes", (), (), bart_recipe("kasdg", "default")[1])
    assert len(data.unpaired["holmes"]) == 40 and [e.turns for e in data.exchanges] == [("you up ?",)]
    assert pulled_test("holmes").read_bytes() == FILES["/holmes_test.txt"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((200, b"other\ttext"), "does not match its checksum"),
        ((404, b""), "says 404"),
        ((200, b"who", 99), "Cannot download"),
    ],
)
def test_a_failed_pull_leaves_nothing(pull, home, fault, cause):
    assert cause in pull("holmes", lambda request, _: fault if "test" in request.path else (200, FILES[request.path]))
    assert not list((home / "data").iterdir())


def test_an_unknown_name_lists_the_known(pull):
    assert "holmes-books" in pull("../holmes")
