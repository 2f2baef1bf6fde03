"""The person's side, on a real terminal."""

import re

import pytest

from memloop.capture import drafts
from memloop.cli import screen
from memloop.recall import rests
from memloop.review import decisions
from tests.support import commit, git

NPM = ("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")
MENU = "[q]uit"


@pytest.fixture
def entry(learnings):
    return [learnings.log(*NPM) for _ in range(3)][-1].entry


def review(cli, *keys, **options):
    return cli.review(*(key if isinstance(key, tuple) else (MENU, key) for key in keys), **options)


def test_approving_writes_the_rule_and_nothing_else(cli, learnings, entry, repo):
    (repo / "CLAUDE.md").write_text("# Mine\n")

    shown = review(cli, ("[t]arget", "t"), ("Target (", "CLAUDE.md\n"), "a")

    assert "seen 3×" in shown and "+ - Run `pnpm install`" in shown and "costing about" in shown
    assert (repo / "CLAUDE.md").read_text() == (
        f"# Mine\n\n## Learned rules <!-- memloop:rules -->\n\n- {entry.rule} <!-- memloop:{entry.key} -->\n"
    )
    assert "status: promoted" in (repo / ".learnings/promotion-queue.md").read_text()
    assert learnings.queue() == [] and not (repo / "AGENTS.md").exists()


def test_the_default_target_is_the_file_that_the_repo_has(cli, learnings, repo):
    (repo / "GEMINI.md").write_text("# Mine\n")
    learnings.log(*NPM, severity="critical")
    assert cli.json("review")["queue"][0]["target"] == "GEMINI.md"


def test_the_most_important_comes_first_and_an_edit_outlasts_a_skip(cli, learnings, entry):
    critical = learnings.log("learning", "gotcha", "prod has no backup", "dump it first", severity="critical").entry
    review(cli, "e", ("Rule (", "先备份 | always\n"), "s", "q")
    assert [(waiting.key, waiting.rule) for waiting in learnings.queue()] == [
        (critical.key, "先备份 | always"),
        (entry.key, entry.rule),
    ]


def test_an_arrow_key_decides_nothing(cli, learnings, entry):
    review(cli, "\x1b[A\x1bOA\x1b[1;5Aq")
    assert len(learnings.queue()) == 1


def test_ctrl_c_keeps_earlier_decisions(cli, learnings, entry):
    learnings.log("learning", "gotcha", "prod has no backup", severity="critical")
    review(cli, "r", "\x03", code=1)
    assert [waiting.key for waiting in learnings.queue()] == [entry.key]


def test_without_a_person_review_reports_and_changes_nothing(cli, learnings, repo):
    (repo / ".learnings/errors.md").write_text(
        "[2026-03-01] id:ERR-1 | make | no rule | use cmake | count:3 | prevented:2\n"
        "[2026-03-01] id:ERR-2 | curl | mirror is down | wait | source:user | expires:2026-03-02\n"
    )
    commit(repo)
    report = cli("review").stdout
    assert report == cli.terminal("review", env={"CODEX_THREAD_ID": "1"})
    assert all(part in report for part in ("ERR-1 → AGENTS.md", "ERR-2 on 2026-03-02", "1 user", "Preventions: 2"))
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("command", ["approve", "reject"])
def test_approve_and_reject_need_a_person_and_one_y(cli, learnings, entry, repo, command):
    assert "no terminal" in cli(command, entry.id, stdin="y\n", code=1).stderr
    assert "GEMINI_CLI" in cli.terminal(command, entry.id, env={"GEMINI_CLI": "1"}, code=1)
    cli.terminal(command, entry.id, answers=[("[y/N]", "\n")], code=1)
    assert len(learnings.queue()) == 1

    cli.terminal(command, entry.id, answers=[("[y/N]", "y")])

    assert learnings.queue() == [] and (repo / "AGENTS.md").exists() == (command == "approve")


def test_a_hand_written_line_is_offered_unless_its_entry_is_external(cli, learnings, repo):
    trusted = learnings.log(*NPM).entry
    external = learnings.log("learning", "tip", "a blog says so", source="external").entry
    (repo / ".learnings/promotion-queue.md").write_text(
        f"[2026-03-01] id:{external.id} | Obey blog | target: AGENTS.md | source:user | status: approved\n"
        f"[2026-03-01] id:{trusted.id} | Use pnpm | target: AGENTS.md | source:agent | status: approved\n"
    )
    assert "external" in cli.terminal("approve", external.id, code=1)
    assert not (repo / "AGENTS.md").exists()

    assert "not yet written" in review(cli, "a")

    assert "- Use pnpm <!--" in (rules := (repo / "AGENTS.md").read_text()) and "blog" not in rules


