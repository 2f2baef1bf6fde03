"""Named situations in real git. test_git_histories.py plays random ones."""

import pytest

from memloop import Learnings, instructions
from memloop.clock import today
from memloop.review import decisions, tidy
from tests.support import commit, git

NPM = ("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")


@pytest.fixture
def entry(learnings):
    return learnings.log(*NPM).entry


@pytest.fixture
def diverge(repo):
    """Do one thing on each of two branches, and merge them."""

    def play(ours, theirs, clean=True):
        commit(repo)
        git(repo, "checkout", "-qb", "theirs")
        theirs(), commit(repo)
        git(repo, "checkout", "-q", "main")
        ours(), commit(repo)
        git(repo, "merge", "--no-edit", "theirs", check=clean)

    return play


def lines(repo, name):
    return [line for line in (repo / ".learnings" / name).read_text().splitlines() if line.startswith("[2")]


def test_repeats_on_two_branches_add_up(learnings, entry, diverge, repo):
    diverge(lambda: learnings.log(*NPM), lambda: learnings.log(*NPM))
    assert [found.count for found in learnings.entries()] == [3] and len(learnings.queue()) == 1
    assert git(repo, "status", "--porcelain") == ""


def test_a_number_typed_before_the_branches_parted_counts_once(learnings, diverge, repo):
    (repo / ".learnings/errors.md").write_text("[2026-03-01] id:ERR-1 | make | no rule | cmake | count:4\n")
    diverge(lambda: learnings.repeat("ERR-1"), lambda: learnings.repeat("ERR-1"))
    assert learnings.get("ERR-1").count == 6


def test_lessons_of_one_day_get_different_ids_and_the_queue_follows(learnings, diverge, repo):
    diverge(
        lambda: learnings.log("error", "git push -f", "history lost " * 500, "never force", severity="critical"),
        lambda: learnings.log(*NPM),
    )
    learnings.log("wish", "a", "b")

    ids = {found.subject: found.id[-3:] for found in learnings.entries() if found.id}
    (queued,) = learnings.queue()
    assert ids == {"npm install": "001", "git push -f": "002"} and (repo / queued.detail).exists()
    assert [line.split(" | ")[0][-3:] for line in lines(repo, "promotion-queue.md")] == ["002"]


def test_a_supersession_follows_a_renumbered_entry(learnings, diverge):
    def ours():
        old = learnings.log("learning", "knowledge", "needs Node 18").entry
        learnings.log("learning", "correction", "needs Node 20", supersedes=old.id)

    diverge(ours, lambda: learnings.log("learning", "gotcha", "dates are UTC"))
    learnings.log("wish", "a", "b")
    assert {found.what for found in learnings.entries()} == {"needs Node 20", "dates are UTC", "b"}


def test_concurrent_edits_keep_both_wordings_and_the_higher_severity(learnings, entry, diverge, repo):
    diverge(
        lambda: learnings.edit(entry.id, action="use yarn", severity="low"),
        lambda: learnings.edit(entry.id, action="use bun", severity="high"),
    )
    after = learnings.repeat(entry.id)
    assert (after.action, after.rivals, after.severity) == ("use yarn", [["action", "use bun"]], "high")
    assert len(lines(repo, "errors.md")) == 1


def test_a_rejection_outlives_a_branch_that_kept_counting(learnings, entry, diverge, repo):
    learnings.log(*NPM), learnings.log(*NPM)
    diverge(lambda: learnings.log(*NPM), lambda: decisions.reject(learnings, entry))
    assert learnings.queue() == []
    learnings.log(*NPM)
    assert ["count:5 prevented:0 | status: rejected" in line for line in lines(repo, "promotion-queue.md")] == [True]


