import io
import json
import os
import socket
import subprocess
import sys

import pytest

from kasdg import Chatbot

pytestmark = pytest.mark.usefixtures("tiny_shipped")


def test_reply_prints_what_the_python_api_returns(run_cli):
    code, output = run_cli("reply", "--style", "holmes", "--seed", 1, "I lost my hat.")
    assert (code, output) == (0, Chatbot.load().reply("I lost my hat.", style="holmes", seed=1).text + "\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reply_answers_each_line_of_a_file(run_cli, tmp_path, encoding):
    (tmp_path / "in.txt").write_bytes("Привет, café 😀\r\n\r\nSecond line\r\n".encode(encoding))
    _, output = run_cli("reply", "--input", tmp_path / "in.txt", "--json", "--max-tokens", 4)
    records = [json.loads(line) for line in output.split("\n") if line]
    assert [record["context"] for record in records] == ["Привет, café 😀", "Second line"]
    assert all(record["reply"] and {"text", "score"} <= record["retrieved"][19].keys() for record in records)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["reply", ""], "The message is empty."),
        (["reply"], "either a message or --input"),
        (["reply", "--style", "nope", "Hi"], "no style named"),
        (["reply", "--input", "absent.txt"], "absent.txt"),
        (["reply", "--checkpoint", "absent", "Hi"], "not a checkpoint"),
        (["reply", "--strength", "nan", "Hi"], "strength must be between"),
        (["fit", "--style", "nope"], "no style named"),
        (["fit", "--style", "formal", "--resume"], "no run to resume"),
        (["fit", "--style", "formal", "--preset", "scratch"], "needs --out"),
        (["serve", "--host", "0.0.0.0"], "needs --key"),
    ],
)
def test_mistakes_give_one_line(run_cli, arguments, cause):
    error, output = run_cli(*arguments)
    assert cause in error and "\n" not in error and not output


def test_a_port_in_use_is_named(run_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in run_cli("serve", "--port", port)[0]


def test_no_network_at_the_first_download_gives_one_line(program, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # never listening, so every connection is refused
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        result = subprocess.run([*program, "reply", "Hi"], env=os.environ | hub, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot download HuggingFaceTB/")


def test_the_terminal_chat_remembers_and_changes_style(run_cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Hello.\n/style nope\n/style arxiv\nAnd then?\n/why\n"))
    code, output = run_cli("chat", "--seed", 1)
    chatbot = Chatbot.load()
    first = chatbot.reply("Hello.", "holmes", seed=1)
    second = chatbot.reply("And then?", "arxiv", ["Hello.", first.text], seed=1)
    assert code == 0 and output.startswith(f"holmes> {first.text}\narxiv> {second.text}\n")
    assert second.retrieved[0].text in output


def test_piped_chat_is_read_as_utf8_in_any_locale(run_cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("Un café 😀\n".encode()), "ascii"))
    assert run_cli("chat", "--seed", 1) == (0, f"holmes> {Chatbot.load().reply('Un café 😀', 'holmes', seed=1).text}\n")


def test_the_command_line_starts_without_heavy_imports():
    check = "import sys, kasdg.cli.main; print({'torch', 'gradio', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