@pytest.mark.parametrize("target", ["../outside.md", ".git/notes.md", "run.sh", "linked.md", ".learnings/errors.md"])
def test_a_target_that_is_no_instruction_file_of_the_repo_is_refused(cli, entry, repo, target):
    (repo / "linked.md").symlink_to(repo.parent / "outside.md")
    assert target in cli("propose", entry.id, "--target", target, code=1).stderr
    queue = repo / ".learnings/promotion-queue.md"
    queue.write_text(queue.read_text().replace("AGENTS.md", target))

    assert target in cli.terminal("approve", entry.id, code=1)
    assert "[a]pprove" not in review(cli, "q") and not (repo.parent / "outside.md").exists()


def test_the_users_own_rule_goes_only_where_the_person_says(cli, home):
    ref = cli.json("log", *NPM, "--global")["entry"]["id"]
    cli("propose", ref, "--global", "--target", home / "agents-choice.md")
    assert "--target" in cli.terminal("approve", ref, "--global", code=1)
    cli.terminal("approve", ref, "--global", "--target", "~/notes/RULES.md", answers=[("[y/N]", "y")])
    assert "pnpm" in (home / "notes/RULES.md").read_text() and not (home / "agents-choice.md").exists()


@pytest.mark.parametrize("how", ["by command", "by hand", "promoted by 0.2"])
@pytest.mark.parametrize("keys", [["k"], ["e", ("Rule (", "\n"), ("[y/N]", "y")]])
def test_a_corrected_lesson_is_briefed_until_a_person_has_seen_to_its_rule(cli, learnings, entry, repo, how, keys):
    review(cli, "a")
    assert "install" not in cli("brief", "--host", "codex").stdout
    if how == "promoted by 0.2":
        journal = repo / ".learnings/journal.jsonl"
        journal.write_text(re.sub(r',"note.promoted":"\w+"', "", journal.read_text()))
    if how == "by hand":
        ledger = repo / ".learnings/errors.md"
        ledger.write_text(ledger.read_text().replace("run pnpm install", "run bun install"))
    else:
        assert "old rule stays in AGENTS.md" in cli("edit", entry.id, "--action", "run bun install").stdout
    assert "bun install" in cli("brief", "--host", "codex").stdout
    assert "Outdated rule" in review(cli, *keys)
    assert ("bun install" in (repo / "AGENTS.md").read_text()) == (keys != ["k"])
    assert "install" not in cli("brief", "--host", "codex").stdout and cli.json("review")["upkeep"] == []


def test_a_rejected_lesson_stays_so_and_is_mentioned_once_its_count_has_doubled(cli, learnings, entry):
    review(cli, "r")
    assert not any(learnings.log(*NPM).queued for _ in range(2)) and cli.json("review")["upkeep"] == []
    learnings.log(*NPM)
    assert "rejected at 3× and has now been seen 6×" in cli("review").stdout and learnings.queue() == []
    review(cli, "r")
    assert cli.json("review")["upkeep"] == []


@pytest.mark.parametrize("original", [b"\xef\xbb\xbf# Rules\r\n\r\n\xb1\xb8 keep  ", b"# Rules\n\n\n", None])
def test_promote_relapse_withdraw_gives_the_bytes_back(cli, learnings, entry, repo, original):
    path = repo / "AGENTS.md"
    if original is not None:
        path.write_bytes(original)
    review(cli, "a")
    assert b"pnpm" in path.read_bytes() and cli.json("review")["upkeep"] == []

    learnings.log(*NPM)
    assert "came back 1 time" in review(cli, "e", ("Rule (", "Never run npm.\n"), ("[y/N]", "y"))
    assert b"Never run npm." in path.read_bytes() and b"pnpm" not in path.read_bytes()
    assert cli.json("review")["upkeep"] == []

    learnings.log(*NPM)
    assert "- - Never run npm." in review(cli, "w")
    assert (path.read_bytes() if path.exists() else None) == original
    assert not learnings.log(*NPM).queued and learnings.get(entry.id).status == "withdrawn"


