import pytest

from memloop.capture import drafts
from memloop.capture.drafts import Draft


@pytest.fixture
def workspace(learnings):
    return learnings.workspace


def draft(module="yaml", conversation="one", test="a"):
    output = f'File "tests/{test}.py", line 3\nModuleNotFoundError: No module named {module!r}'
    return Draft.of(f"pytest tests/{test}.py", output, "uv run pytest", conversation)


def test_the_same_failure_is_one_draft_and_each_conversation_counts_once(workspace):
    assert len(drafts.record(workspace, [draft(), draft("toml"), draft(test="b")])) == 2
    assert drafts.record(workspace, [draft("toml", "two"), draft("toml", "two")]) == []
    assert [found.conversations for found in drafts.load(workspace)] == [["one", "two"], ["one"]]


def test_a_dismissed_draft_stays_dismissed(workspace):
    drafts.record(workspace, [draft()])
    drafts.dismiss(workspace, draft())
    assert drafts.record(workspace, [draft(conversation="two")]) == [] == drafts.load(workspace)


def test_drafts_that_recurred_outlast_newer_ones(workspace, monkeypatch):
    monkeypatch.setattr(drafts, "MAX_DRAFTS", 2)
    drafts.record(workspace, [draft(), draft(conversation="two"), draft("toml"), draft("lxml")])
    assert [found.error[-5:-1] for found in drafts.load(workspace)] == ["yaml", "lxml"]


def test_a_damaged_file_is_replaced(workspace, repo):
    drafts.record(workspace, [draft()])
    (repo / ".learnings/.local" / drafts.FILE).write_text('[{"signature": 1}]')
    assert drafts.load(workspace) == []
    assert len(drafts.record(workspace, [draft()])) == 1


def test_texts_are_short_and_inert():
    made = Draft.of("make \\\n all\x1b[31m " + "x" * 9000, "error: " + "y" * 9000, "make\nmake all", "one")
    assert made.command.startswith("make   all x") and len(made.command) <= drafts.MAX_COMMAND
    assert len(made.error) <= 300 and made.fix == "make; make all"


def test_a_named_exception_stands_for_the_whole_failure():
    output = "ImportError while importing 'a.py'.\nE   ModuleNotFoundError: No module named 'shop'\nERROR a.py"
    assert drafts.summary(output) == "ModuleNotFoundError: No module named 'shop'"
