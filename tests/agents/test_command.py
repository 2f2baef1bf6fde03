import json
import sys

import pytest

from memloop import MemloopError
from memloop.agents import Agent, CommandChecker, sarif

RUFF = "ruff check --no-cache --output-format sarif"
# Flags each file that holds the word in `word.txt`, and crashes on "crash".
TOOL = """
import json, pathlib, sys, urllib.parse
texts = {name: pathlib.Path(name).read_text() for name in sys.argv[1:]}
assert "crash" not in texts.values()
word = pathlib.Path("word.txt").read_text()
uris = [urllib.parse.quote(name) for name in texts if word in texts[name]]
places = [{"physicalLocation": {"artifactLocation": {"uri": uri}}} for uri in uris]
results = [{"ruleId": "word", "message": {"text": "found"}, "locations": [one]} for one in places]
print("scanning")
print(json.dumps({"runs": [{"results": results}]}))
"""


@pytest.fixture
def tool(tmp_path, write):
    (tmp_path / "tool.py").write_text(TOOL)
    write("word.txt", "apple")
    return lambda **options: Agent(
        "tool", CommandChecker([sys.executable, "tool.py"], ["*.py"], base=tmp_path, **options)
    )


def paths(report):
    return sorted(result.finding.path for result in report.findings)


@pytest.mark.needs("ruff")
def test_ruff_findings_get_patterns_by_the_code_that_they_flag(repo, write):
    write("a.py", "import hashlib\nhashlib.md5(b'a')\nhashlib.sha1(b'b')\n")
    write("broken.py", "def (\n")
    report = Agent("ruff", CommandChecker(f"{RUFF} --select S", ["*.py"], per_file=True)).run(repo)
    assert [one.finding.pattern for one in report.findings] == ["S324: hashlib.md5()", "S324: hashlib.sha1()"]
    assert list(report.skipped) == ["broken.py"]


@pytest.mark.needs("ruff")
def test_a_change_of_the_tools_settings_is_noticed_from_a_subfolder(repo, write):
    agent = Agent("ruff", CommandChecker(RUFF, ["*.py"], per_file=True))
    write("src/a.py", "eval('1')\n")
    write("ruff.toml", "lint.select = ['F']\n")
    assert paths(agent.run(repo / "src")) == []
    write("ruff.toml", "lint.select = ['S']\n")
    assert paths(agent.run(repo / "src")) == ["src/a.py"]


@pytest.mark.needs("ruff")
def test_a_command_that_names_the_folder_gets_no_files(repo, write):
    agent = Agent("ruff", CommandChecker(f"{RUFF} --select F401 --exclude b.py .", ["*.py"], per_file=True))
    write("a.py", "import os, sys\n")
    write("b.py", "import os\n")
    agent.run(repo)
    write("a.py", "import os, sys\nos.getcwd()\n")
    report = agent.run(repo)
    assert [(one.status, one.finding.message[:5]) for one in report.findings] == [("known", "`sys`")]


def test_file_names_reach_the_tool_as_they_are(repo, write, tool):
    names = sorted(["$(touch made).py", "; touch made #.py", "--help.py", "два слова%20.py"])
    for name in names:
        write(name, "apple")
    assert paths(tool().run(repo)) == names
    assert not (repo / "made").exists()


def test_by_default_any_change_runs_the_tool_on_everything(repo, write, tool):
    write("a.py", "apple")
    write("b.py", "pear")
    assert (paths(tool().run(repo)), tool().run(repo).examined) == (["a.py"], 0)
    write("word.txt", "pear")
    report = tool().run(repo)
    assert (paths(report), [result.finding.path for result in report.fixed]) == (["b.py"], ["a.py"])


def test_a_file_that_crashes_the_tool_is_skipped(repo, write, tool):
    for name, content in {"a.py": "apple", "b.py": "crash", "c.py": "apple"}.items():
        write(name, content)
    for _ in range(2):
        report = tool(per_file=True).run(repo)
        assert (paths(report), list(report.skipped)) == (["a.py", "c.py"], ["b.py"])


def test_a_tool_that_fails_ends_the_run_and_fixes_nothing(repo, write, tool):
    write("a.py", "apple")
    tool(per_file=True).run(repo)
    (repo / "word.txt").unlink()
    write("a.py", "apple pie")
    with pytest.raises(MemloopError, match=r"printed no SARIF \(exit 1\).*word\.txt"):
        tool(per_file=True).run(repo)


@pytest.mark.parametrize("command", ["", "ruff check | tee out", "ruff check > out", "ruff 'check"])
def test_a_command_that_needs_a_shell_is_refused(command):
    with pytest.raises(MemloopError):
        CommandChecker(command)


def test_sarif_is_read_through_its_indirections(tmp_path):
    place = {"physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": 3}}}
    rule = {
        "id": "R1",
        "defaultConfiguration": {"level": "note"},
        "messageStrings": {"m": {"text": "bad {0}"}},
    }
    result = {"ruleIndex": 0, "message": {"id": "m", "arguments": ["name"]}, "locations": [place]}
    run = {
        "tool": {"driver": {"rules": [rule]}},
        "originalUriBaseIds": {"SRC": {"uri": (tmp_path / "src").as_uri() + "/"}},
        "artifacts": [{"location": {"uri": "a%20b.py", "uriBaseId": "SRC"}}],
        "results": [result, result | {"suppressions": [{"kind": "inSource"}]}, result | {"kind": "pass"}],
    }
    (flag,) = sarif.read(json.dumps({"runs": [run]}), "/")
    assert flag == sarif.Flag(str(tmp_path / "src" / "a b.py"), 3, slice(0, None), "R1", "bad name", 0.3)


@pytest.mark.parametrize(
    "output",
    ["", "[]", "{}", '{"runs": [1]}', '{"runs": [{"invocations": [{"executionSuccessful": false}]}]}'],
)
def test_other_output_is_not_taken_for_a_clean_result(output):
    with pytest.raises(ValueError):
        sarif.read(output, "/")
