"""Plain text, its layouts, and what becomes of fiction."""

import gzip
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kasdg.corpus.documents import read_sentences, sentences_from_text
from kasdg.corpus.language import language_warning
from kasdg.corpus.splitting import LONGEST, split_sentences
from kasdg.errors import KasdgError

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

SENTENCES = [f"On day {n} Mr. Hale’s naïve clerk walked to the café and waited there for the post." for n in range(40)]
PARAGRAPHS = [" ".join(SENTENCES[start : start + 4]) for start in range(0, 40, 4)]
CHINESE = [f"第{n}天，他說：「我們走吧！」" for n in range(40)]


@pytest.fixture
def read(tmp_path):
    """Saves a file and gives its sentences."""

    def save_and_read(name, content, **choices):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [sentence.text for sentence in read_sentences([tmp_path / name], **choices)]

    return save_and_read


def pasted(text):
    return [sentence.text for sentence in sentences_from_text(text, "pasted")]


def wrapped(width, between, indent=""):
    return between.join(textwrap.fill(paragraph, width, initial_indent=indent) for paragraph in PARAGRAPHS)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SENTENCES),
        "\n\n".join(SENTENCES),
        "The Clerk's Diary\n" + "\n".join(SENTENCES),
        "\n".join(PARAGRAPHS),
        " ".join(SENTENCES),
        wrapped(70, "\n\n"),
        wrapped(40, "\n"),
        wrapped(72, "\n", indent="   "),
        "THE DIARY\n\nChapter 1. The post\n\nHow it began\n\n" + wrapped(70, "\n\n* * *\n\n") + "\n\n" + SENTENCES[0],
    ],
    ids=range(9),
)
def test_every_layout_gives_the_same_sentences(text):
    assert pasted(text) == SENTENCES


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding_and_line_ending_change_nothing(read, encoding, newline):
    assert read("a.txt", wrapped(70, "\n\n").replace("\n", newline).encode(encoding)) == SENTENCES


def test_an_accent_far_into_a_file_is_read(read):
    assert read("a.txt", "It is plain so far.\n" * 15_000 + SENTENCES[0])[-1] == SENTENCES[0]


def test_a_sentence_a_line_comes_through_line_for_line(read):
    lines = [*SENTENCES, '"It is," said he, "late."', "WHY NOT", "no stop here", "Two. Of them.", "Привет, café 😀"]
    assert read("a.TXT.gz", gzip.compress("\n".join(lines).encode())) == lines


def test_unpunctuated_lines_are_not_joined():
    lines = [f"lol i was so late for class number {n} today" for n in range(40)]
    assert pasted("\n".join(lines)) == lines


def test_gutenberg_matter_is_dropped():
    book = (
        "This eBook is for the use of anyone anywhere.\n\n*** START OF THE PROJECT GUTENBERG EBOOK DIARY ***\n\n"
        f"Produced by a volunteer and a friend.\n\n{wrapped(70, chr(10) * 2)}\n\n[Illustration: The clerk at work.]\n\n"
        "End of Project Gutenberg's Diary, by\nA. Clerk\n\n*** END OF THE PROJECT GUTENBERG EBOOK DIARY ***\n\n"
        "Updated editions will replace the previous one.\n"
    )
    assert pasted(book) == SENTENCES


@pytest.mark.parametrize("marks", ['""', "“”", "''", "‘’"])
def test_speech_loses_its_quote_marks_and_tags(marks):
    story = [
        "<It isn't far,> said Holmes, <and the night is fine. Shall we walk?>",
        "<I think not,> I answered. The rain had begun. <My boots are thin.>",
        "<Are you sure?> Holmes asked.",
        "He shrugged and said, <We shall _ride_, then.>",
    ]
    assert pasted("\n\n".join(story).translate(str.maketrans("<>", marks))) == [
        "It isn't far, and the night is fine.",
        "Shall we walk?",
        "I think not.",
        "The rain had begun.",
        "My boots are thin.",
        "Are you sure?",
        "We shall ride, then.",
    ]


def test_a_quoted_name_is_not_speech():
    assert 'He sailed on the "Gloria Scott" that year.' in pasted(
        '"Tell me all of it," I said.\n\n"It is soon told."\n\nHe sailed on the "Gloria Scott" that year.'
    )


