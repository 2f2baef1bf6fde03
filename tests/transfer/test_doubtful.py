"""What an import must not take for a lesson or for its fix, and rules that must come whole and apart."""

import pytest

from memloop import wording
from memloop.transfer import importing
from tests.support import commit

BAD, GOOD = "```py\nsleep(9)\n```\n", "```py\nwait_for(port)\n```\n"
EXAMPLES = [
    f"Bad:\n{BAD}\nGood:\n{GOOD}",
    f"**Good:**\n\n{GOOD}\n**Bad** (it is flaky):\n\n{BAD}",
    f"### Wrong\n{BAD}### Correct\n{GOOD}",
    f"❌ Guessing the time\n{BAD}✅ Asking\n{GOOD}",
    f"Don't do this:\n{BAD}Do this:\n{GOOD}",
    f"**Before:**\n{BAD}**After:**\n{GOOD}",
    f"What not to do:\n{BAD}What to do:\n{GOOD}",
    f"Naive:\n{BAD}\n**Better:**\n{GOOD}",
    "BAD:\n\n    sleep(9)\n\nGOOD:\n\n    wait_for(port)\n",
    "```py\n# Bad\nsleep(9)\n\n# Good\nwait_for(port)\n```\n",
    "```js\n// ✅ asks\nwait_for(port)\n// WRONG because it guesses\nsleep(9)\n```\n",
    "```py\nsleep(9)  # bad\nwait_for(port)  # good\n```\n",
    "```diff\n- sleep(9)\n+ wait_for(port)\n```\n",
    "- Bad: `sleep(9)`\n- Good: `wait_for(port)`\n",
    "- ❌ `sleep(9)`\n- ✅ `wait_for(port)`\n",
    f"{BAD}❌ That is wrong. Use this:\n{GOOD}",
    f"{BAD}\nNever do that.\n",
    f"{BAD}**Note:** that hangs.\n",
    f"{BAD}{GOOD}",
    f"\nWhat we used to have was this:\n{BAD}",
    "```js\n// Flaky\nsleep(9)\n// Steady\nwait_for(port)\n```\n",
    "```js\n// Bad\nsleep(9)\n\n// Do this instead\nwait_for(port)\n```\n",
    "```py\nsleep(9)  # flaky\n```\n",
    "```sql\n-- flaky\nselect sleep(9);\n```\n",
    "```sql\nselect sleep(9); -- flaky\n```\n",
    "```\n- sleep(9)\n+ wait_for(port)\n```\n",
    "~~~\nsleep(9)\n~~~\nOr rather:\n~~~\nwait_for(port)\n~~~\n",
    f"### ❌ Wrong\n{BAD}### ✅ Correct\n{GOOD}",
]
LEADS = [
    "## Servers start slowly\n**Problem:** Tests race.\n**Fix:** Poll the port.\n\n",
    "## Servers start slowly\n**Problem:** Tests race.\n**Rule:**\n",
    "## Servers start slowly\nPoll the port.\n\n",
    "- **Servers start slowly.** Fix: poll the port.\n",
]
POINTERS = [
    "- [Testing](testing.md) — fixtures and fakes\n- [Deploys](ops/deploys.md#top)\n",
    "1. [Tests](lessons/testing.md): fixtures and fakes\n2. <https://example.com/deploys>\n",
    "- **Testing**: [notes](testing.md)\n- Deploys → `ops/deploys.md`\n",
    "- `testing.md`: fixtures and fakes\n- [[deploys]] - the order of steps\n",
    "| Topic | File |\n|--|--|\n| Testing | [testing](testing.md) |\n| Deploys | ops/deploys.md |\n",
    "| File | Holds |\n|--|--|\n| [testing](testing.md) | Fixtures and fakes |\n",
    "## Testing\nSee [the notes](testing.md) for fixtures.\n## Deploys\nRead `ops/deploys.md` before one.\n",
    "## Why\nThis page grew too long.\n## Topics\n- [A](testing.md)\n- [B](b.md)\n- [C](c.md)\n- All on D is in d.md\n",
]
NOTES = [
    "---\n\n_Pruned on 2026-03-01: twelve were out of date._\n",
    "**Last pruned:** 2026-03-01, after the release\n",
    "## Housekeeping\nRemoved 12 entries that the linter now covers.\n",
    "## Note\nEntries older than a year were archived to old.md.\n",
    "## Pruned\n- The old Node flag\n",
    "> Note: older lessons were moved to the wiki.\n",
]
WHY = "\n\n**Why:** It hurt.\n\n**How to apply:** Each time.\n\n"
MEMORIES = [
    f"Ask before a push.{WHY}Write short commits.{WHY}",
    f"**Rule 1 — pushes:** Ask before a push.{WHY}**Rule 2 — commits:** Write short commits.\n",
    f"**Rule:** Ask before a push.{WHY}**Rule:** Write short commits.{WHY}",
    "Two things:\n\n1. **Ask before a push.** It is shared.\n2. **Write short commits.**\n",
    f"## Pushes\nAsk before a push.{WHY}## Commits\nWrite short commits.{WHY}",
    "# Git\n## Pushes\nAsk before a push.\n## Commits\nWrite short commits.\n",
    f"- Ask before a push.\n- Write short commits.{WHY}",
    f"Ask before a push.{WHY}Also: Write short commits.\n",
]


