import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memloop.ledger.syntax.multiline import parse
from memloop.ledger.syntax.scan import closing, conflicted, resolved, scan
from memloop.workspace import asset

ROW = "[2026-03-01] id:ERR-20260301-001 | make | no rule | run cmake | count:1"
OTHER_ROW = "[2026-03-02] id:ERR-20260302-001 | tox | no env | name one | count:1"


def entry(number, extra=""):
    return (
        f"## [ERR-20260101-{number:03}] build-{number}\n\n**Logged**: 2026-01-01T10:00:00Z\n\n"
        f"### Summary\nStep {number} failed.{extra}"
    )


def raws(text, kind="error"):
    return [raw for raw, _, _ in scan(text, kind)]


def appended(text, *lines):
    return text + "\n" * (not text.endswith("\n")) + "".join(f"{line}\n" for line in lines)


def test_units_carry_their_text_line_and_form():
    text = f"# Errors\r\n\r\n{ROW}\r\n\r\n## [ERR-1] x\r\nbody\r\n\r\n---\r\n"
    assert scan(text, "error") == [(ROW, 3, False), ("## [ERR-1] x\r\nbody", 5, True)]


@pytest.mark.parametrize("front", ["", "  ", "- ", "* ", "\t+ ", "12. ", "\ufeff"])
def test_a_bullet_or_space_may_come_before_a_one_line_entry(front):
    assert raws(f"intro\n{front}{ROW}") == [front + ROW]


@pytest.mark.parametrize("name", ["errors.md", "learnings.md", "wishes.md", "promotion-queue.md"])
def test_a_new_ledger_is_empty_and_needs_no_closing(name):
    text = asset(name).decode()
    assert raws(text) == closing(text) == closing(text + ROW) == []
    assert raws(text + "## Build\nAsk Ada.\n\n## Deploy\nAsk Bo.\n") == []


@pytest.mark.parametrize(
    "above",
    [
        "# Errors\nWhat broke, one line each.",
        "# Shop errors, since 2026-01-01\nNote: keep it short.",
        "## 2026-03-01",
        "## 2026-03-01 Monday",
        "## 2026-03-01\nA long day.",
        "# Errors\n## Build\nSlow ones first.\n\n## Deploy\nAsk before adding.",
        "[YYYY-MM-DD] id:ERR-YYYYMMDD-NNN | COMMAND | what | fix",
        f"<!-- {OTHER_ROW} -->",
        f"<!--\n{OTHER_ROW}\n-->",
        f"```\n{OTHER_ROW}\n```",
    ],
)
def test_what_stands_above_one_line_entries_is_no_entry(above):
    assert raws(f"{above}\n\n{ROW}\n") == [ROW]


@pytest.mark.parametrize(
    "heading",
    [
        "## [ERR-20260101-001] name",
        "## [ERR-20260101-001]",
        "## [ERR-20260101-1432-cache] name",
        "## [ERR-20260101-XXX] name",
        "## [ERR-STALE-CACHE] name",
        "## [CORR-7] name",
        "## ERR-20260101-001: name",
        "## **LRN-20260101-001** name",
        "## 🐛 BUG-001 name",
        "##[ERR-20260101-001] name",
        "# ERR12: name",
        "### [ERR-20260101-001] name",
        "## 2026-01-01 - name",
        "## [2026-01-01 14:05] name",
        "## 2026年1月1日：名字",
    ],
)
def test_an_id_or_a_date_starts_an_entry(heading):
    block = f"{heading}\nIt broke."
    assert raws(f"# Errors\n\n{block}\n\n{block}\n---\n{block}\n") == [block] * 3


def test_a_free_title_with_fields_starts_an_entry_among_others():
    free = "# The outage\n**Date**: 2026-01-02\n\n## What I did\nRestarted it.\n\n## Fix\nWait."
    assert raws(f"{entry(1)}\n\n{free}\n\n{entry(2)}") == [entry(1), free, entry(2)]


def test_free_titles_over_prose_are_entries_where_there_is_no_other_form():
    first, second = "## Pin the linter\nIt changes weekly.", "## Cache wheels\nBuilds are slow."
    assert raws(f"# Team notes\nOurs.\n\n## Format\nFree.\n\n{first}\n\n{second}\n") == [first, second]


def test_a_date_may_group_entries():
    first, second = "### Lost lock\nIt timed out.", "### Full disk\nLogs grew."
    dated = [raw.replace("\n", " <!-- logged under 2026-01-01 -->\n") for raw in (first, second)]
    assert raws(f"## 2026-01-01\n\n{first}\n\n{second}\n\n{entry(1)}") == [*dated, entry(1)]


@pytest.mark.parametrize(
    "body",
    [
        "\n\n## Fix\nA section at the entry's own level.",
        "\n\n### 2026-02-02 again\nA dated follow-up.",
        "\n# a shell comment\nmake",
        "\n```sh\n\n# 2026-01-01 comment\n## [ERR-20260101-009] found by grep\n```",
        f"\n````\n```\n{entry(9)}\n````",
        f"\n```markdown\n{entry(9)}\n```",
        f"\n~~~\n{ROW}\n~~~",
        "\n[2026-01-01 10:00:00] WARN | pool | exhausted\n[2026-01-01] seen again",
        "\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n```",
    ],
)
def test_an_entry_keeps_what_only_looks_like_another(body):
    text = f"{entry(1, body)}\n\n{entry(2)}\n"
    assert raws(text) == [entry(1, body), entry(2)]
    assert not conflicted(text)


