"""Documents, subtitles, tables and chat exports."""

import csv
import io
import json
import textwrap
import zipfile

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kasdg.corpus.documents import read_sentences, sentences_from_text
from kasdg.errors import KasdgError
from tests.test_documents import PARAGRAPHS, SENTENCES, quick, read  # noqa: F401

# ruff: noqa: F811

CELLS = [f'Yes, number {n}; it is "fine" by me.' for n in range(30)]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def page(paragraphs):
    body = "".join(
        f"<p>{text.replace('clerk', '<i>clerk</i>')}<sup><a href='#n'>1</a></sup></p>" for text in paragraphs
    )
    return (
        '<?xml version="1.0"?><html><head><title/><script src="a.js"/></head><body><nav>Go to the index.</nav>'
        f"<h1>What happened next?</h1><!-- A hidden remark. -->{body}<pre><code>print it.</code></pre></body></html>"
    )


def epub(**more):
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml"/>'
        '<item id="z" href="z%201.xhtml"/></manifest><spine><itemref idref="z"/><itemref idref="a"/></spine></package>'
    )
    container = '<container><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>'
    chapters = {"OPS/a.xhtml": page(PARAGRAPHS[5:]), "OPS/z 1.xhtml": page(PARAGRAPHS[:5])}
    return zipped({"META-INF/container.xml": container, "OPS/book.opf": package, **chapters, **more})


