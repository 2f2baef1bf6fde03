"""A lesson belongs to the clone: what everyday git takes from a checkout is kept, and what people delete is not."""

import os
import shutil
import subprocess

import pytest

from memloop import Learnings, MemloopError, files, workspace
from memloop.capture import drafts
from memloop.ledger.entry import Entry
from memloop.recall import exemptions
from memloop.review import lost
from memloop.write.purge import purge
from tests.hosts.agent import Agent
from tests.support import MEMLOOP, Cli, commit, git

NPM = ("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")
TYPED = "[2026-03-01] id:ERR-1 | npm install | ERESOLVE could not resolve | run pnpm install | count:1\n"
TAKERS = {
    "reset": [("reset", "--hard")],
    "restore": [("restore", ".")],
    "stash": [("stash",)],
    "stash -u": [("stash", "-u")],
    "reset and clean": [("reset", "--hard"), ("clean", "-fdx")],
    "commit and reset": [("add", "-A"), ("commit", "-m", "x"), ("reset", "--hard", "HEAD~")],
    "branch": [("switch", "-c", "feature"), ("add", "-A"), ("commit", "-m", "x"), ("switch", "main")],
}


@pytest.fixture(params=["with a journal", "before the first journal"])
def committed(request, learnings, repo):
    if request.param == "with a journal":
        learnings.log("learning", "gotcha", "dates are UTC")
    commit(repo)


@pytest.fixture
def linked(repo, learnings, tmp_path):
    commit(repo)
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    return tmp_path / "linked"


def recalled(folder):
    with Learnings.open(folder) as learnings:
        return [(hit.entry.scope, hit.entry.count) for hit in learnings.recall("npm install ERESOLVE")]


def stops(folder):
    return "pnpm" in Agent(folder).before("npm install").deny


def append(folder, line):
    with (folder / ".learnings/errors.md").open("a") as file:
        file.write(line)


def delete_by_hand(folder):
    ledger = folder / ".learnings/errors.md"
    ledger.write_text("".join(line for line in ledger.read_text().splitlines(True) if "ERESOLVE" not in line))


def holders(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word in path.read_bytes()]


@pytest.mark.parametrize("taker", TAKERS)
def test_a_lesson_that_git_took_still_stops_and_can_be_put_back(learnings, repo, committed, taker):
    entry = learnings.log(*NPM).entry
    learnings.repeat(entry.key)
    for arguments in TAKERS[taker]:
        git(repo, *arguments)
    status = git(repo, "status", "--porcelain")

    assert stops(repo) and recalled(repo) == [("spare", 2)]
    assert git(repo, "status", "--porcelain") == status

    (back,) = lost.put_back(learnings, lost.entries(learnings))
    assert (back.id, back.count) == (entry.id, 2) and recalled(repo) == [("", 2)] and lost.entries(learnings) == []


def test_a_folder_that_was_never_committed_outlives_git_clean(learnings, repo, cli):
    entry = learnings.log("error", "npm install", "ERESOLVE " + "could not resolve " * 400, "run pnpm install").entry
    whole = (repo / entry.detail).read_bytes()
    git(repo, "clean", "-fdx")
    assert not (repo / ".learnings").exists()

    assert stops(repo) and "pnpm" in cli("recall", "npm install").stdout
    assert git(repo, "status", "--porcelain") == ""
    cli("init")
    lost.put_back(learnings, lost.entries(learnings))
    assert recalled(repo) == [("", 1)] and (repo / entry.detail).read_bytes() == whole


@pytest.mark.parametrize("text", [TYPED, "\n## [ERR-20260301-001] npm install\n\n### Summary\nERESOLVE\n"])
def test_what_was_written_by_hand_is_kept_once_a_hook_has_seen_it(learnings, repo, committed, text):
    append(repo, text)
    Agent(repo).before("ls")
    git(repo, "reset", "--hard")
    assert recalled(repo) == [("spare", 1)]
    lost.put_back(learnings, lost.entries(learnings))
    assert recalled(repo) == [("", 1)]


