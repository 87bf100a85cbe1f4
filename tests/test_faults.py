"""Real processes that are killed, or that race on one KASDG_HOME."""

import subprocess
import sys

import pytest

from kasdg.corpus.sentence import Sentence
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
