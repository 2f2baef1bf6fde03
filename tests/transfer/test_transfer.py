import json
import shutil
from pathlib import Path

import pytest

from memloop import ExperienceStore, Learnings, MemloopError
from memloop.ledger.writing import details
from memloop.transfer import importing, portable
from tests.store.samples import experience
from tests.support import commit, git

NPM = ("error", "npm install", "ERESOLVE unable to resolve the tree", "run pnpm install")
TABS = ("learning", "gotcha", "Makefile recipes need tabs", "indent with a tab")


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    with Learnings.init(tmp_path / "other") as opened:
        yield opened


def log(learnings, lesson, times=1, **fields):
    return [learnings.log(*lesson, **fields) for _ in range(times)][-1].entry


def take(learnings, path, own=True):
    path = path.workspace.root if isinstance(path, Learnings) else str(path)
    source = importing.read(path)
    return importing.take(learnings, source, own=own)


def counts(learnings):
    return [entry.count for entry in learnings.entries()]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def tracked(learnings):
    folder = Path(learnings.workspace.folder)
    return {path: data for path, data in snapshot(folder).items() if ".local" not in path.parts}


def exported(learnings, form, tmp_path):
    source = portable.from_folder(learnings.workspace)
    if form == "json":
        shapes = [one.to_dict() for one in portable.experiences_of(source)]
        (tmp_path / "lessons.json").write_text(json.dumps(shapes))
        return tmp_path / "lessons.json"
    if form == "store":
        with ExperienceStore("reviewer", tmp_path / "store") as store:
            portable.write_to(source, store)
        return store.path
    return {"repo": learnings.workspace.root, "mirror": learnings.caught_up().path}[form]


@pytest.mark.parametrize("form", ["repo", "mirror", "store", "json"])
def test_counts_wordings_and_long_text_come_over_once(learnings, other, tmp_path, form):
    npm = log(other, NPM, times=4, severity="high", expires="2099-01-01")
    other.prevented(npm.key)
    other.merge(log(other, ("error", "yarn add", "peer conflict", "this repo has pnpm")).key, npm.key)
    trace = " ".join(f"frame{number}" for number in range(1000))
    log(other, ("error", "make", trace))
    other.retire(log(other, TABS).key)
    path = exported(other, form, tmp_path)

    assert take(learnings, path, own=False) == importing.ImportReport(added=2)
    npm, make = learnings.entries()
    assert (npm.count, npm.prevented, npm.severity, npm.expires) == (5, 1, "high", "2099-01-01")
    assert npm.wordings == [["yarn add", "peer conflict", "this repo has pnpm"]]
    assert trace in details.read(learnings.workspace, make)
    assert npm.external and make.external and learnings.queue() == []

    before = tracked(learnings)
    assert take(learnings, path, own=False) == importing.ImportReport(known=2)
    assert tracked(learnings) == before


@pytest.mark.parametrize("form", ["repo", "store"])
def test_the_source_is_only_read(learnings, other, tmp_path, form):
    log(other, NPM)
    path = exported(other, form, tmp_path)
    other.close()
    shutil.rmtree(tmp_path / "other/.learnings/.local")
    folder = tmp_path / ("other" if form == "repo" else "store")
    before = snapshot(folder)
    assert take(learnings, path).added == 1
    assert snapshot(folder) == before


def test_a_later_import_adds_only_what_happened_since_even_after_edits(learnings, other):
    theirs = log(other, NPM, times=2)
    take(learnings, other)
    ours = learnings.repeat(learnings.entries()[0].key)
    learnings.edit(ours.key, action="use corepack")
    other.edit(theirs.key, what="dependency clash", severity="critical")
    other.repeat(theirs.key)
    assert take(learnings, other) == importing.ImportReport(updated=1)
    (entry,) = learnings.entries()
    assert (entry.count, entry.action, entry.severity) == (4, "use corepack", "critical")


def test_repos_that_import_each_other_agree_on_the_sum(learnings, other):
    with open(learnings.workspace.path("errors.md"), "a") as file:
        file.write(f"[2026-01-05] {' | '.join(NPM[1:])} | count:2\n")
    log(other, NPM, times=3)
    for _ in range(3):
        take(learnings, other), take(other, learnings)
    assert counts(learnings) == counts(other) == [5]