@pytest.fixture
def read(repo):
    def write_and_read(content, name="lessons.md"):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(content, encoding="utf-8")
        return importing.read(str(repo / name))

    return write_and_read


def memory(body):
    return f"---\nname: git\ndescription: Habits\ntype: feedback\n---\n{body}"


@pytest.mark.parametrize("lead", LEADS)
@pytest.mark.parametrize("example", EXAMPLES)
def test_a_bad_example_is_never_the_fix(read, lead, example):
    source = read(f"# Lessons\n{lead}{example}")
    (one,) = source.entries
    assert "sleep" not in wording.rule(one.entry)
    assert example.count("(9)") == one.detail.count("(9)") and ("wait_for" in example) == ("wait_for" in one.detail)
    assert "only in the detail file" in source.warnings[0] and "Servers start slowly" in source.warnings[0]


def test_a_fence_indented_under_a_bullet_is_one_block(read):
    (one,) = read("- Start it:\n    ```sh\n    make up\n    ```\n").entries
    assert one.entry.what == "Start it: make up"


def test_the_fix_points_to_its_code(read):
    (one,) = read(LEADS[0] + EXAMPLES[0]).entries
    assert one.entry.action == "Poll the port. [code in detail]"


@pytest.mark.parametrize("first", ["", f"**Error:**\n{BAD}"])
@pytest.mark.parametrize("rest", ["", "\n---\n", "**Why:** It asks.\n"])
@pytest.mark.parametrize(("label", "said"), [("**Fix:**", ""), ("### Fix", ""), ("**Fix:** Call:", "Call: ")])
def test_one_plain_block_under_its_label_is_the_fix(read, first, label, said, rest):
    source = read(f"## Servers\n**Problem:** Down.\n{first}{label}\n{GOOD}{rest}")
    assert source.entries[0].entry.action.startswith(f"{said}wait_for(port)") and not source.warnings


@pytest.mark.parametrize(
    "examples", [f"### Flaky\n{BAD}### Steady\n{GOOD}", f"### ❌ Wrong\nIt guesses.\n{BAD}### ✅ Correct\n{GOOD}"]
)
def test_subsections_of_examples_belong_to_the_lesson_above(read, examples):
    source = read(LEADS[2] + examples)
    (one,) = source.entries
    assert one.entry.what == "Poll the port." and "wait_for(port)" in one.detail and source.warnings


def test_an_error_that_looks_like_a_bad_example_stays(read):
    (one,) = read("## Build\n**Error:**\n```\n❌ no such target\n```\n**Fix:** Name one.\n").entries
    assert one.entry.texts == ("Build", "❌ no such target", "Name one.")


def test_the_bad_column_of_a_table_is_not_the_fix(read):
    (one,) = read("| Good | Bad |\n|--|--|\n| `wait_for(port)` | `sleep(9)` |\n").entries
    assert one.entry.action == "`wait_for(port)`"


@pytest.mark.parametrize("caption", ["Before the tests, run:", "Never skip this step:", "Old clients need this:"])
def test_a_sentence_stays_when_its_code_does_not(read, caption):
    (one,) = read(f"{LEADS[1]}{caption}\n```sh\n# Don't forget the flag\nmake up\n```\n").entries
    assert one.entry.action == f"{caption} [code in detail]" and "make up" in one.detail


