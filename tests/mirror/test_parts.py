"""Large changes are mirrored in parts, with the same result."""

import pytest

from memloop import progress
from memloop.mirror import catalog, catch_up
from scripts.bench import synthetic


def contents(learnings):
    """The entries, and for each term of the index the keys of those that hold it."""
    mirror = learnings.mirror
    keys = dict(mirror.db.execute("SELECT number, key FROM entries"))
    postings = mirror.index.postings(mirror.index.terms_from(""))
    held = {term: sorted(map(keys.get, numbers)) for term, numbers in postings.items()}
    return {entry.key: vars(entry) for entry in mirror.all()}, held


def test_a_rebuild_and_a_catching_up_in_parts_equal_one_in_one_piece(repo, learnings, monkeypatch):
    synthetic.write(repo, 60)
    entries = learnings.entries()
    learnings.merge(entries[0].key, entries[-1].key)
    learnings.edit(entries[1].key, supersedes=entries[-2].key)
    whole = contents(learnings)
    monkeypatch.setattr(catch_up, "_PART", 7)
    monkeypatch.setattr(catalog, "_PART", 3)

    learnings.mirror.delete()
    assert contents(learnings) == whole

    ledger = repo / ".learnings/errors.md"
    before = ledger.read_bytes()
    ledger.write_bytes(b"")
    assert {entry.kind for entry in learnings.entries(all=True)} == {"learning"}
    ledger.write_bytes(before)
    assert contents(learnings) == whole


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_wiped(repo, learnings, monkeypatch, capsys, terminal):
    synthetic.write(repo, 20)
    monkeypatch.setattr(catch_up, "_PART", 10)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    learnings.entries()
    out, err = capsys.readouterr()
    assert not out and (("Reading .learnings: 50%" in err and err.endswith(" \r")) if terminal else not err)


def test_the_index_after_edits_is_the_one_that_a_rebuild_makes(repo, learnings):
    synthetic.write(repo, 30)
    first, second, *_, last = learnings.entries()
    learnings.edit(first.key, what=last.what)
    learnings.retire(second.key)
    learnings.retire(second.key, undo=True)
    learnings.retire(last.key)
    index = learnings.mirror.index
    assert all(list(numbers) == sorted(set(numbers)) for numbers in index.postings(index.terms_from("")).values())
    edited = contents(learnings)

    learnings.mirror.delete()
    assert contents(learnings) == edited