def pdf(pages):
    """The smallest PDF with these lines on each page."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for lines in pages:
        stream = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode("cp1252")


def table(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def test_html(read):
    assert read("a.xhtml", page(PARAGRAPHS)) == SENTENCES


def test_markdown(read):
    body = "\n\n".join(PARAGRAPHS).replace("clerk", "**clerk**").replace("post", "[post][p]")
    text = f"---\ntitle: It is a diary.\n---\n# Why wait?\n\n{body}\n\n```\nrun it now.\n```\n\n[p]: {{% link a %}}\n"
    assert read("a.md", text) == SENTENCES


def test_epub_follows_its_spine(read):
    assert read("a.epub", epub()) == SENTENCES


def test_a_locked_or_swollen_epub_is_refused(read, monkeypatch):
    with pytest.raises(KasdgError, match="DRM"):
        read("a.epub", epub(**{"META-INF/encryption.xml": '<e><CipherReference URI="OPS/a.xhtml"/></e>'}))
    monkeypatch.setattr("kasdg.corpus.files.MAX_BYTES", 50_000)
    with pytest.raises(KasdgError, match="once unpacked"):
        read("a.epub", epub(padding=" " * 50_000))


def test_docx(read):
    document, buffer = docx.Document(), io.BytesIO()
    document.add_heading("What happened next?")
    for paragraph in PARAGRAPHS[:-1]:
        document.add_paragraph(paragraph)
    document.add_table(1, 1).cell(0, 0).text = PARAGRAPHS[-1]
    document.save(buffer)
    assert read("a.docx", buffer.getvalue()) == SENTENCES


def test_pdf_sentences_cross_pages_and_running_heads(read):
    lines = [line for paragraph in PARAGRAPHS for line in textwrap.wrap(paragraph, 75)]
    pages = [["The diary of a clerk", *lines[at : at + 13], f"- {at} -"] for at in range(0, len(lines), 13)]
    assert read("a.pdf", pdf(pages)) == SENTENCES


def test_a_scanned_pdf_is_called_so(read):
    with pytest.raises(KasdgError, match="scanned"):
        read("a.pdf", pdf([["1"], ["2"]]))


@pytest.mark.parametrize(
    ("name", "head", "cue"),
    [
        ("a.srt", "", "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n"),
        ("a.vtt", "WEBVTT\n\n", "NOTE Check this.\n\ncue-{0}\n00:0{0}.000 --> 00:0{0}.900 align:start\n<v A>{1}\n\n"),
    ],
    ids=["srt", "vtt"],
)
def test_subtitles(read, name, head, cue):
    cues = ["[door slams]", "You are a <i>fool</i>\nto travel alone,", "so unprepared.", "- Am I\n- BOB: You are."]
    text = head + "".join(cue.format(number, line) for number, line in enumerate(cues, 1))
    assert read(name, text) == ["You are a fool to travel alone, so unprepared.", "Am I", "You are."]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("header", [["id", "text"], ["ID", " TEXT"], ["No", "Remark"], []])
@pytest.mark.parametrize("title", [[], [["What I said, by year"], []]])
def test_a_table_gives_the_same_sentences_however_it_is_saved(read, delimiter, header, title):
    assert read("a.csv", table([*title, header, *enumerate(CELLS)], delimiter)) == CELLS


@pytest.mark.parametrize("top", ["", "quote\n", "My Quotes\n\nQuote\n"])
def test_a_table_of_one_column(read, top):
    assert read("a.csv", top + table([cell] for cell in CELLS)) == CELLS


def test_one_column_needs_no_quotes(read):
    lines = [f"Well, it is {n}, I think." for n in range(30)]
    assert read("a.csv", "\n".join(["text", *lines])) == lines


def test_a_tsv_may_leave_its_quotes_unescaped(read):
    lines = [f'"Late" is the word for number {n}.' for n in range(30)]
    assert read("a.tsv", "id\ttext\n" + "".join(f"{n}\t{line}\n" for n, line in enumerate(lines))) == lines


def test_a_column_is_chosen_when_it_cannot_be_told(read):
    text = table([["Asked", "Told"], *zip(SENTENCES, [cell * 2 for cell in CELLS], strict=False)])
    with pytest.raises(KasdgError, match="--column: 'Asked', 'Told'"):
        read("a.csv", text)
    with pytest.raises(KasdgError, match=r"no column named 'said'\. Its columns are 'Asked', 'Told'"):
        read("a.csv", text, column="said")
    assert read("a.csv", text, column="asked") == read("a.csv", text, column="1") == SENTENCES[:30]


def test_a_row_with_too_many_cells_is_named(read):
    with pytest.raises(KasdgError, match="line 32: 3 cells where 2"):
        read("a.csv", table([["id", "text"], *enumerate(CELLS)]) + "30,Well, no.\n")


def test_a_table_may_name_speakers_and_hold_markup(read):
    text = table([["Speaker", "Text"], ["Ann", "Fish &amp; <b>chips</b> it is.<br>Good."], ["Bob", "Not for me."]])
    assert read("a.csv", text, speaker="ann") == ["Fish & chips it is.", "Good."]


@pytest.mark.parametrize("shape", [lambda c: c, lambda c: {"by": "me", "said": c}, lambda c: {"tweet": {"text": c}}])
def test_json_and_json_lines(read, shape):
    assert read("a.jsonl", "\n".join(json.dumps(shape(cell)) for cell in CELLS)) == CELLS
    assert read("a.json", json.dumps([shape(cell) for cell in CELLS])) == CELLS


def whatsapp(stamp):
    entries = [
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        "Ann Lee: see you at 5: ok?\nbring cake",
        "+44 7700 900123: not mine",
        "Ann Lee: <Media omitted>",
        "Ann Lee: \u200eimage omitted",
        'Ann Lee changed the subject to "Plans: June"',
        "Ann Lee: Sure. Ring +1 (555) 010-9999. Or write to ann.lee@example.com! Look https://example.com/a?b=1",
    ]
    return "\n".join(f"{stamp} {entry}" for entry in entries)


ANNS = ["see you at 5: ok?", "bring cake", "Sure.", "Look"]


@pytest.mark.parametrize(
    "stamp",
    [
        "1/2/24, 9:05\u202fPM -",
        "01/30/2019, 08:49 p. m. -",
        "30.01.19, 20:49 -",
        "[30/01/2019, 20:49:07]",
        "\u200e[1/30/19, 8:49:07 PM]",
        "[20:49, 30/01/2019]",
        "2019/1/30 下午8:49 -",
    ],
)
def test_whatsapp(read, stamp):
    assert read("chat.txt", whatsapp(stamp), speaker="ann") == ANNS


def test_a_chat_needs_its_speaker_chosen(read):
    with pytest.raises(KasdgError, match=r"several speakers.*--speaker: 'Ann Lee', '\+44"):
        read("chat.txt", whatsapp("1/2/24, 9:05 -"))
    with pytest.raises(KasdgError, match="no speaker named 'Bob'"):
        read("chat.txt", whatsapp("1/2/24, 9:05 -"), speaker="Bob")


def test_a_zipped_chat_keeps_the_number_in_its_name_out(tmp_path):
    members = {"Chat with +44 7700 900123.txt": whatsapp("1/2/24, 9:05 -"), "a.jpg": b"\xff\xd8"}
    (tmp_path / "chat.zip").write_bytes(zipped(members))
    found = read_sentences([tmp_path / "chat.zip"], speaker="Ann Lee")
    assert [(sentence.text, sentence.source) for sentence in found] == [(text, "Chat with ….txt") for text in ANNS]


def test_telegram(read):
    messages = [
        {"type": "service", "actor": "Ann", "text": ""},
        {"from": "Ann", "text": ["That is ", {"type": "bold", "text": "so"}, " true"]},
        {"from": "Ann", "text": ["Ring ", {"type": "phone", "text": "+15550109999"}]},
        {"from": "Ann", "forwarded_from": "News", "text": "Not her words"},
        {"from": None, "text": "Nor these"},
    ]
    for export in ({"messages": messages}, {"chats": {"list": [{"messages": messages}]}}):
        assert read("result.json", json.dumps(export), speaker="Ann") == ["That is so true"]
    block = '<div class="message default clearfix"><div class="body">{}<div class="text">{}</div></div></div>'
    named = '<div class="from_name">\n{}\n</div>'.format
    html = block.format(named("Ann"), "first") + block.format("", "second") + block.format(named("Bob"), "third")
    assert read("messages.html", html, speaker="Ann") == ["first", "second"]


@quick
@given(
    st.from_regex(r"\+?\(?[0-9]{2,4}\)?([ .-]?[0-9]{3,4}){2,3}", fullmatch=True) | st.emails(),
    st.sampled_from(["call {}", "{}", "it is:{}.", "({}) ok", "www.example.com {}"]),
)
def test_no_contact_reaches_the_bank(contact, message):
    chat = f"1/2/24, 9:05 - Ann: hello there\n1/2/24, 9:06 - Ann: {message.format(contact)}"
    assert not any(char.isdigit() or char == "@" for s in sentences_from_text(chat, "pasted") for char in s.text)