@pytest.mark.parametrize(
    "template",
    [
        f"Example:\n```\n{entry(8)}\n\n{entry(9)}\n```",
        f"## Template\n```markdown\n{entry(9)}\n```text\noutput\n```\n```",
        f"<!-- Like this:\n{entry(9)}\n-->",
        "## [ERR-YYYYMMDD-XXX] name\n**Logged**: ISO time\n### Summary\nOne line\n### Fix\nHow",
        "## Status Definitions\n- Status: pending\n- Error: what broke\n- Fix: what helped",
    ],
)
def test_a_template_is_no_entry(template):
    assert raws(f"# Errors\n{template}\n") == []
    assert raws(f"# Errors\n{template}\n\n{entry(1)}\n") == [entry(1)]


@pytest.mark.parametrize("later", ["", "\n```\nout\n```", "\n```text\nout\n```", "\n```\nopen too"])
def test_a_fence_that_is_never_closed_ends_at_the_next_entry(later):
    blocks = [entry(1, "\n```\n\n# not a heading"), entry(2, later), entry(3)]
    assert raws("\n\n".join(blocks)) == blocks


@pytest.mark.parametrize("ending", ["", "\n```\nnever closed", "\n<!-- never closed", "\n\n---\n"])
def test_a_line_echoed_after_an_entry_stands_alone(ending):
    text = entry(1, ending)
    assert raws(appended(text, ROW)) == [*raws(text), ROW]


@pytest.mark.parametrize(("opener", "closer"), [("```sh", "```"), ("~~~~", "~~~~"), ("<!-- note", "-->")])
def test_closing_shuts_an_open_block_without_hiding_what_was_echoed_into_it(opener, closer):
    text = appended(entry(1, f"\n{opener}\nout"), ROW)
    assert closing(text)[0] == closer
    closed = appended(text, *closing(text), OTHER_ROW)
    assert raws(closed) == [*raws(text), OTHER_ROW]
    assert closing(closed) == []


def test_the_queue_holds_no_multi_line_entries():
    assert raws(f"{entry(1)}\n{ROW}", "queue") == [ROW]


FRAGMENTS = [
    *(
        ROW,
        f"- {OTHER_ROW}",
        "[2026-01-01] bare",
        entry(1),
        entry(2),
        "",
        "---",
        "prose",
        "\udcb4\udced",
        "\r",
    ),
    *("# Title", "## Free", "## 2026-01-01", "### Fix", "## [ERR-YYYYMMDD-XXX]", "**Date**: 2026-01-01"),
    *(
        "- Error: x",
        "- Fix: y",
        "```",
        "```md",
        "````",
        "~~~",
        "<!--",
        "-->",
        "<!-- x -->",
        *closing(entry(1)),
    ),
]
MARKERS = ["<<<<<<< ours", "||||||| base", "=======", ">>>>>>> theirs"]
ledgers = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("\n".join)


@given(ledgers)
def test_appending_after_closing_adds_one_unit_and_changes_no_other(text):
    text = appended(text)
    after = scan(appended(text, *closing(text), ROW), "error")
    assert after[:-1] == scan(text, "error")
    assert after[-1][0] == ROW


@given(ledgers)
def test_line_ends_do_not_change_what_is_read(text):
    text = text.replace("\r", "")
    windows = scan(text.replace("\n", "\r\n"), "error")
    assert [(raw.replace("\r", ""), *rest) for raw, *rest in windows] == scan(text, "error")


def test_fuzzed_text_is_read_without_a_crash_and_every_unit_is_where_it_says():
    rng = random.Random(5)
    for _ in range(2000):
        characters = list("\n".join(rng.choices(FRAGMENTS + MARKERS * 2, k=rng.randrange(30))))
        for _ in range(rng.randrange(8) if characters else 0):
            characters[rng.randrange(len(characters))] = rng.choice(["", *"\n#`*:：[]|\0\ud800\u2028９²"])
        text = "".join(characters)
        text_after = appended(text, *closing(text), ROW)
        assert ROW in raws(text_after) or conflicted(text_after)
        resolved(text)
        for raw, line, multiline in scan(text, "error"):
            assert conflicted(text) or text.split("\n", line - 1)[-1].startswith(raw.split(" <!-- logged")[0])
            assert not multiline or parse(raw, "error")[0].multiline


@pytest.mark.parametrize("flood", ["```a\n## [ERR-1]\n", "<!--\n## [ERR-1]\n", "# a\n", "<<<<<<< a\n", "*", " "])
def test_an_entry_is_found_after_a_flood_of_openers(flood):
    text = appended(flood * (60_000 // len(flood)))
    assert raws(appended(text, *closing(text), ROW))[-1] == ROW
