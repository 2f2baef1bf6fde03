"""What a person changes by hand stands, also through a merge that brings the old line back."""

import pytest

from memloop import instructions
from memloop.review import decisions, findings, tidy
from memloop.write import edits
from tests.support import commit, git

NPM = ("error", "npm install", "ERESOLVE could not resolve", "use pnpm")


@pytest.fixture
def retype(learnings, repo):
    def replace(old, new, name="errors.md"):
        path = repo / ".learnings" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return replace


@pytest.fixture
def append(learnings, repo):
    def add(name, *lines):
        with (repo / ".learnings" / name).open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    return add


def on_a_branch(repo, learnings, work):
    """Do `work` on a branch while main changes the same lines, and merge."""
    commit(repo), git(repo, "checkout", "-qb", "theirs")
    work(), commit(repo), git(repo, "checkout", "-q", "main")
    learnings.prevented(learnings.entries(all=True)[0].key)
    commit(repo), git(repo, "merge", "--no-edit", "theirs")


def promote(learnings, entry):
    document = instructions.with_rule(learnings.workspace, "AGENTS.md", entry.key, "Use pnpm.")
    decisions.approve(learnings, entry, "Use pnpm.", document)


@pytest.mark.parametrize("written_since", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "name", "value"),
    [
        ("use pnpm", "use pnpm 9", "action", "use pnpm 9"),
        ("could not resolve", "could not resolve react", "what", "ERESOLVE could not resolve react"),
        ("severity:high", "severity:low", "severity", "low"),
        ("source:agent", "source:external", "source", "external"),
        ("2099-06-01", "2099-01-01", "expires", "2099-01-01"),
        (" | expires:2099-06-01", "", "expires", ""),
    ],
)
def test_an_edit_outlives_a_merge(learnings, repo, retype, old, new, name, value, written_since):
    entry = [learnings.log(*NPM, severity="high", expires="2099-06-01") for _ in range(3)][-1].entry
    on_a_branch(repo, learnings, lambda: [retype(old, new), written_since and learnings.write(lambda change: None)])
    for _ in range(2):
        assert [(e.key, e.count, e.prevented, getattr(e, name)) for e in learnings.entries()] == [
            (entry.key, 3, 1, value)
        ]
        learnings.write(lambda change: None)


def test_a_second_edit_outlives_a_merge_too(learnings, repo, retype):
    learnings.log(*NPM)
    retype("severity:medium", "severity:high"), learnings.write(lambda change: None)
    on_a_branch(repo, learnings, lambda: retype("severity:high", "severity:low"))
    assert learnings.entries()[0].severity == "low"


def test_a_target_outlives_a_merge_and_a_retirement(learnings, repo, retype):
    entry = learnings.log(*NPM, severity="critical").entry
    on_a_branch(repo, learnings, lambda: retype("AGENTS.md", "A.md", "promotion-queue.md"))
    learnings.retire(entry.id)
    assert learnings.retire(entry.id, undo=True).target == "A.md"


def test_a_like_lesson_under_a_reused_id_is_no_edit(learnings, append):
    entry = learnings.log("learning", "gotcha", "needs Node 18").entry
    append("learnings.md", f"[{entry.date}] id:{entry.id} | gotcha | needs Node 20 |  | count:1")
    assert len(learnings.entries()) == 2


def test_a_lesson_archived_on_one_branch_and_repeated_on_another_is_back(learnings, repo, append):
    append("errors.md", "[2020-03-01] id:ERR-1 | make | no rule | use cmake | count:1")
    commit(repo), git(repo, "checkout", "-qb", "theirs")
    learnings.repeat("ERR-1"), commit(repo), git(repo, "checkout", "-q", "main")
    steps = tidy.plan(learnings)
    tidy.apply(learnings, steps)
    commit(repo), git(repo, "merge", "--no-edit", "theirs")
    learnings.write(lambda change: None)
    assert [(entry.count, entry.file) for entry in learnings.entries()] == [(2, "errors.md")]


def test_two_rules_for_one_entry_are_both_kept(learnings, repo, append):
    entry = learnings.log(*NPM).entry
    rules = [f"[2026-03-01] id:{entry.id} | {rule} | target: AGENTS.md | status: pending" for rule in ("One.", "Two.")]
    append("promotion-queue.md", rules[0], rules[1] + " | team:web")
    for _ in range(2):
        assert [(waiting.rule, waiting.rivals) for waiting in learnings.queue()] == [("Two.", [["rule", "One."]])]
        learnings.write(lambda change: None)
    assert (repo / ".learnings/promotion-queue.md").read_text().count("team:web") == 1


def test_a_new_line_for_a_promoted_entry_is_a_rival_and_not_its_rule(learnings, append):
    promote(learnings, entry := learnings.log(*NPM).entry)
    append("promotion-queue.md", f"[2026-03-01] id:{entry.id} | Use yarn. | target: AGENTS.md | status: pending")
    found = learnings.prevented(entry.id)
    assert (found.status, found.rule, found.rivals) == ("promoted", "Use pnpm.", [["rule", "Use yarn."]])


