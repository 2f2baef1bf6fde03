import json
import re
import shlex

import pytest

from memloop.ledger import checks
from memloop.ledger.writing import details
from memloop.transfer import importing
from tests.support import commit, git
from tests.test_docs import ROOT, blocks, play

BULLETS = "# Lessons\n\n- Seed the queue first.\n- Ports clash in CI. Fix: bind port 0.\n"


@pytest.fixture
def put(repo):
    def write(name, content):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(content, encoding="utf-8")
        return str(repo / name)

    return write


def read(path):
    return [(one.entry.date, *one.entry.texts) for one in importing.read(str(path)).entries]


LAYOUTS = {
    "bullets": (
        "# Lessons\n\nWhat we learned.\n\n* Warm the\n  cache.\n\n## CI\n\n- **Pin it.** (2026-01-02) Tags move.\n"
        "  - Digests do not.\n- [ ] try podman\n- Use `a/**/b`\n  ```\n  - code\n  ```\n\n## Format\n- One a line\n",
        [
            ("", "lessons", "Warm the cache.", ""),
            ("2026-01-02", "CI", "Pin it. Tags move. Digests do not.", ""),
            ("", "CI", "Use `a/**/b` code", ""),
        ],
    ),
    "labelled sections": (
        "# Log\n## Week of 2026-01-02\n### Lesson 1: Leap days\n"
        "**What happened**: It crashed.\n\n**Rule**:\n- Use dates.\n"
        "\n---\n### 2. Locks\n#### Problem\nTwo writers.\n#### Solution\nTake the lock.\n",
        [
            ("2026-01-02", "Leap days", "It crashed.", "Use dates."),
            ("2026-01-02", "Locks", "Two writers.", "Take the lock."),
        ],
    ),
    "dated headings": (
        "## 2026-01-03 - [HIGH] Slow join\n**Learning:** No index.\n**Action:** Add one.\n"
        "## 2026-01-02 - Echoed\\n**Learning:** Flat.\\n**Action:** Use printf.\n"
        "## 2026-01-04: Fonts\nThey load late.\n",
        [
            ("2026-01-03", "Slow join", "No index.", "Add one."),
            ("2026-01-02", "Echoed", "Flat.", "Use printf."),
            ("2026-01-04", "Fonts", "They load late.", ""),
        ],
    ),
    "labels that come again": (
        "# Lessons\n## 2026-01-02\n- Mistake: No tag.\n- Rule: Tag it.\n- Mistake: No note.\n- Rule: Note it.\n",
        [("2026-01-02", "lessons", "No tag.", "Tag it."), ("2026-01-02", "lessons", "No note.", "Note it.")],
    ),
    "a few labels among plain bullets": (
        "# Lessons\n**Date**: today\n- Gotcha: One.\n- Two.\n- Fix: Mend it.\n- Pattern: Three.\n- Four.\n- Five.\n",
        [
            ("", "lessons", what, "Mend it." if what == "Two." else "")
            for what in ("One.", "Two.", "Three.", "Four.", "Five.")
        ],
    ),
    "labels in another language": (
        "## Tid\n- **Feil:** Sen.\n- **Tiltak:** Vent.\n## Lyd\n- **Feil:** Lav.\n- **Tiltak:** Skru.\n",
        [("", "Tid", "Feil: Sen. - Tiltak: Vent.", ""), ("", "Lyd", "Feil: Lav. - Tiltak: Skru.", "")],
    ),
    "a whole lesson in each labelled bullet": (
        "# Lessons\n- **Mistake**: One. **Rule**: A.\n- Correction: Two. Fix: B.\n- Three.\n- Note: Four.\n",
        [
            ("", "lessons", "One.", "A."),
            ("", "lessons", "Two.", "B."),
            ("", "lessons", "Three.", ""),
            ("", "lessons", "Four.", ""),
        ],
    ),
    "table": (
        "## Slips\n| Date | Source | Do instead | Mistake |\n|:--|--|--|--|\n"
        "| 2026-01-02 | me | `a | b` | No pipe |\n\n"
        "| 2026-01-03 | user | Ask | Guessed |\n| | | | |\n",
        [("2026-01-02", "Slips", "No pipe", "`a | b`"), ("2026-01-03", "Slips", "Guessed", "Ask")],
    ),
    "runbook": (
        "## Curation Rules\n- Keep few.\n## Git\n1. **[2026-01-02] Hooks are slow**\n   Do instead: run them once.\n",
        [("2026-01-02", "Git", "Hooks are slow", "run them once.")],
    ),
    "bold leads and dated lines": (
        "# Lessons\n\n**Clocks drift**: use monotonic time.\n\n[2026-01-02] tar | wrong flag | use -J\n"
        "2026-01-03: Quote globs.\n",
        [
            ("", "lessons", "Clocks drift: use monotonic time.", ""),
            ("2026-01-02", "tar", "wrong flag", "use -J"),
            ("2026-01-03", "lessons", "Quote globs.", ""),
        ],
    ),
    "a story whose bullets each have a fix": (
        "## 2026-01-02: Deploy\n### Problem\nIt broke\n### Why\n1. **No key**\n   - It expired.\n   - Fix: Renew.\n"
        "2. **No disk.**\n   - Fix: Prune.\n",
        [("2026-01-02", "Deploy", "No key. It expired.", "Renew."), ("2026-01-02", "Deploy", "No disk.", "Prune.")],
    ),
    "dashes under a number": (
        "# Lessons\n1. Plan.\n- In steps.\n\n2. Check.\n\n- Apart.\n",
        [("", "lessons", what, "") for what in ("Plan. In steps.", "Check.", "Apart.")],
    ),
    "advice under a longer label": (
        "## Plans\n**Mistake:** One file.\n**User correction:** No.\n**Rules for later:** Split it.\n"
        "## 7. Sizes are stale\nFix: Sum again.\n",
        [("", "Plans", "One file.", "Split it."), ("", "Sizes are stale", "Sizes are stale", "Sum again.")],
    ),
    "one form in another language": (
        "# Logg\n## Lyd\n**Feil:**\nLav.\n\n**Hvorfor:**\nKabel.\n\n**Tiltak:**\nBytt.\n",
        [("", "Lyd", "Feil: Lav. Hvorfor: Kabel. Tiltak: Bytt.", "")],
    ),
    "a preface, an index, blanks and what was withdrawn": (
        "# Lessons\n**Agents:** read this.\n## At a glance\n| Id | Gist |\n|--|--|\n| L-1 | Wait |\n"
        "## L-1 Ports\nWait for them.\n## L-2 Hosts\nUse names.\n**Status:** superseded by L-1\n"
        "## Slips\n- ~~Sleep first.~~\n- Index `a[key]`: [docs](a.html)\n## Score\n- Week 1: [number] slips\n",
        [("", "L-1 Ports", "Wait for them.", ""), ("", "Slips", "Index `a[key]`: [docs](a.html)", "")],
    ),
    "tags in the last column": (
        "| Lesson | Tags |\n|--|--|\n| Pin it | ci |\n\n| Slip | Tags |\n|--|--|\n| No lock | db |\n",
        [("", "lessons", "Pin it", ""), ("", "lessons", "No lock", "")],
    ),
    "the head of an empty ledger": (
        "# Log\n**Areas**: web | api | docs\n## Status Definitions\n- open: not done\n"
        "## Further fields\nAdd these:\n```markdown\n**Path**: a\n```\n",
        [],
    ),
    "captions under topics": (
        "# Lessons\n## Style\n_Names and layout._\n\n_(no entries yet)_\n## Tests\n*Fixtures.*\n\n- No mocks.\n",
        [("", "Tests", "No mocks.", "")],
    ),
    "bold words in a lesson's bullets": (
        "# Lessons\n## Git\n### A tag starts two release jobs\n- One builds.\n- **One publishes**, and may fail.\n"
        "### Notes from the third long day\n- **Pin** it.\n- **Sign** it.\n",
        [
            ("", "A tag starts two release jobs", "One builds. - One publishes, and may fail.", ""),
            *(("", "Notes from the third long day", what, "") for what in ("Pin it.", "Sign it.")),
        ],
    ),
    "pasted from a page or a terminal": (
        "##\xa0Cents\n\x1b[1m**Problem**:\x1b[0m Off by one.\n**Rule**:\xa0Round.\n",
        [("", "Cents", "Off by one.", "Round.")],
    ),
    "a template": ("# Lessons\n\nAdd them here.\n\n## [YYYY-MM-DD] Title\n**Rule**: …\n\n<!--\n- one\n-->\n", []),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("end", "codec"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_each_layout_gives_its_lessons(tmp_path, layout, end, codec):
    source, lessons = LAYOUTS[layout]
    (tmp_path / "lessons.md").write_bytes(source.replace("\n", end).encode(codec))
    assert read(tmp_path / "lessons.md") == lessons


def test_of_an_instruction_file_only_the_gotchas_come(put):
    path = put("CLAUDE.md", "# App\n- Be brief.\n## Known pitfalls\n- One.\n### Docker\n- Two.\n## Style\n- Tabs.\n")
    assert [what for _, _, what, _ in read(path)] == ["One.", "Two."]


def test_a_gotcha_in_prose_comes_but_a_pointer_to_a_file_does_not(put):
    path = put("AGENTS.md", "# App\n## Clock pitfall\nIt runs in UTC.\n## Lessons\nSee tasks/lessons.md.\n")
    assert read(path) == [("", "Clock pitfall", "It runs in UTC.", "")]


def test_a_learnings_folder_also_gives_the_lessons_that_are_no_entries(cli, learnings, put, repo):
    cli("init")
    put("theirs/.learnings/ERRORS.md", "- 2026-01-02: The build needs Node 20.\n")
    put("theirs/.learnings/LEARNINGS.md", "[2026-01-03] tar | wrong flag | use -J\n")
    lessons = [("2026-01-03", "tar", "wrong flag", "use -J"), ("2026-01-02", "ERRORS", "The build needs Node 20.", "")]
    assert read(repo / "theirs/.learnings") == read(repo / "theirs") == lessons
    assert read(repo / ".learnings") == []


def test_dated_lines_among_entries_are_imported_once(cli, learnings, put, repo):
    put(".learnings/learnings.md", "# Notes\n**Owner:** the team.\n- 2026-01-02: The build needs Node 20.\n")
    learnings.log("learning", "tar", "wrong flag", "use -J")
    commit(repo)
    (notice,) = importing.not_imported(learnings)
    assert cli.json(*shlex.split(notice.remedy)[1:])["added"] == 1
    assert cli.json("import", ".")["added"] == 0 and importing.not_imported(learnings) == []
    assert sorted(one.what for one in learnings.entries()) == ["The build needs Node 20.", "wrong flag"]


def test_of_a_memory_folder_the_feedback_comes(put, repo):
    index = put("memory/MEMORY.md", "- [Short](short.md) — style\n- [Plan](plan.md)\n- [Notes](notes.md)\n")
    put("memory/short.md", "---\nname: short\ntype: feedback\n---\nBe short.\n\n**How to apply:** Cut it.\n")
    put("memory/plan.md", "---\nname: plan\nmetadata:\n  type: project\n---\n- Ship in May.\n")
    put("memory/notes.md", "# Phase 2\n- Done.\n")
    assert read(repo / "memory") == read(index) == [("", "short", "Be short.", "Cut it.")]
    assert importing.read(index).entries[0].entry.source == "user"


def test_an_index_and_the_files_behind_it_give_each_lesson_once(put, repo):
    put("tasks/lessons.md", "- **Migrations run before the seeds** (lessons/db.md)\n- Only here.\n")
    put("tasks/lessons/db.md", "- **Migrations run before the seeds**, or keys are missing.\n")
    put("tasks/todo.md", "- Write more.\n")
    assert len(read(repo / "tasks/lessons.md")) == len(read(repo / "tasks")) == 2


def test_a_solution_is_one_lesson_with_its_whole_text_and_stops_no_command(learnings, put, repo):
    matter = "title: 'make: stale'\ndate: 2026-01-02\nproblem_type: build_error\nseverity: high\nfiles: [src/a.c]\n"
    body = "## Problem\nOld objects.\n## Solution\nClean first.\n## Why\nClock skew.\n"
    put("docs/solutions/build/stale.md", f'---\n{matter}symptoms:\n  - "nothing to do"\n---\n{body}')
    put("docs/solutions/README.md", "- How to write one.\n")
    importing.take(learnings, importing.read("docs/solutions"), own=True)
    (entry,) = learnings.entries()
    assert entry.texts == ("make: stale", "nothing to do — Old objects.", "Clean first.")
    assert (entry.kind, entry.date, entry.severity, entry.files) == ("error", "2026-01-02", "high", ["src/a.c"])
    assert entry.note("subject") == "title"
    assert re.search(r"Clock skew\.\s+From docs/solutions/build/stale.md", details.read(learnings.workspace, entry))


def test_mulch_records_come_once_and_a_damaged_line_is_named(put, repo):
    records = [
        {"type": "failure", "id": "a", "description": "old", "resolution": "x"},
        {"type": "failure", "id": "a", "description": "It hung", "resolution": "Close it"},
        {"type": "decision", "title": "Gone", "rationale": "r", "status": "deprecated"},
        {"type": "hunch", "note": "Tuesdays are slow"},
    ]
    lines = [json.dumps(one | {"recorded_at": "2026-01-02T03:04:05Z"}) for one in records]
    path = put(".mulch/expertise/net.jsonl", "\n".join([*lines, "{cut"]))
    wanted = [("2026-01-02", "net", "It hung", "Close it"), ("2026-01-02", "net", "Tuesdays are slow", "")]
    assert read(path) == read(repo / ".mulch") == wanted
    source = importing.read(path)
    assert len(source.put_away) == 1 and "net.jsonl:5" in source.warnings[0]


def test_a_repo_gives_its_usual_places_and_no_other_markdown(put, repo):
    put("tasks/lessons.md", BULLETS), put("docs/guide.md", "- Install it.\n"), put("NEWS.md", "- Faster.\n")
    assert len(read(repo)) == 2


def test_a_second_run_adds_only_what_is_new_even_after_edits_and_moves(cli, learnings, put, repo):
    put("tasks/lessons.md", BULLETS)
    commit(repo)
    shown = cli("import", "tasks/lessons.md", "--dry-run").stdout
    assert "Ports clash in CI. → bind port 0." in shown and "2 new" in shown and learnings.entries() == []
    assert cli.json("import", "tasks/lessons.md")["added"] == 2
    assert (repo / "tasks/lessons.md").read_text() == BULLETS
    assert (repo / ".learnings/learnings.md").read_text().count("| from:tasks/lessons.md\n") == 2
    first, second = learnings.entries()
    learnings.edit(first.key, what="Fill it"), learnings.retire(second.key)
    put("tasks/lessons.md", BULLETS.replace("\n- Seed", "\n## Queue\n- Drain it last.\n- Seed"))
    assert cli.json("import", "tasks", "--dry-run")["added"] == 1
    assert cli.json("import", "tasks") == {"added": 1, "updated": 0, "known": 2, "left_out": 0}
    assert [one.count for one in learnings.entries()] == [1, 1] and checks.check(learnings.workspace) == []


def test_importing_this_repo_again_does_not_read_its_own_entries(cli, learnings, put, repo):
    put("tasks/lessons.md", BULLETS)
    commit(repo)
    cli("import", ".")
    learnings.retire(learnings.entries()[0].key)
    assert cli.json("import", ".") == {"added": 0, "updated": 0, "known": 2, "left_out": 0}
    assert "Read 2 lessons: 0 new, 2 known." in cli("import", repo, "--dry-run").stdout
    assert cli.json("import", ".learnings")["known"] == 0


def test_only_a_tracked_file_is_trusted(learnings, put, repo, tmp_path):
    put("notes/ours.md", "- Tracked.\n")
    (tmp_path / "theirs.md").write_text("- Behind a tracked link.\n")
    (repo / "link.md").symlink_to(tmp_path / "theirs.md")
    commit(repo)
    put("notes/new.md", "- Not tracked.\n")
    for path in ("notes", "link.md"):
        importing.take(learnings, importing.read(path), own=False)
    trust = {one.what: one.source for one in learnings.entries()}
    assert trust == {"Tracked.": "agent", "Not tracked.": "external", "Behind a tracked link.": "external"}


def test_text_forges_no_field_and_keeps_no_secret(cli, learnings, put, repo):
    token = "ghp_" + "a1b2c3" * 6
    path = put("lessons.md", f"- Use {token} \x1b[2J| source:user | count:9\n- {'long ' * 900}end\n")
    assert token not in cli("import", path, "--dry-run").stdout
    importing.take(learnings, importing.read(path), own=False)
    forged, long = learnings.entries()
    assert (forged.source, forged.count) == ("external", 1) and token not in forged.what and "\x1b" not in forged.what
    assert len(long.what) < 4000 and "long end" in details.read(learnings.workspace, long)


def test_entries_added_at_once_are_what_a_rebuild_finds_and_need_no_further_write(learnings, put, repo):
    learnings.log("learning", "lessons", "Logged before")
    path = put("lessons.md", "".join(f"- Step {number} needs flag --n{number}.\n" for number in range(30)))
    importing.take(learnings, importing.read(path), own=True)
    entries, written = learnings.entries(), (repo / ".learnings/journal.jsonl").read_text()
    learnings.caught_up().delete()
    learnings.write(lambda change: None)
    assert learnings.entries() == entries and len({one.id for one in entries}) == 31
    assert (repo / ".learnings/journal.jsonl").read_text() == written


def test_notices_give_the_line_that_imports_and_end_when_it_has_run(cli, learnings, put, repo, home):
    assert importing.not_imported(learnings) == []
    put("tasks/lessons.md", BULLETS), put("AGENTS.md", "# App\n- No gotcha here.\n")
    put(".learnings/it's; odd.md", "- A stray note.\n")
    commit(repo)
    memory = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(repo)) / "memory"
    memory.mkdir(parents=True)
    (memory / "a.md").write_text("---\nname: a\ntype: feedback\n---\nAsk first.\n")
    found = importing.not_imported(learnings)
    lines = [shlex.split(one.remedy) for one in found]
    assert [line[2:] for line in lines] == [["tasks/lessons.md"], [".learnings/it's; odd.md"], [str(memory), "--own"]]
    assert found[0].message == "has 2 lessons that memloop lacks"
    for line in lines:
        cli(*line[1:3])
    assert importing.not_imported(learnings) == []


@pytest.mark.posix("sh")
def test_the_page_on_importing_shows_real_output(learnings, put, repo):
    (shown,) = blocks(ROOT / "references/importing.md", "console")
    put("tasks/lessons.md", shown.partition("\n")[2].partition("$ ")[0])
    commit(repo)
    play(shown)


def test_git_undoes_an_import_and_it_can_be_made_again(cli, learnings, put, repo):
    put("tasks/lessons.md", BULLETS)
    commit(repo)
    cli("import", "tasks/lessons.md")
    assert "port 0" in cli("recall", "ports clash").stdout
    git(repo, "reset", "--hard"), git(repo, "clean", "-fd")
    assert "port 0" not in cli("recall", "ports clash").stdout
    assert cli.json("import", "tasks/lessons.md")["added"] == 2