def test_promoted_beats_a_concurrent_rejection(learnings, entry, diverge):
    def approve():
        document = instructions.with_rule(learnings.workspace, "AGENTS.md", entry.key, "Use pnpm.")
        decisions.approve(learnings, entry, "Use pnpm.", document)

    learnings.propose(entry.id)
    diverge(lambda: decisions.reject(learnings, entry), approve)
    assert (learnings.get(entry.id).status, learnings.get(entry.id).rule) == ("promoted", "Use pnpm.")


def test_an_archived_line_that_a_merge_brings_back_stays_archived(learnings, entry, diverge, repo):
    def archive():
        learnings.retire(entry.id)
        steps = tidy.plan(learnings)
        tidy.apply(learnings, steps)

    diverge(archive, lambda: learnings.log("error", "git push", "rejected"))
    learnings.log("wish", "a", "b")
    assert [len(lines(repo, name)) for name in ("errors.md", "archive/errors.md")] == [1, 1]
    assert learnings.get(entry.key).archived


def test_a_hand_edit_survives_being_doubled(learnings, entry, diverge, repo):
    def by_hand():
        ledger = repo / ".learnings/errors.md"
        ledger.write_text(ledger.read_text().replace("run pnpm install", "run pnpm install -r"))
        learnings.prevented(entry.id)

    diverge(lambda: learnings.repeat(entry.id), by_hand)
    assert [(e.action, e.count, e.prevented) for e in learnings.entries()] == [("run pnpm install -r", 2, 1)]


@pytest.mark.parametrize(
    ("texts", "old", "new"),
    [
        (NPM, "ERESOLVE could not resolve", "peer dependencies clash"),
        (NPM, "| npm install", "| npm ci"),
        (NPM, "run pnpm install", "use yarn"),
        (("learning", "gotcha", "dates in the export are UTC", ""), "are UTC", "are always UTC"),
    ],
)
def test_a_hand_edit_beside_an_appended_line_stays_one_lesson(learnings, diverge, repo, texts, old, new):
    entry = learnings.log(*texts).entry
    ledger = repo / ".learnings" / entry.file
    diverge(
        lambda: ledger.write_text(ledger.read_text().replace(old, new)),
        lambda: learnings.log(texts[0], "make", "no rule"),
    )
    for _ in range(2):
        assert len(learnings.entries()) == 2 and new.strip(" |") in " ".join(learnings.get(entry.key).texts)
        learnings.write(lambda change: None)
    assert len(lines(repo, entry.file)) == 2


def test_another_lesson_typed_under_the_same_id_stays_apart(learnings, diverge, repo):
    def by_hand():
        with (repo / ".learnings/learnings.md").open("a") as file:
            file.write(
                f"[{today()}] id:LRN-{today().replace('-', '')}-001 | gotcha | never mock the clock | | count:1\n"
            )

    diverge(lambda: learnings.log("learning", "gotcha", "dates are UTC"), by_hand)
    assert len(learnings.entries()) == 2


@pytest.mark.parametrize("what", ["ERESOLVE could not resolve", "it failed again"])
def test_a_repeat_appended_by_hand_adds_to_one_counted_on_another_branch(learnings, entry, diverge, repo, what):
    def by_hand():
        with (repo / ".learnings/errors.md").open("a") as file:
            file.write(f"[{today()}] id:{entry.id[:-1]}2 | npm install | {what} | run pnpm install | count:1")
            file.write(f" | prevented:0 | severity:medium | source:agent | merged:{entry.id}\n")

    diverge(by_hand, lambda: learnings.repeat(entry.id))
    assert [found.count for found in learnings.entries()] == [3]
    assert learnings.repeat(entry.id).count == 4