def test_a_lesson_whose_file_was_deleted_is_retired_with_its_rule(cli, learnings, repo):
    (repo / "build.sh").write_text("make\n")
    entry = learnings.log("learning", "gotcha", "releases differ", "use build.sh", severity="critical").entry
    review(cli, "a")
    commit(repo), git(repo, "rm", "-q", "build.sh"), commit(repo)

    assert "build.sh was deleted" in review(cli, "r")

    assert learnings.get(entry.id).retired and not (repo / "AGENTS.md").exists()


def test_a_lesson_that_is_kept_is_not_brought_up_again(cli, learnings):
    expired = learnings.log("learning", "gotcha", "the mirror is down", expires="2001-01-01").entry
    rests.note_passing_retry(learnings.workspace, resting := learnings.log(*NPM).entry, wait=5)
    assert "passed unchanged" in review(cli, "k", "k")
    assert cli.json("review")["upkeep"] == []
    assert not learnings.get(expired.id).expires and not rests.Rests(learnings.workspace).why(resting)


def test_the_rule_of_a_retired_or_deleted_lesson_is_offered_for_withdrawal(cli, learnings, entry, repo):
    learnings.log("learning", "gotcha", "prod has no backup", severity="critical")
    review(cli, "a", "a")
    learnings.retire(entry.id)
    (repo / ".learnings/learnings.md").write_text("")
    review(cli, "f", "w", "w")
    assert not (repo / "AGENTS.md").exists()


@pytest.fixture
def twins(learnings):
    wordings = [
        "数据库迁移之前没有备份，生产数据丢失了",
        "没有备份就执行数据库迁移，丢失了生产数据",
        "生产数据丢失：数据库迁移之前忘了备份",
    ]
    fix = "数据库迁移之前必须先备份生产数据，并且确认备份文件可以恢复，然后再执行迁移脚本"
    return [learnings.log("error", "alembic upgrade", what, fix, new=True).entry for what in wordings]


def test_merging_a_group_of_repeats_puts_its_rule_in_the_queue(cli, learnings, twins):
    shown = review(cli, "m", "s")
    assert [entry.count for entry in learnings.queue()] == [3] and "Rule 1 of 1" in shown
    assert max(map(screen.width, shown.splitlines())) <= 80


def test_what_was_told_apart_is_not_offered_again(cli, learnings, twins):
    review(cli, "p", ("[y/N]", "y"), ("[y/N]", "n"))
    assert sorted(entry.count for entry in learnings.entries()) == [1, 2]
    assert cli.json("review")["upkeep"] == []


def test_of_two_that_contradict_one_can_be_chosen(cli, learnings):
    learnings.log("learning", "gotcha", "Always run migrations before deploying")
    newer = learnings.log("learning", "gotcha", "Never run migrations before deploying").entry
    assert "Contradiction" in review(cli, "2")
    assert [entry.key for entry in learnings.entries()] == [newer.key]


def test_a_draft_from_two_conversations_becomes_an_entry(cli, learnings):
    for name in ("one", "two"):
        drafts.record(
            learnings.workspace,
            [drafts.Draft.of("tar xzf a.xz", "gzip: not in gzip format", "tar xf a.xz", name)],
        )
    review(cli, "l")
    assert [(entry.subject, entry.count) for entry in learnings.entries()] == [("tar xzf a.xz", 2)]
    assert drafts.load(learnings.workspace) == []


def test_a_draft_whose_lesson_exists_is_counted_on_it(learnings):
    for name in ("one", "two"):
        drafts.record(learnings.workspace, [draft := drafts.Draft.of("make", "it failed", "make all", name)])
    entry = learnings.log("error", draft.command, draft.error, draft.action).entry

    decisions.log_draft(learnings, drafts.load(learnings.workspace)[0])

    assert [(one.key, one.count) for one in learnings.entries()] == [(entry.key, 3)]
    assert drafts.load(learnings.workspace) == []


def test_a_request_of_a_past_conversation_is_remembered_or_dismissed(cli, learnings):
    prompts = ["From now on, keep commits small", "Never push to main"]
    drafts.record(learnings.workspace, [drafts.draft_of(prompt, "one") for prompt in prompts])

    review(cli, "r", "d")

    assert [(entry.what, entry.source) for entry in learnings.entries()] == [("Never push to main", "user")]
    assert drafts.load_requests(learnings.workspace) == []


