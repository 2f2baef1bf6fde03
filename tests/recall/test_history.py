import time

import pytest

from memloop.recall import history
from memloop.recall.search import Hit
from memloop.workspace import Workspace
from tests.support import entry_with


@pytest.fixture
def workspace(repo):
    (repo / ".learnings").mkdir()
    return Workspace(repo)


def hit(key, match):
    return Hit(entry_with("error", "make", "failed", key=key, date="2026-01-02", count=2), match * 0.9, match)


def test_a_recall_reads_back_with_all_its_candidates_and_what_followed(workspace):
    hits = [hit("a", 0.9), hit("b", 0.6), hit("c", 0.3)]
    history.asked(workspace, "build it", "task", hits[:2], hits, strict=True)
    history.asked(workspace, "something else", "task", [])
    history.followed(workspace, "a", history.USED)
    history.followed(workspace, "c", history.RECURRED)
    first, second = history.read(workspace)
    assert (first.query, first.kind, first.strict, first.shown) == ("build it", "task", True, ["a", "b"])
    assert [(found.key, found.match) for found in first.candidates] == [("a", 0.9), ("b", 0.6), ("c", 0.3)]
    assert (first.used, set(first.shown) - first.used, first.missed, second.missed) == ({"a"}, {"b"}, {"c"}, set())


def test_a_lesson_that_recurs_after_a_warning_was_not_missed(workspace):
    history.warned(workspace, ["a"])
    history.followed(workspace, "a", history.RECURRED)
    (warning,) = history.read(workspace)
    assert (warning.kind, warning.recurred, warning.missed) == (history.TRAP, {"a"}, set())


def test_outcomes_stay_within_their_conversation_and_their_hour(workspace, monkeypatch):
    history.asked(workspace, "build it", "task", [hit("a", 0.9)], conversation="one")
    history.followed(workspace, "a", history.USED, conversation="two")
    later = time.time() + history.WINDOW + 1
    monkeypatch.setattr(time, "time", lambda: later)
    history.followed(workspace, "a", history.USED, conversation="one")
    assert history.read(workspace)[0].used == set()


def test_the_oldest_rows_go_and_damaged_ones_are_passed_over(workspace, repo, monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 1000)
    for number in range(100):
        history.asked(workspace, str(number), "task", [])
    with open(repo / ".learnings/.local" / history.NEWER, "a") as file:
        file.write('[]\n{"at": "x"}\n{"outcome": "used"}\n{"torn')
    numbers = [int(recall.query) for recall in history.read(workspace)]
    assert 5 < len(numbers) < 30 and numbers == list(range(100 - len(numbers), 100))


def test_a_folder_that_cannot_be_written_has_no_history(workspace, repo):
    (repo / ".learnings/.local").write_text("in the way")
    history.asked(workspace, "build it", "task", [])
    assert (repo / ".learnings/.local").read_text() == "in the way"
