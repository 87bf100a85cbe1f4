import gzip
import json

import pytest

from kasdg.corpus.dialogues import Pair, read_pairs
from kasdg.errors import KasdgError

PAIRS = [Pair(("Hello.",), "Well, good day."), Pair(("Hi.", "Yes?", "Is it far?"), '"Far" is a word.')]


def pairs_of(tmp_path, name, text, encoding="utf-8"):
    data = text.encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return read_pairs(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", 'Hello.\tWell, good day.\nOld. EOS Hi. EOS Yes? EOS Is it far?\t"Far" is a word.\n'),
        ("a.txt.gz", '0\tHello.\tWell, good day.\r\n\r\n1\tHi. EOS Yes? EOS Is it far?\t"Far" is a word.'),
        ("a.tsv", 'Reply\tPrompt\nWell, good day.\tHello.\n"""Far"" is a word."\tHi. EOS Yes? EOS Is it far?\n'),
        ("a.csv", 'Hello.,"Well, good day."\nHi. EOS Yes? EOS Is it far?,"""Far"" is a word."\n'),
        (
            "a.CSV",
            'Chats\nid;CONTEXT;Response\n1;Hello.;Well, good day.\n2;Hi. EOS Yes? EOS Is it far?;"""Far"" is a word."',
        ),
    ],
    ids=range(5),
)
def test_tables(tmp_path, name, text, encoding):
    assert pairs_of(tmp_path, name, text, encoding) == PAIRS


def test_every_turn_but_the_first_is_a_response(tmp_path):
    pairs = pairs_of(tmp_path, "a.jsonl", json.dumps({"turns": list("abcde")}))
    assert [("".join(pair.turns), pair.response) for pair in pairs] == [
        ("a", "b"),
        ("ab", "c"),
        ("abc", "d"),
        ("bcd", "e"),
    ]


def test_only_the_assistant_responds(tmp_path):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi."}]},
        {"role": "assistant", "content": "Yes?", "weight": 0},
        {"role": "user", "content": "Is it far?"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "12 km"},
        {"role": "assistant", "content": '"Far" is a word.'},
        {"role": "user", "content": "Thanks."},
    ]
    assert pairs_of(tmp_path, "a.jsonl", json.dumps({"messages": messages})) == PAIRS[1:]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "", "it is empty. Expected `context TAB response`"),
        ("a.csv", "", "it is empty. Expected `context,response`"),
        ("a.tsv", "a\tb\n\nno tab\n", "line 3: .*`context TAB response`"),
        ("a.tsv", "a\tb\na\tb\na\tb\tc\n", "line 3: 3 filled cells"),
        ("a.tsv", "0\ta\tb\n0\ta\t\n", "line 2: "),
        ("a.csv", 'context,response\n"a\nb",c\nd\n', "line 4: .*`context,response`"),
        ("a.jsonl", '{"turns": ["a", "b"]}\n{"turns"\n', 'line 2: not valid JSON. Expected {"turns"'),
        ("a.jsonl", '{"turns": ["a", 2]}', "line 1: not a conversation"),
        ("a.jsonl", '{"messages": [{"role": "bot", "content": "a"}]}', "line 1: not a conversation"),
        ("a.jsonl", '{"messages": [{"role": "user", "content": "a"}]}', "no context and response pair"),
    ],
)
def test_errors_name_the_file_line_and_form(tmp_path, name, text, message):
    with pytest.raises(KasdgError, match=f"{name}.*{message}"):
        pairs_of(tmp_path, name, text)


def test_a_rare_row_with_extra_cells_is_skipped_with_a_notice(tmp_path, capsys):
    assert len(pairs_of(tmp_path, "a.tsv", "a\tb\n" * 300 + "a\tb\tc\n")) == 300
    assert "line 301" in capsys.readouterr().err