@pytest.mark.parametrize(
    "withdrawn",
    [
        "## Uploads (superseded)\n**Fix:** Use telnet.\n",
        "## [SUPERSEDED] Uploads\nUse telnet.\n",
        "## ~~Uploads~~\n- Use telnet.\n",
        "## Uploads — superseded\n### Old hosts\n- Use telnet.\n",
        "## Uploads\n**Problem:** Slow.\n**Fix:** ~~Use telnet.~~\n",
        "## Uploads\nUse telnet.\n\n> **Superseded by** the next one.\n",
        "## Uploads\n| Lesson | Status |\n|--|--|\n| Use telnet | deprecated |\n",
        "## Uploads\n- [SUPERSEDED] Use telnet.\n",
        "## Uploads\n- [Deprecated] Use telnet.\n",
        "## Uploads\n- Use telnet. (Superseded 2026-03-01)\n",
        "## Uploads\n- ~~Use telnet.~~ (no longer true)\n",
        "## Uploads\n- ~~It is slow. Fix: use\n  telnet.~~\n",
        "## Uploads\n- Use <del>telnet</del> ssh.\n",
    ],
)
def test_a_withdrawn_lesson_is_left_out_and_named(read, withdrawn):
    source = read(f"# Lessons\n{withdrawn}## CI\n- Pin it.\n")
    assert [one.entry.what for one in source.entries] == ["Pin it."]
    assert len(source.put_away) == 1 and "withdrawn" in source.warnings[0] and "telnet" in source.warnings[0]


def test_front_matter_withdraws_its_file(read):
    source = read("---\nproblem_type: build_error\nstatus: superseded\n---\n## Problem\nSlow.\n## Solution\nWait.\n")
    assert source.entries == [] and len(source.put_away) == 1


@pytest.mark.parametrize(
    "lesson",
    [
        "Avoid `utcnow` (deprecated).",
        "Deprecated calls fail the build.",
        "Cancel superseded runs.",
        "Deprecated: `utcnow` warns, so use `now`.",
        "Archived on the server means read-only.",
        "Never use `moment` (superseded by date-fns) in new code.",
        'The run shows as "superseded" and looks failed.',
        "Begin the prompt with the <s> token.",
        "Write `~~a~~` or `[superseded]` to withdraw one.",
    ],
)
def test_a_lesson_may_speak_of_what_is_withdrawn(read, lesson):
    assert [one.entry.what for one in read(f"- {lesson}\n").entries] == [lesson]


@pytest.mark.parametrize("title", ["Deprecated in React 19", "`now` (deprecated in 3.12)", "Deprecated 'set-env'"])
def test_a_title_may_speak_of_what_is_deprecated(read, title):
    assert len(read(f"## {title}\n**Problem:** It warns.\n**Fix:** Use the new call.\n").entries) == 1


@pytest.mark.parametrize("introduction", ["", "Some habits.\n", "Keep these in mind:\n\n"])
@pytest.mark.parametrize("above", ["", "## A\n**Problem:** a\n**Fix:** b\n## B\n**Problem:** c\n**Fix:** d\n"])
def test_bullets_beside_a_struck_one_stay_separate(read, above, introduction):
    source = read(f"{above}## Misc\n{introduction}- ~~Skip the review.~~\n- Sign the tags.\n- Rebase first.\n")
    listed = [one.entry.what for one in source.entries if one.entry.subject == "Misc"]
    assert listed == ["Sign the tags.", "Rebase first."] and introduction.strip() in " ".join(source.warnings)


@pytest.mark.parametrize("rule", ["Never publish from a laptop.", "Never do any of these:"])
def test_a_rule_stays_with_the_bullets_below_it(read, rule):
    (one,) = read(f"## Releases\n{rule}\n- Sign it by hand.\n- Upload it by hand.\n").entries
    assert rule in wording.rule(one.entry)


@pytest.mark.parametrize("rest", ["", "Then restart the server.\n", "✅ Works now\n"])
def test_a_plain_command_stays_in_the_fix(read, rest):
    (one,) = read(f"## Tests\n**Problem:** Slow.\n**Fix:**\n```sh\nnpm test -- --bail\n```\n{rest}").entries
    assert "npm test -- --bail" in one.entry.action


def test_bullets_that_finish_a_sentence_stay_with_it(read):
    assert len(read("## Locks\nTake the lock before you:\n- write a file\n- read the index\n").entries) == 1


@pytest.mark.parametrize("page", POINTERS)
def test_a_page_of_links_gives_no_lesson_and_they_are_named(read, page):
    source = read(f"# Lessons\n{page}")
    assert source.entries == [] and "testing.md" in source.warnings[0]