def test_a_lesson_that_came_in_a_commit_stays_on_its_branch(learnings, repo, committed):
    git(repo, "switch", "-c", "stranger")
    append(repo, TYPED), commit(repo)
    learnings.repeat("ERR-1"), commit(repo)
    learnings.mirror.delete()
    assert stops(repo)
    git(repo, "switch", "main")
    assert recalled(repo) == []


def test_a_worktrees_lesson_outlives_it(learnings, repo, linked):
    Cli(linked)("log", *NPM)
    assert recalled(repo) == [("worktree", 1)] and lost.entries(learnings) == []
    assert not (linked / ".learnings/.local/views").exists()
    git(repo, "worktree", "remove", "--force", str(linked))
    assert stops(repo) and recalled(repo) == [("spare", 1)]


@pytest.mark.parametrize("when", ["uncommitted", "committed", "deletion committed", "typed"])
def test_a_line_deleted_by_hand_stays_gone(learnings, repo, committed, when):
    append(repo, TYPED) if when == "typed" else learnings.log(*NPM)
    if when in ("committed", "deletion committed"):
        commit(repo)
    assert stops(repo)
    delete_by_hand(repo)
    if when == "deletion committed":
        commit(repo)
        git(repo, "clean", "-fdx")
    assert not stops(repo) and recalled(repo) == []
    assert holders(repo / ".git/memloop", b"ERESOLVE") == []


def test_a_line_reworded_by_hand_leaves_no_ghost(learnings, repo, committed):
    append(repo, TYPED)
    assert stops(repo)
    delete_by_hand(repo), append(repo, TYPED.replace("pnpm", "yarn"))
    assert recalled(repo) == [("", 1)] and not stops(repo)


@pytest.mark.parametrize("where", ["here", "on a merged branch"])
def test_a_reverted_lesson_stays_gone(learnings, repo, committed, where):
    git(repo, "switch", "-c", "feature")
    learnings.log(*NPM), commit(repo)
    if where != "here":
        git(repo, "switch", "main")
        assert stops(repo)
        git(repo, "switch", "feature")
    git(repo, "revert", "--no-edit", "HEAD")
    if where != "here":
        git(repo, "switch", "main")
        git(repo, "merge", "--no-ff", "--no-edit", "feature")
    assert not stops(repo) and recalled(repo) == []


@pytest.mark.parametrize("lost_first", [False, True])
@pytest.mark.parametrize("how", ["retire", "supersede"])
def test_a_lesson_that_was_put_away_stays_gone(learnings, repo, committed, how, lost_first):
    entry = learnings.log(*NPM).entry
    if lost_first:
        git(repo, "reset", "--hard")
    learnings.retire(entry.id) if how == "retire" else learnings.log("learning", "a", "b", supersedes=entry.key)
    assert not stops(repo)
    git(repo, "reset", "--hard")
    assert not stops(repo) and recalled(repo) == []


def test_a_forgotten_lesson_stays_gone(learnings, repo, committed):
    learnings.log(*NPM)
    git(repo, "reset", "--hard")
    lost.forget(learnings, lost.entries(learnings))
    assert not stops(repo) and lost.entries(learnings) == []


def test_merged_entries_are_lost_and_put_back_as_one(learnings, repo, committed):
    root, other = (learnings.log(*NPM, new=True).entry for _ in range(2))
    learnings.merge(other.key, root.key)
    git(repo, "stash", "-u")
    assert recalled(repo) == [("spare", 2)]
    lost.put_back(learnings, lost.entries(learnings))
    assert recalled(repo) == [("", 2)] and learnings.unmerge(other.key).count == 1