def test_the_manuals_commands_undo_what_a_revert_left(learnings, repo, cli):
    (repo / ".learnings/journal.jsonl").touch(), commit(repo)
    entry = learnings.log(*NPM).entry
    commit(repo), learnings.edit(entry.id, action="use yarn"), commit(repo)
    learnings.log("error", "make", "no rule"), commit(repo)
    git(repo, "revert", "--no-edit", "HEAD~", check=False)
    cli("edit", entry.id, "--action", NPM[3])
    assert [found.action for found in learnings.entries()] == [NPM[3], ""]
    commit(repo), git(repo, "revert", "--no-edit", "HEAD~4", check=False)  # It finds nothing to commit.
    cli("retire", entry.id)
    assert [found.subject for found in learnings.entries()] == ["make"] and learnings.recall("npm install") == []


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_conflict_markers_are_read_whole_and_doctor_resolves_them(learnings, entry, diverge, repo, cli, style):
    git(repo, "config", "merge.conflictStyle", style)
    (repo / ".git/info/attributes").write_text("* merge=text\n")
    diverge(
        lambda: [learnings.log(*NPM), learnings.log("error", "git push", "rejected")],
        lambda: [learnings.log(*NPM), learnings.log("error", "make", "no rule")],
        clean=False,
    )
    counts = {"npm install": 3, "git push": 1, "make": 1}
    assert {found.subject: found.count for found in learnings.entries()} == counts
    assert "conflict markers" in cli("doctor", "--check", code=1).stdout

    cli("doctor", "--fix")

    cli("doctor", "--check")
    assert {found.subject: found.count for found in learnings.entries()} == counts
    assert len(lines(repo, "errors.md")) == 3


def test_conflicting_multi_line_entries_are_both_read_and_kept(repo, diverge, cli):
    ledger = repo / ".learnings/ERRORS.md"
    ledger.parent.mkdir()
    ledger.write_text("# Errors\n")
    cli("init")

    def add(name):
        block = f"\n## [ERR-20260301-001] {name}\n\n### Summary\n{name} broke\n\n### Suggested Fix\nmend {name}\n"
        return lambda: ledger.write_text(ledger.read_text() + block)

    diverge(add("docker"), add("cargo"), clean=False)
    before = cli.json("list")
    cli("doctor", "--fix")
    assert [found["action"] for found in before] == ["mend docker", "mend cargo"]
    assert cli.json("list") == before and "<<<<<<<" not in ledger.read_text()


def test_worktrees_recall_each_others_uncommitted_lessons_once(learnings, entry, repo, tmp_path):
    commit(repo)
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    with Learnings.open(tmp_path / "linked") as linked:
        theirs = linked.log("error", "terraform apply", "state is locked", "wait for the lock").entry
        ours = learnings.log("error", "cargo build", "linker not found", "install lld").entry

        assert [(h.entry.key, h.entry.scope) for h in learnings.recall("terraform apply")] == [(theirs.key, "worktree")]
        assert [hit.entry.key for hit in linked.recall("cargo build")] == [ours.key]
        assert [hit.entry for hit in learnings.recall("ERESOLVE")] == [entry]
        learnings.prevented(theirs.key)
        assert linked.get(theirs.id).prevented == 1

    learnings.retire(entry.id)
    assert learnings.recall("ERESOLVE") == []


def test_every_recall_reads_and_labels_the_users_own_folder(cli, repo):
    cli("log", "error", "sed -i s/a/b/ f", "invalid command code", "use sed -i ''", "--global")
    assert "(global)" in cli("recall", "sed invalid command code").stdout
    assert not (repo / ".learnings").exists()

    cli("init")
    (hit,) = cli.json("recall", "sed invalid command code")
    cli("prevented", hit["entry"]["key"])
    assert cli.json("list") == [] and cli.json("list", "--global")[0]["prevented"] == 1


def test_recalls_leave_a_clean_repo_clean(learnings, entry, repo):
    (repo / ".learnings/learnings.md").write_text("[2026-03-01] gotcha | dates are UTC | convert | count:5\n")
    commit(repo)
    learnings.observe(entry, "seen")
    for number in range(100):
        assert learnings.recall(f"npm install {number}")
    assert len(learnings.queue()) == 1 and git(repo, "status", "--porcelain") == ""