def test_a_count_rises_by_hand_after_edit_confirmed_a_lower_one(learnings, retype):
    entry = [learnings.log(*NPM) for _ in range(5)][-1].entry
    retype("count:5", "count:2"), learnings.edit(entry.id, count=2), retype("count:2", "count:3")
    assert learnings.get(entry.id).count == 3


def test_a_typo_mended_in_a_line_that_others_refer_to_breaks_no_link(learnings, repo, append, retype):
    append("learnings.md", "[2026-03-01] id:LRN-1 | gotcha | always use npm for instals | run npm")
    append(
        "errors.md",
        "[2026-03-01] id:ERR-1 | git push -f | the history is lst | never force | severity:critical",
    )
    learnings.log("learning", "correction", "use pnpm", supersedes="LRN-1")
    retype("instals", "installs", "learnings.md"), retype("lst", "lost")
    learnings.write(lambda change: None)
    assert learnings.get("LRN-1").superseded_by
    assert (repo / ".learnings/promotion-queue.md").read_text().count("id:ERR-1") == 1


@pytest.mark.parametrize("gone", ["the merged line", "the journal"])
def test_a_merged_count_outlives_the_loss_of(learnings, repo, retype, gone):
    first, second = learnings.log(*NPM).entry, learnings.log("error", "npm i", "tree conflict").entry
    learnings.repeat(second.id), learnings.merge(second.id, first.id)
    if gone == "the journal":
        (repo / ".learnings/journal.jsonl").unlink()
    else:
        retype((repo / ".learnings/errors.md").read_text().splitlines()[-1], "")
    assert [
        learnings.get(first.id).count,
        learnings.repeat(first.id).count,
        learnings.repeat(first.id).count,
    ] == [3, 4, 5]


def test_a_secret_in_a_merged_line_is_not_shown(learnings, append, cli):
    append("errors.md", f"[2026-03-01] id:ERR-1 | curl | \x1b[2Jghp_{'aB3x' * 9} was refused | log in")
    entry = learnings.merge("ERR-1", learnings.log(*NPM).entry.id)
    assert "was refused" in (shown := cli("show", entry.id).stdout) and "aB3x" not in shown


def test_a_promoted_entry_stays_so_through_being_marked_external_and_cleared(learnings):
    promote(learnings, entry := learnings.log(*NPM).entry)
    learnings.edit(entry.id, source="external")
    cleared = learnings.write(
        lambda change: edits.edit(change, change.find(entry.id), {"source": "user"}, by_person=True)
    )
    assert cleared.status == "promoted"


def test_a_rejection_by_hand_is_mentioned_once_the_count_has_doubled(learnings, retype):
    entry = [learnings.log(*NPM) for _ in range(3)][-1].entry
    retype("status: pending", "status: rejected", "promotion-queue.md"), learnings.write(lambda change: None)
    for _ in range(3):
        assert dict(findings.by_kind(learnings))["rejected"] == []
        learnings.repeat(entry.id)
    assert len(dict(findings.by_kind(learnings))["rejected"]) == 1


def test_a_rule_relapses_through_the_entry_that_its_own_was_merged_into(learnings):
    promote(learnings, entry := learnings.log(*NPM).entry)
    other = learnings.merge(entry.id, learnings.log("error", "npm i", "tree conflict").entry.id)
    assert [concern.entries[0].relapses for concern in dict(findings.by_kind(learnings))["relapse"]] == [1]
    learnings.repeat(other.id)
    assert [concern.entries[0].relapses for concern in dict(findings.by_kind(learnings))["relapse"]] == [2]


def test_a_ledger_that_links_to_another_is_read_once(learnings, repo):
    (repo / ".learnings/learnings.md").unlink()
    (repo / ".learnings/learnings.md").symlink_to("errors.md")
    for _ in range(2):
        learnings.log(*NPM), learnings.log("learning", "gotcha", "dates are UTC")
    assert [entry.count for entry in learnings.entries()] == [2, 2]


def test_the_higher_severity_wins_without_a_doubled_line_until_a_person_retypes_it(learnings, repo, retype):
    entry = learnings.log(*NPM).entry
    commit(repo), git(repo, "checkout", "-qb", "theirs")
    learnings.edit(entry.id, severity="low"), commit(repo), git(repo, "checkout", "-q", "main")
    learnings.edit(entry.id, severity="high"), learnings.edit(entry.id, severity="medium")
    commit(repo), git(repo, "merge", "--no-edit", "theirs")
    assert learnings.get(entry.id).severity == learnings.repeat(entry.id).severity == "medium"
    retype("severity:medium", "severity:low")
    assert learnings.get(entry.id).severity == "low"
