"""The agent's usual commands run without click, and do just what they would with it."""

import subprocess
import sys

import pytest

from memloop.cli.main import memloop
from memloop.cli.plain import shortcut

USUAL = [
    ["log", "error", "npm install", "ERESOLVE", "use pnpm", "--avoid", "npm install|i", "--avoid", "npm ci"],
    ["log", "--severity", "high", "error", "npm install", "ERESOLVE", "use pnpm", "--json"],
    ["log", "learning", "Dates are stored in UTC", "--when", "a", "--when", "reports", "--files", "src/**"],
    ["log", "wish", "dark mode", "", "--new"],
    ["log", "error", "make", "no rule", "--id", "ERR-19990101-001"],
    ["log", "error", "make", "no rule", "--source", "external", "--expires", "2999-01-01", "--json"],
    ["log", "error", "make", "no rule", "--dir", "nowhere"],
    ["remember", "No", "mocks:", "用真的数据库", "--when", "writing tests"],
    ["recall", "npm install --save-dev left-pad", "--strict", "--json"],
    ["recall", "writing", "tests"],
]
UNUSUAL = [
    [],
    ["recall"],
    ["recall", "-"],
    ["recall", "rm", "-rf", "--str"],
    ["log", "error", "make"],
    ["log", "Error", "make", "no rule"],
    ["log", "error", "make", "no rule", "--force"],
    ["log", "error", "make", "no rule", "--severity", "HIGH"],
    ["log", "error", "make", "no rule", "--when"],
    ["log", "error", "make", "no rule", "--when=builds"],
    ["remember", "Be brief", "--global"],
    ["remember", "--help"],
]


def answers(folder, *start):
    """Exit code and output of each usual line, in a new folder."""
    (folder / ".learnings").mkdir(parents=True)
    (folder / ".learnings/config.toml").write_text("colour = 1\n")
    runs = [
        subprocess.run([sys.executable, *start, *line], cwd=folder, capture_output=True, encoding="utf-8")
        for line in USUAL
    ]
    return [(run.returncode, run.stdout, run.stderr.replace(str(folder), "")) for run in runs]


def test_usual_lines_are_answered_as_click_answers_them(tmp_path):
    without_click = "import sys; sys.modules['click'] = None; from memloop.__main__ import main; main()"
    quick = answers(tmp_path / "one", "-c", without_click)

    assert quick == answers(tmp_path / "two", "-c", "from memloop.cli.main import main; main()")
    assert [code for code, _, _ in quick] == [0, 0, 0, 2, 1, 0, 1, 0, 0, 0]
    assert "No mocks: 用真的数据库" in quick[-1][1] and "'colour' is no setting" in quick[0][2]


@pytest.mark.parametrize("line", UNUSUAL, ids=" ".join)
def test_any_other_line_is_left_to_click(line):
    assert shortcut.command_for(line) is None


@pytest.mark.parametrize("name", shortcut.OPTIONS)
def test_its_options_are_those_of_the_command(name):
    options = {option.opts[0]: option for option in memloop.get_command(None, name).params}
    for spelling in shortcut.OPTIONS[name]:
        assert options[spelling].is_flag == (spelling[2:] in shortcut._FLAGS)
        assert options[spelling].multiple == (spelling[2:] in shortcut._LISTS)
        assert hasattr(options[spelling].type, "choices") == (spelling[2:] in shortcut._CHOICES)


def test_a_lone_h_asks_recall_for_help(cli, learnings):
    assert cli("recall", "-h").stdout == cli("recall", "--help").stdout != cli("recall", "du", "-h").stdout
    assert cli("recall", "-h", "--json").stdout == cli("recall", "--json", "--", "-h").stdout == "[]\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_warnings_stay_out_of_the_data_when_standard_error_is_closed(tmp_path):
    (tmp_path / ".learnings").mkdir()
    (tmp_path / ".learnings/config.toml").write_text("colour = 1\n")
    line = ["sh", "-c", '"$0" -m memloop recall tests --json 2>&-', sys.executable]
    run = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "[]\n")
