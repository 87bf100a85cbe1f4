import subprocess
import sys

import pytest
from typer.testing import CliRunner

from kasdg.cli.style import cli
from kasdg.errors import KasdgError

LINES = [f"We walked for {n} miles and then we had our tea." for n in range(30)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KASDG_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(LINES), encoding="utf-8")


def style(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def test_add_list_show_remove():
    added = style("add", "mine", "a.txt")
    assert (added.stdout, added.stderr) == ("Added mine with 30 sentences.\n", "")
    assert "mine 30 sentences yours" in " ".join(style("list").stdout.split())
    assert style("show", "mine").stdout.splitlines() == LINES
    assert style("add", "mine", "a.txt", "--replace").exit_code == 0
    style("remove", "mine")
    assert "yours" not in style("list").stdout


def test_a_bad_name_is_refused_before_any_file_is_read():
    with pytest.raises(KasdgError, match="built-in"):
        style("add", "holmes", "missing.txt")


def test_another_language_is_stored_with_a_warning(tmp_path):
    lines = [f"第{n}天，我們走了很遠的路。" for n in range(30)]
    (tmp_path / "zh.txt").write_text("".join(lines), encoding="utf-8")
    assert "English" in style("add", "zh", "zh.txt").stderr
    assert style("show", "zh").stdout.splitlines() == lines


def test_a_damaged_style_does_not_hide_the_others(tmp_path):
    style("add", "mine", "a.txt")
    (tmp_path / "home" / "styles" / "broken.json").write_text("{")
    listed = style("list")
    assert "mine" in listed.stdout
    assert len(listed.stderr.splitlines()) == 1
    assert "'broken' is damaged" in listed.stderr


def test_listing_imports_no_parser_and_no_model(request):
    code = "import sys; from kasdg.cli.style import list_styles; list_styles(); print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath, capture_output=True, check=True)
    heavy = {"torch", "numpy", "lxml", "pypdfium2", "clevercsv", "chardet", "py3langid", "filelock"}
    assert not heavy & set(run.stderr.decode().split())