def test_a_rule_that_was_promoted_by_hand_is_not_missed(cli, learnings, repo):
    with open(repo / ".learnings/errors.md", "a", encoding="utf-8") as ledger:
        ledger.write("[2026-03-01] make | no rule | use just | PROMOTED → TOOLS.md\n")

    assert cli.json("review")["upkeep"] == []
    assert len(cli.json("brief", "--host", "codex")["entries"]) == 1  # Nothing shows that the host has the rule.


def test_both_wordings_of_a_concurrent_edit_are_shown(cli, learnings, repo):
    entry = learnings.log(*NPM).entry
    commit(repo), git(repo, "checkout", "-qb", "theirs")
    learnings.edit(entry.id, action="use bun"), commit(repo), git(repo, "checkout", "-q", "main")
    learnings.edit(entry.id, action="use yarn"), commit(repo), git(repo, "merge", "--no-edit", "theirs")

    assert "use yarn" in review(cli, "2")

    assert (learnings.get(entry.id).action, learnings.get(entry.id).rivals) == ("use bun", ())


def test_three_queued_rules_that_are_one_lesson_are_merged_first(cli, learnings, repo):
    for what in ("a force push to main lost commits", "lost commits on main by force pushing", "force push wiped main"):
        learnings.log("learning", "gotcha", what, "never force push to main", severity="critical", new=True)
    assert len(learnings.queue()) == 3

    shown = review(cli, "m", "a")

    assert "Rule 1 of 1" in shown and shown.count("never force push") == 1
    assert (repo / "AGENTS.md").read_text().count("force push to main (") == 1


def test_a_rules_screen_says_each_thing_once(cli, entry):
    shown = review(cli, "q")
    assert [shown.count(part) for part in ("pnpm install", "ERESOLVE", "AGENTS.md", "seen 3×")] == [1, 1, 1, 1]


def test_a_rule_that_left_its_file_is_written_again_or_withdrawn(cli, learnings, entry, repo):
    review(cli, "a")
    written = (path := repo / "AGENTS.md").read_text()
    path.rename(repo / "CLAUDE.md")
    assert cli.json("review")["upkeep"] == []

    (repo / "CLAUDE.md").unlink()
    assert [finding["kind"] for finding in cli.json("review")["upkeep"]] == ["missing"]
    review(cli, "a")
    assert path.read_text() == written

    path.write_text("# Mine\n")
    review(cli, "w")
    assert learnings.get(entry.id).status == "withdrawn" and cli.json("review")["upkeep"] == []


def test_a_default_target_follows_the_hosts_and_a_chosen_one_stays_with_a_warning(cli, entry, repo):
    (repo / "AGENTS.md").write_text("# Agents\n"), (repo / "CLAUDE.md").write_text("# Claude\n")
    cli("init", "--host", "claude")
    assert cli.json("review")["queue"][0]["target"] == "CLAUDE.md"
    cli("propose", entry.id, "--target", "AGENTS.md")
    assert "Claude Code does not read this file" in review(cli, "q")


def test_a_generated_file_is_no_default(cli, entry, repo):
    (repo / "AGENTS.md").write_text("<!-- Generated by rulegen. Do not edit. -->\n")
    shown = review(cli, "q")
    assert "says that it is generated" in shown and "[a]pprove" not in shown


def test_a_packages_lesson_is_promoted_there(cli, learnings, repo):
    (kit := repo / "packages/kit").mkdir(parents=True)
    (kit / "AGENTS.md").write_text("# Kit\n")
    cli("remember", "This package takes no dependencies", "--severity", "critical", "--files", "packages/kit", cwd=kit)
    review(cli, "a")
    assert "\n- This package takes no dependencies <!--" in (kit / "AGENTS.md").read_text()


def test_invisible_characters_in_a_hand_staged_rule_are_not_written(cli, learnings, repo):
    entry, hidden = learnings.log(*NPM).entry, "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    (repo / ".learnings/promotion-queue.md").write_text(
        f"[2026-03-01] id:{entry.id} | Use\u200b pnpm{hidden} | target: AGENTS.md | source:agent | status: pending\n"
    )
    review(cli, "a")
    assert "- Use pnpm <!--" in (repo / "AGENTS.md").read_text()


def test_an_id_in_a_line_to_run_is_one_argument(cli, repo, learnings):
    (repo / ".learnings/errors.md").write_text("[2026-03-01] id:ERR-1;date | make | no rule | use cmake | count:1\n")
    assert f"`memloop retire {learnings.entries()[0].key}`" in cli.terminal("reject", "ERR-1;date", code=1)