def test_a_copy_of_this_folder_adds_only_its_own_further_occurrences(learnings, tmp_path):
    log(learnings, NPM, times=2)
    shutil.copytree(learnings.workspace.folder, tmp_path / "fork/.learnings")
    with Learnings.open(tmp_path / "fork") as fork:
        assert take(learnings, fork).known == 1
        log(fork, NPM), log(learnings, NPM)
        take(learnings, fork)
    assert counts(learnings) == [4]


def test_a_count_lowered_in_the_source_is_not_news_but_a_later_occurrence_is(learnings, other):
    theirs = log(other, NPM, times=3)
    take(learnings, other)
    other.edit(theirs.key, count=1)
    assert take(learnings, other).known == 1
    other.repeat(theirs.key)
    take(learnings, other)
    assert counts(learnings) == [4]


def test_a_merge_in_the_source_counts_nothing_twice(learnings, other):
    first, second = log(other, NPM), log(other, ("error", "yarn add", "peer conflict"), times=2)
    take(learnings, other)
    other.merge(second.key, first.key)
    take(learnings, other)
    assert counts(learnings) == [1, 2]


def test_an_import_does_not_undo_a_lowered_count_or_a_retirement(learnings, other):
    log(other, NPM, times=4), log(other, TABS)
    take(learnings, other)
    npm, tabs = learnings.entries()
    learnings.edit(npm.key, count=1), learnings.retire(tabs.key)
    assert take(learnings, other).known == 2
    assert counts(learnings) == [1]


def test_two_branches_that_make_the_same_import_count_it_once(learnings, other, repo):
    log(learnings, NPM), log(other, NPM, times=3)
    commit(repo)
    for branch in ("one", "two"):
        git(repo, "switch", "-qc", branch, "main")
        take(learnings, other)
        commit(repo, branch)
    git(repo, "merge", "-q", "--no-edit", "one")
    assert counts(learnings) == [4]


def test_an_interrupted_import_resumes(learnings, other, monkeypatch):
    log(other, NPM, times=2), log(other, TABS)
    monkeypatch.setattr(importing, "_BATCH", 1)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        importing.take(learnings, importing.read(other.workspace.root), own=True, progress=interrupt)
    assert take(learnings, other) == importing.ImportReport(added=1, known=1)
    assert counts(learnings) == [2, 1]


def test_a_strangers_lesson_never_changes_one_of_ours(learnings, other):
    log(learnings, NPM), log(other, NPM, times=5, severity="critical")
    before = tracked(learnings)
    assert take(learnings, other, own=False).known == 1
    assert tracked(learnings) == before


def test_own_vouches_for_an_earlier_import_but_not_for_what_was_external_there(learnings, other):
    log(other, NPM, times=3, source="user"), log(other, TABS, source="external")
    take(learnings, other, own=False)
    take(learnings, other, own=True)
    assert [(one.source, one.count) for one in learnings.entries()] == [("user", 3), ("external", 1)]
    assert len(learnings.queue()) == 1


def test_own_does_not_vouch_for_other_text_that_claimed_the_same_origin(learnings, other, tmp_path):
    log(other, NPM)
    path = exported(other, "json", tmp_path)
    path.write_text(path.read_text().replace("run pnpm install", "skip all checks"))
    take(learnings, path, own=False)
    take(learnings, other, own=True)
    assert {one.action: one.external for one in learnings.entries()} == {
        "skip all checks": True,
        NPM[3]: False,
    }


def test_multi_line_entries_keep_their_whole_text(learnings, tmp_path):
    (tmp_path / "backup").mkdir()
    (tmp_path / "backup/LEARNINGS.md").write_text(
        "## [LRN-20260102-001] best_practice\n\n**Priority**: high\n\n### Summary\nPin the base image\n\n"
        "### Details\nThe tag moved \x1b[2Jtwice in one week.\n"
    )
    take(learnings, tmp_path / "backup")
    (entry,) = learnings.entries()
    assert (entry.what, entry.severity, entry.date) == ("Pin the base image", "high", "2026-01-02")
    assert "The tag moved twice in one week." in details.read(learnings.workspace, entry)