@pytest.mark.parametrize(
    ("narrator", "scenes", "narration"), [("She", 600, 150), ("I", 600, 600), ("She", 100, 300), ("She", 200, 300)]
)
def test_narration_is_thinned_unless_it_is_a_voice_or_the_book_is_short(narrator, scenes, narration):
    scene = '"Come to room {0} at once," said Tom.\n\n{1} ran to {0}. {1} sat in {0}. {1} slept in {0} at last.'
    found = pasted("\n\n".join(scene.format(n, narrator) for n in range(scenes)))
    assert sum(text.startswith("Come") for text in found) == scenes
    assert sum(text.startswith(narrator) for text in found) == narration


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize("width", [1000, 37])
def test_chinese_is_split_and_kept_intact(read, encoding, width):
    assert read("zh.txt", textwrap.fill("".join(CHINESE), width).encode(encoding)) == CHINESE


def test_only_other_languages_get_a_warning():
    assert language_warning(SENTENCES) is None
    assert language_warning([]) is None
    assert "English" in language_warning(CHINESE)
    assert "English" in language_warning([f"Am Tag {n} ging er in die Stadt und wartete dort." for n in range(40)])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b" \r\n", "is empty"),
        ("a.txt", bytes(range(256)) * 20, "binary"),
        ("a.txt", b"12 34\n* * *\n", "No sentences"),
        ("a.txt.gz", b"not gzip", "Cannot read"),
        ("a.doc", b"\xd0\xcf", "Save it as DOCX"),
        ("a.docx", b"text", "damaged"),
        ("a.epub", b"text", "damaged"),
        ("a.pdf", b"text", "damaged"),
        ("a.srt", b"text", "no subtitles"),
        ("a.jsonl", b'{"text": "Hi."}\n{"text"\n', "line 2: not valid JSON"),
    ],
    ids=range(11),
)
def test_an_unreadable_file_is_named_with_the_cause(read, name, content, cause):
    with pytest.raises(KasdgError, match=cause) as caught:
        read(name, content)
    assert name in str(caught.value)


def test_the_size_limit_holds_packed_unpacked_and_in_all(read, tmp_path, monkeypatch):
    monkeypatch.setattr("kasdg.corpus.files.MAX_BYTES", 5000)
    text = "\n".join(SENTENCES).encode()
    with pytest.raises(KasdgError, match="size limit"):
        read("big.txt", text * 2)
    with pytest.raises(KasdgError, match="once unpacked"):
        read("big.txt.gz", gzip.compress(text * 2))
    read("small.txt", text)
    with pytest.raises(KasdgError, match="in all"):
        read_sentences([tmp_path / "small.txt"] * 2)


def test_a_folder_is_read_in_order_and_a_stray_file_is_reported(tmp_path, capsys):
    with pytest.raises(KasdgError, match="no file ending in"):
        read_sentences([tmp_path])
    (tmp_path / "sub").mkdir()
    contents = {"sub/b.md": SENTENCES[1], "a.txt": SENTENCES[0], ".c.txt": SENTENCES[2], "d.png": "x", "e.txt": ""}
    for name, content in contents.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert [(s.text, s.source) for s in read_sentences([tmp_path])] == [(SENTENCES[0], "a.txt"), (SENTENCES[1], "b.md")]
    assert "e.txt is empty" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["speaker", "column"])
def test_an_option_that_does_not_apply_is_not_ignored(read, option):
    with pytest.raises(KasdgError, match=f"--{option} needs"):
        read("a.txt", SENTENCES[0], **{option: "x"})


@quick
@given(st.lists(st.sampled_from([*"。「」\"'(),.!?— 😀好", "Mr. ", "word ", "The ", "x" * 150]), max_size=300))
def test_splitting_loses_nothing(pieces):
    text = "".join(pieces)
    sentences = split_sentences(text)
    assert "".join(sentences).replace(" ", "") == text.replace(" ", "")
    assert all(0 < len(sentence) <= LONGEST for sentence in sentences)


@pytest.mark.parametrize("suffix", ["txt", "md", "html", "csv", "jsonl", "srt", "vtt"])
@quick
@given(st.lists(st.sampled_from([*'\n\n",;\t<>[]{}. 好\x1b', "Some words", "text", "00:00:01,000 --> 00:00:02,000"])))
def test_any_text_gives_tidy_sentences_or_a_one_line_error(tmp_path_factory, suffix, pieces):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes("".join(pieces).encode())
    try:
        texts = [sentence.text for sentence in read_sentences([path])]
    except KasdgError as error:
        assert "\n" not in str(error)
    else:
        assert len(set(texts)) == len(texts)
        assert all(text == text.strip() and text.isprintable() for text in texts)
