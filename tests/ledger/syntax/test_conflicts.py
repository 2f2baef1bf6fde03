"""Ledgers that real git left with conflict markers."""

import random
import subprocess

import pytest

from memloop.ledger.syntax.scan import conflicted, resolved, scan
from tests.support import HAS_GIT


def entry(name, status="pending", output="exit 1"):
    return (
        f"## [ERR-20260101-001] {name}\n\n**Logged**: 2026-01-01\n**Priority**: high\n**Status**: {status}\n"
        f"**Area**: ci\n\n### Summary\n{name} broke\n\n### Error\n```\n{output}\n```\n\n"
        "### Metadata\n- Reproducible: yes\n- Tags: build"
    )


def row(name):
    return f"[2026-01-01] {name} | broke | mend it | count:1"


def ledger(blocks, end="\n"):
    parts = (block + ("\n\n---\n\n" if "\n" in block else "\n") for block in blocks)
    return ("# Errors\n\n" + "".join(parts)).replace("\n", end)


def raws(text):
    return sorted(raw.replace("\r", "") for raw, _, _ in scan(text, "error"))


@pytest.fixture(params=["--no-diff3", "--diff3", "--zdiff3"])
def merge(request, tmp_path):
    if not HAS_GIT:
        pytest.skip("needs git")

    def merged(base, ours, theirs, width=7):
        for name, text in {"base": base, "ours": ours, "theirs": theirs}.items():
            (tmp_path / name).write_bytes(text.encode())
        command = ["git", "merge-file", "-p", request.param, f"--marker-size={width}", "ours", "base", "theirs"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        if done.returncode == 129:
            pytest.skip(f"this git has no {request.param}")
        return done.stdout.decode()

    return merged


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", [entry, row])
def test_entries_appended_on_both_sides_are_read_and_resolved_whole(merge, form, end):
    old, ours, theirs = form("old"), form("ours"), form("theirs")
    text = merge(ledger([old], end), ledger([old, ours], end), ledger([old, theirs], end))
    assert conflicted(text)
    assert raws(text) == raws(resolved(text)) == sorted([old, ours, theirs])
    assert not conflicted(resolved(text))
    assert "\n" not in resolved(text).replace(end, "")


def test_an_entry_changed_on_both_sides_is_there_in_both_versions(merge):
    ours, theirs = entry("a", "resolved"), entry("a", "promoted")
    text = merge(*(ledger([version, entry("b")]) for version in (entry("a"), ours, theirs)))
    assert raws(text) == raws(resolved(text)) == sorted([ours, theirs, entry("b")])


def test_prose_that_only_one_side_has_is_kept(merge):
    text = merge(ledger([]), ledger([row("a"), "our note"]), ledger(["their note", row("b")]))
    assert resolved(text) == ledger([row("a"), "our note", "their note", row("b")])


def test_a_line_that_both_sides_added_is_read_once(merge):
    text = merge(ledger([]), ledger([row("a"), row("x"), row("b")]), ledger([row("c"), row("x"), row("d")]))
    assert raws(text) == raws(resolved(text)) == sorted(map(row, "abcdx"))


def test_random_additions_on_two_branches_all_survive(merge):
    rng = random.Random(3)
    for _ in range(25):
        base, ours, theirs = (
            [entry(f"{side}{n}", output=rng.choice("xyz")) for n in range(rng.randint(1, 3))] for side in "bot"
        )
        text = merge(ledger(base), ledger(base + ours), ledger(base + theirs))
        assert raws(text) == raws(resolved(text)) == sorted(base + ours + theirs)


def test_a_text_without_a_whole_conflict_is_left_alone():
    text = f"Title\n=======\n<<<<<<< stray\n{row('a')}\n"
    assert not conflicted(text)
    assert resolved(text) == text
    assert raws(text) == [row("a")]


@pytest.mark.parametrize("width", [7, 8, 9])
def test_markers_of_any_length_are_resolved_and_an_underline_is_none(merge, width):
    ours = f"{row('a')}\nNotes\n============\n{row('b')}\n"
    text = merge("", ours, f"{row('c')}\n", width)
    assert conflicted(text) and resolved(text) == f"{ours}{row('c')}\n"