@pytest.mark.parametrize(
    "lesson",
    [
        "Never edit CHANGELOG.md by hand.",
        "`AGENTS.md` must stay short.",
        "Seed the queue first, or workers hang. Details: [queue](queue.md)",
        "Seed the queue before the workers start (see queue.md)",
        "Cache entries are removed after a minute.",
    ],
)
def test_a_lesson_may_name_a_file_or_a_removal(read, lesson):
    assert [one.entry.what for one in read(f"- Pin it.\n- {lesson}\n").entries] == ["Pin it.", lesson]


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize(
    "lessons", ["## CI\n- **Pin** it.\n- **Sign** it.\n", "## Tags\n**Bug:** Moved.\n**Fix:** Pin.\n"]
)
def test_a_closing_note_changes_nothing(read, lessons, note):
    without, noted = ([one.entry.texts for one in read(f"# Log\n{lessons}\n{end}").entries] for end in ("", note))
    assert noted == without != []


@pytest.mark.parametrize("body", MEMORIES)
def test_a_memory_with_two_rules_gives_two_lessons(read, body):
    first, second = (one.entry for one in read(memory(body), "memory/git.md").entries)
    assert "Ask before a push" in first.what and "short commits" not in " ".join(first.texts)
    assert "Write short commits" in second.what and first.source == second.source == "user"


@pytest.mark.parametrize(
    "body",
    [
        f"Release in this order:\n1. Tag.\n2. Push.{WHY}",
        "Never release in a hurry.\n\n1. **Tag** it.\n2. **Push** it.\n",
        f"**Ask before a push.**{WHY}**Example:** the last release.\n",
        "Ask first.\n\n**Why:** It hurt.\n\nIt hurt twice.\n\n**How to apply:**\n1. **Stop.** Wait.\n2. **Ask.** Go.\n",
        "# Pushes\nAsk first.\n## Why\nIt hurt.\n## How to apply\n- Stop.\n- Ask.\n",
    ],
)
def test_a_memory_with_one_rule_stays_one(read, body):
    assert len(read(memory(body), "memory/git.md").entries) == 1


def test_what_sets_up_a_host_is_skipped_by_name(cli, read, repo):
    cli("init", "--host", "claude")
    hook = "---\nname: no-rm\nenabled: false\nevent: bash\npattern: rm\n---\n- Look first.\n"
    assert read(hook, ".claude/hookify.no-rm.local.md").entries == []
    read("- Tag.\n- Push.\n", ".claude/commands/ship.md"), read("- Promoted.\n", ".claude/rules/memloop.md")
    read("- Pin it.\n", ".claude/notes.md")
    done = cli("import", ".claude", "--dry-run")
    assert "Read 1 lesson:" in done.stdout and "Pin it." in done.stdout
    assert all(name in done.stderr for name in ("hookify.no-rm.local.md", "ship.md", "SKILL.md", "memloop.md"))


def test_a_file_that_a_host_loads_is_not_suggested(learnings, read, repo):
    for name in ("AGENTS.md", "GEMINI.md", ".claude/rules/gotchas.md", "docs/lessons.md", "tasks/lessons.md"):
        read(f"## Gotchas\n- One of {len(name)}.\n", name)
    read("@docs/lessons.md\n## Gotchas\n- Pin it.\n", "CLAUDE.md")
    commit(repo)
    assert [notice.where for notice in importing.not_imported(learnings)] == ["tasks/lessons.md"]


LONG = " ".join(f"Check step {number}." for number in range(70))


@pytest.mark.parametrize(
    "content", [f"- {LONG}\n", f"## Steps\n**Problem:** {'It broke. ' * 600}\n**Fix:** {LONG}\n", memory(LONG + WHY)]
)
def test_a_long_rule_is_stored_whole(learnings, read, content):
    importing.take(learnings, read(content), own=True)
    (entry,) = learnings.entries()
    assert LONG in wording.rule(entry) and wording.is_stored_whole(entry)


@pytest.mark.parametrize(
    "body",
    [
        "Ask before a push.\n\nWrite short\ncommits.\n",
        f"Ask before a push.\n\nWrite short commits.{WHY}",
        f"Ask before a push.{WHY}Write short commits.\n",
        "Ask before a push.\n\n**Why:** It hurt.\n\nWrite short commits.\n",
    ],
)
def test_what_may_be_a_second_rule_is_left_out_and_named(read, body):
    source = read(memory(body), "memory/git.md")
    (one,) = source.entries
    assert "Ask before a push" in one.entry.what and "short" not in " ".join(one.entry.texts)
    assert "Write short commits." in source.warnings[0] and "Write short" in one.detail


def test_a_paragraph_that_a_label_announces_is_no_second_rule(read):
    source = read(memory("Ask first.\n\n**How to apply:**\n\nStop and wait.\n"), "memory/git.md")
    assert [one.entry.action for one in source.entries] == ["Stop and wait."] and not source.warnings