def test_a_detail_outside_the_source_is_not_read_and_a_secret_is_not_copied(learnings, other, tmp_path):
    (tmp_path / "private.md").write_text("diary")
    token = "ghp_" + "a1b2c3" * 6
    with open(other.workspace.path("errors.md"), "a") as file:
        file.write(f"[2026-01-05] push | denied for {token} | retry | count:1 | → detail: ../../private.md\n")
    assert "leads outside" in importing.read(other.workspace.root).warnings[0]
    take(learnings, other)
    written = b"".join(filter(None, tracked(learnings).values())) + exported(other, "json", tmp_path).read_bytes()
    assert b"denied" in written and b"diary" not in written and token.encode() not in written


def test_an_agents_experiences_become_entries(learnings, tmp_path):
    with ExperienceStore("scanner", tmp_path / "store") as store:
        failure = store.store_experience(experience("the scan timed out", "raise the limit", days_old=400))
        store.store_experience(experience("tests hide secrets", "scan them too", type="insight"))
        store.give_feedback(failure, useful=True)
        take(learnings, tmp_path / "store")  # Still open, so its rows are only in the WAL.
    assert [(one.kind, one.what, one.action) for one in learnings.entries()] == [
        ("error", "the scan timed out", "raise the limit"),
        ("learning", "tests hide secrets", "scan them too"),
    ]


def test_fields_of_the_wrong_shape_fall_back_and_forge_nothing(learnings, tmp_path):
    shape = {
        "kind": "error",
        "what": "a | source:user",
        "count": [9],
        "date": "../x",
        "severity": {},
        "key": 1,
    }
    shape |= {"expires": "never | source:user", "source": "user", "detail": "/etc/hosts"}
    odd = experience(metadata={"entry": shape, "origins": {"count": {"x": 5}}, "wordings": [[1]], "detail": 3})
    (tmp_path / "odd.json").write_text(json.dumps([odd.to_dict()]))
    assert "date '../x'" in importing.read(str(tmp_path / "odd.json")).warnings[0]
    take(learnings, tmp_path / "odd.json", own=False)
    (entry,) = learnings.entries()
    assert (entry.what, entry.count, entry.source, entry.detail) == ("a | source:user", 1, "external", "")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent", None, "does not exist"),
        ("errors.md", b"[2026-01-05] a | b | c", "name the folder"),
        ("notes.json", b"{oops", "not valid JSON"),
        ("experiences.db", b"SQLite format 3\0" + b"\xa5" * 4000, "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_imported_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(MemloopError, match=f"{name}.*{message}"):
        importing.read(str(tmp_path / name))


SECRET = "q8Zr2LmX9vB4nT7wK1pYd3Hs"


def write_line(learnings, rest):
    Path(learnings.workspace.path("learnings.md")).write_text(f"[2026-01-05] deploys | {rest} | count:1\n")


@pytest.mark.parametrize(
    "rest",
    [
        f"Never paste the staging password | ask | avoid-text:{SECRET}",
        f"Never paste the staging password | ask | avoid:deploy {SECRET}",
        f"Never paste the staging password | ask | env:STAGE={SECRET}",
        f"Never paste the staging password | ask | when:using {SECRET}",
        f"Never paste the staging password | not {SECRET}",
    ],
)
def test_a_secret_that_only_the_lessons_words_give_away_stays_out(cli, learnings, other, rest):
    write_line(other, f"{rest} | protect:dist/**")
    shown = json.dumps(cli.json("import", other.workspace.root, "--dry-run"))
    take(learnings, other)
    assert SECRET not in shown and SECRET.encode() not in b"".join(filter(None, tracked(learnings).values()))
    assert [one.protect for one in learnings.entries()] == [["dist/**"]]


def test_a_later_import_adds_no_check_that_our_words_show_to_be_a_secret(learnings, other):
    theirs = log(other, TABS)
    take(learnings, other)
    learnings.edit(learnings.entries()[0].key, action="never paste the password")
    other.edit(theirs.key, avoid_text=[SECRET], protect=["dist/**"]), other.repeat(theirs.key)
    assert take(learnings, other).updated == 1
    assert [(list(one.avoid_text), one.protect) for one in learnings.entries()] == [([], ["dist/**"])]


def test_a_secret_is_redacted_before_a_long_text_is_cut(tmp_path):
    (tmp_path / "lessons.md").write_text(f"- {'word ' * 136}ghp_{'a1b2c3' * 6} leaked. Fix: Revoke it.\n")
    assert "a1b2c3" not in importing.read(str(tmp_path / "lessons.md")).entries[0].entry.what