@pytest.mark.parametrize("lost_first", [False, True])
def test_purge_wipes_the_spare_and_what_other_worktrees_saw_of_it(learnings, repo, linked, tmp_path, lost_first):
    entry = learnings.log("error", "deploy zanzibar", "the zanzibar host is down", "wait").entry
    drafts.record(learnings.workspace, [drafts.Draft.of("deploy zanzibar", "error: no", "deploy -v", "one")])
    assert "zanzibar" in Cli(linked)("recall", "deploy zanzibar").stdout
    if lost_first:
        git(repo, "reset", "--hard")
    learnings.write(lambda change: purge(change, change.find(entry.id)))
    assert holders(tmp_path, b"zanzibar") == []
    git(repo, "reset", "--hard"), git(repo, "clean", "-fdx")
    assert learnings.recall("the host is down") == [] and Cli(linked).json("recall", "the host is down") == []


def test_a_count_outlives_git_clean_and_counts_once(learnings, repo, committed):
    entry = learnings.log(*NPM).entry
    for count in (2, 3):
        Agent(repo).fail("npm install", "npm error ERESOLVE could not resolve")
        git(repo, "clean", "-fdx")
        assert recalled(repo) == [("", count)]
        learnings.log("wish", "a", "b")
        git(repo, "clean", "-fdx")
        assert learnings.get(entry.key).count == count


@pytest.mark.parametrize("journaled", [False, True])
def test_what_hooks_counted_and_learnt_outlives_a_worktree(learnings, repo, linked, journaled):
    entry = learnings.log(*NPM).entry
    commit(repo), git(linked, "merge", "main")
    with Learnings.open(linked) as there:
        there.observe(entry, "seen")
        exemptions.add(there.workspace, entry.key, "npm install -g", 1)
        drafts.record(there.workspace, [drafts.Draft.of("make docs", "error: no", "make html", "one")])
        if journaled:
            there.log("wish", "a", "b")
    git(repo, "worktree", "remove", "--force", str(linked)), git(repo, "clean", "-fdx")
    assert recalled(repo) == [("", 2)] and exemptions.in_force(learnings.workspace, entry) == ["npm install -g"]
    assert [draft.fix for draft in drafts.load(learnings.workspace)] == ["make html"]


def test_a_count_that_a_branch_committed_is_left_to_git(learnings, repo):
    entry = learnings.log(*NPM).entry
    commit(repo), git(repo, "switch", "-c", "feature")
    learnings.observe(entry, "seen"), learnings.log("wish", "a", "b")
    commit(repo), git(repo, "switch", "main")
    assert recalled(repo) == [("", 1)]
    git(repo, "merge", "feature")
    assert recalled(repo) == [("", 2)]


def test_the_first_releases_local_files_count_and_are_moved(learnings, repo):
    entry = learnings.log(*NPM).entry
    learnings.observe(entry, "seen"), commit(repo)
    learnings.entries()
    drafts.record(learnings.workspace, [drafts.Draft.of("make docs", "error: no", "make html", "one")])
    shutil.move(repo / ".git/memloop/spare/drafts.json", repo / ".learnings/.local")
    learnings.mirror.delete(), shutil.rmtree(repo / ".git/memloop")
    for _ in range(2):
        assert len(drafts.load(learnings.workspace)) == 1 and recalled(repo) == [("", 2)]
        git(repo, "clean", "-fdx")


