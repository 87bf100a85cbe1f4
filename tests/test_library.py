from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import starter_voices
from kasdg.errors import KasdgError
from kasdg.storage import fitted
from kasdg.styles.library import add_style, load_style, remove_style, style_names, style_version, user_style_names


@pytest.fixture(autouse=True)
def styles(tmp_path, monkeypatch):
    monkeypatch.setenv("KASDG_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "styles"


def sentences(word="Привет, café 😀 你好", count=30):
    return [Sentence(f"{word} {n}.", f"{n % 2}.txt") for n in range(count)]


def train(name):
    fitted(name).mkdir(parents=True)
    (fitted(name) / "checkpoint.json").write_text("{}")


@pytest.mark.parametrize("name", ["mine", "Mark Twain", "西遊記", "a_b-2"])
def test_a_style_is_stored_as_given(name):
    style = add_style(name, sentences())
    assert load_style(name) == style
    assert list(style.sentences) == sentences()
    assert user_style_names() == [name]
    assert name in style_names()


def test_too_few_distinct_sentences():
    with pytest.raises(KasdgError, match=r"at least 30 .* this has 12"):
        add_style("mine", sentences(count=12) * 3)


@pytest.mark.parametrize(
    "name",
    [
        "",
        "..",
        "../x",
        "/x",
        "a\\b",
        "C:x",
        "a.b",
        "a ",
        "a\n",
        "-a",
        "a" * 41,
        "all",
        "Plain",
        "holmes",
        "NUL",
        "com1",
    ],
)
def test_bad_names_touch_nothing(name, tmp_path):
    with pytest.raises(KasdgError, match="cannot be a style's name"):
        add_style(name, sentences(), replace=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("use", [load_style, style_version, remove_style])
def test_a_path_is_not_a_style(use, styles):
    add_style("mine", sentences())
    with pytest.raises(KasdgError, match="no style named"):
        use("../styles/mine")


def test_replacing_must_be_asked_for_and_takes_the_checkpoint(capsys):
    add_style("mine", sentences())
    train("mine")
    before = style_version("mine")
    with pytest.raises(KasdgError, match="--replace"):
        add_style("mine", sentences("New"))
    with pytest.raises(KasdgError, match="letter case"):
        add_style("Mine", sentences("New"), replace=True)
    assert style_version("mine") == before
    add_style("mine", sentences("New"), replace=True)
    assert style_version("mine") != before
    assert not fitted("mine").exists()
    assert "Removed the checkpoint" in capsys.readouterr().err


def test_removing():
    add_style("mine", sentences())
    train("mine")
    remove_style("mine")
    assert not user_style_names()
    assert not fitted("mine").exists()
    with pytest.raises(KasdgError, match="cannot be removed"):
        remove_style("holmes")


def test_a_users_style_wins_over_a_starter_voice(capsys):
    voice = starter_voices()[0]
    original = load_style(voice)
    assert add_style(voice, sentences()) == load_style(voice)
    assert "takes the place of the starter voice" in capsys.readouterr().err
    assert style_names().count(voice) == 1
    remove_style(voice)
    assert load_style(voice) == original
    train(voice)
    with pytest.raises(KasdgError, match="trained checkpoint"):
        add_style(voice, sentences())


def test_an_interrupted_add_changes_nothing(styles, monkeypatch):
    before = add_style("mine", sentences())
    train("mine")

    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[:50])
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", write_half)
    for name in ("mine", "other"):
        with pytest.raises(KeyboardInterrupt):
            add_style(name, sentences("New"), replace=True)
    assert load_style("mine") == before
    assert fitted("mine").exists()
    assert [path.name for path in styles.iterdir() if path.name != ".lock"] == ["mine.json"]


def test_one_of_several_simultaneous_adds_wins():
    with ThreadPoolExecutor(6) as pool:
        attempts = [pool.submit(add_style, "mine", sentences(f"Writer {n}")) for n in range(6)]
    assert [attempt.result() for attempt in attempts if not attempt.exception()] == [load_style("mine")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format_version": 2}', "newer kasdg"),
        (b'{"format_version": 1, "sour', "damaged"),
        (b'{"format_version": 1, "sources": [{"name": "a", "sentences": "text"}]}', "damaged"),
        (b"[]", "damaged"),
        (b"\xff\xff", "damaged"),
    ],
)
def test_an_unreadable_style_says_why_and_can_be_removed(styles, content, cause):
    styles.mkdir(parents=True)
    (styles / "mine.json").write_bytes(content)
    with pytest.raises(KasdgError, match=cause):
        load_style("mine")
    remove_style("mine")