def test_a_read_only_git_directory_fails_nothing_and_a_later_hook_catches_up(learnings, repo, committed):
    # Root ignores permissions until it gives that power up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if plain and not shutil.which("setpriv"):
        pytest.skip("root cannot meet a read-only folder without setpriv")
    learn = (
        "from memloop import Learnings; from memloop.recall import exemptions; l = Learnings.open();"
        "e = l.recall('npm install')[0].entry; l.observe(e, 'seen'); exemptions.add(l.workspace, e.key, 'npm x', 1)"
    )
    subprocess.run(["chmod", "-R", "a-w", repo / ".git"], check=True)
    for command in ([*MEMLOOP, "log", *NPM], [MEMLOOP[0], "-c", learn]):
        done = subprocess.run([*plain, *command], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    subprocess.run(["chmod", "-R", "u+w", repo / ".git"], check=True)
    assert holders(repo / ".git", b"ERESOLVE") == []

    Agent(repo).before("ls")
    git(repo, "reset", "--hard"), git(repo, "clean", "-fdx")
    assert recalled(repo) == [("spare", 2)] and list(exemptions.shapes(learnings.workspace).values()) == [["npm x"]]


def test_a_damaged_spare_fails_nothing_and_starts_afresh(learnings, repo, committed):
    learnings.log(*NPM)
    (repo / ".git/memloop/spare/lessons.db").write_bytes(b"junk" * 999)
    learnings.log("wish", "a", "b"), learnings.log("error", "make docs", "sphinx is missing")
    git(repo, "reset", "--hard")
    assert learnings.recall("sphinx is missing")[0].entry.scope == "spare"


def test_a_silent_hook_starts_no_process(learnings, repo, committed, monkeypatch):
    learnings.log(*NPM)
    git(repo, "reset", "--hard")
    assert stops(repo) and stops(repo)
    learnings.log("wish", "a", "b"), commit(repo)
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command))
    assert Agent(repo).before("ls") == ("", "", "") and stops(repo) and started == []


@pytest.mark.parametrize("link", ["views", "views/spare", "views/spare/.learnings"])
def test_a_link_in_place_of_a_view_is_not_followed(learnings, repo, link):
    learnings.log("learning", "gotcha", "dates are UTC"), commit(repo)
    learnings.log(*NPM)
    git(repo, "reset", "--hard")
    path = repo / ".learnings/.local" / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(repo / ".learnings")
    assert learnings.recall("dates are UTC") and git(repo, "status", "--porcelain") == ""


def test_a_worktree_without_the_folder_uses_the_main_checkouts(repo, tmp_path, cli):
    commit(repo), cli("init")
    git(repo, "worktree", "add", "-q", str(linked := tmp_path / "linked"))
    cli("log", *NPM, cwd=linked)
    assert recalled(repo) == recalled(linked) == [("", 1)] and stops(linked)
    assert not (linked / ".learnings").exists() and workspace.find(linked).checkout == str(linked)


def test_a_submodule_uses_its_parents_folder_and_a_mere_nested_repo_does_not(learnings, repo, tmp_path, cli):
    for folder in (tmp_path / "library", repo / "stranger"):
        git(tmp_path, "init", "-q", str(folder)), commit(folder)
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "library"), "vendor/the lib")
    inside = repo / "vendor/the lib"
    cli("log", *NPM, cwd=inside)
    assert recalled(repo) == recalled(inside) == [("", 1)] and stops(inside)
    with pytest.raises(MemloopError, match="memloop init"):
        Learnings.open(repo / "stranger")


def test_review_reports_lost_lessons_and_a_person_decides_on_each(learnings, repo, cli):
    commit(repo)
    keys = [learnings.log(*NPM).entry.key, learnings.log("learning", "gotcha", "dates are UTC").entry.key]
    git(repo, "reset", "--hard")
    assert [(found["kind"], found["entries"]) for found in cli.json("review")["upkeep"]] == [("lost", keys)]

    cli.terminal("review", answers=[("[o]ne by one", "o"), ("[p]ut it back", "p"), ("[f]orget it", "f")])

    assert [entry.key for entry in learnings.entries()] == keys[:1] and cli.json("review")["upkeep"] == []


def test_what_another_worktree_logs_during_a_write_is_recalled(learnings, repo, linked):
    with learnings.change() as change, Learnings.open(linked) as other:
        change.add(Entry("learning", "gotcha", "dates are UTC"))
        other.log(*NPM)

    assert recalled(repo) == [("worktree", 1)]


def test_a_reader_leaves_the_spare_to_a_writer_and_catches_up_after_it(learnings, repo, linked):
    learnings.entries()
    with Learnings.open(linked) as other:
        other.log(*NPM)

    with files.Lock(learnings.workspace.local("lock")):
        assert recalled(repo) == []
    assert recalled(repo) == [("worktree", 1)]
