import pytest

from memloop.ledger.syntax import decoding
from memloop.ledger.syntax.multiline import parse

FULL = """\
## [ERR-20260301-004] lockfile-drift

**Logged**: 2026-03-02T23:10:00.5-0400
**Priority**: high
**Status**: resolved

### Summary
The install refused
a stale lockfile.

### Error
```text
ERR_LOCK outdated
# Priority: low
```

### Context
- Command: pnpm install --frozen-lockfile
- The manifest had been edited by hand.

### Suggested Fix
Run `pnpm install` and commit the lockfile.

### Metadata
- Source: user_feedback
- Recurrence-Count: 4
- Tags: monorepo
- See Also: ERR-20260101-001

### Resolution
- **Resolved**: 2026-03-03
- **Notes**: Regenerated it."""


def read(body, heading="## [LRN-20260301-001] title"):
    return parse(f"{heading}\n{body}", "learning")[0]


def test_the_usual_form_is_read_into_every_field():
    entry, _ = parse(FULL, "error")
    assert entry.as_json() == {
        "kind": "error",
        "id": "ERR-20260301-004",
        "key": "",
        "date": "2026-03-02",
        "subject": "lockfile-drift",
        "what": "The install refused a stale lockfile. — ERR_LOCK outdated # Priority: low",
        "action": "Run `pnpm install` and commit the lockfile.",
        "count": 4,
        "prevented": 0,
        "severity": "high",
        "source": "user",
    }
    assert (entry.status, entry.multiline) == ("resolved", True)
    for kept in ("`pnpm install --frozen-lockfile`", "edited by hand", "monorepo", "Regenerated"):
        assert kept in entry.context
    assert "ERR-20260101-001" not in entry.context


def test_identity_follows_only_the_heading_and_the_summary():
    identity = parse(FULL, "error")[1]
    for edited in (
        FULL.replace("resolved", "promoted"),
        FULL.replace("\n", "\r\n"),
        FULL + "\n### Notes\nMore.",
    ):
        assert parse(edited, "error")[1] == identity
    for edited in (FULL.replace("stale", "missing"), FULL.replace("drift", "loss")):
        assert parse(edited, "error")[1] != identity


@pytest.mark.parametrize(
    "body",
    [
        "**Problem**: broke\n**Fix**: mend",
        "**Problem:** broke\n**Fix:** mend",
        "- Symptom: broke\n- Cause: age\n- Resolution: mend",
        "- **What happened**: broke\n- **Do differently**: mend",
        "Error: broke\nSolution: mend",
        "**Problem**:\nbroke\n\n**Fix**:\n- mend",
        "### 🐛 Problem\nbroke\n### 2. Solution (tested):\nmend",
        "### Summary: broke\n### Fix: mend",
        "### Details\nbroke\n\nAt length.\n### Prevention\nmend",
        "broke\n\n### Resolution\n- **Resolved**: 2026-03-01\n- **Notes**: mend",
        "### Requested Capability\nbroke\n### Suggested Implementation\nmend",
        "**现象**：broke\n**修复**：mend",
        "### 摘要\nbroke\n### 建议修复\nmend",
        "### 問題\nbroke\n### 対策\nmend",
        "- 문제: broke\n- 해결: mend",
    ],
)
def test_what_and_action_are_found_however_they_are_labelled(body):
    entry = read(body)
    assert (entry.what, entry.action) == ("broke", "mend")


@pytest.mark.parametrize(
    ("body", "field", "value"),
    [
        ("**Priority**: CRITICAL", "severity", "critical"),
        ("**Severity:** 🔴 P1", "severity", "high"),
        ("**优先级**：低", "severity", "low"),
        ("**Priority**: low | medium | high", "severity", "medium"),
        ("### Priority\nhigh", "severity", "high"),
        ("**Status**: promoted_to_skill", "status", "promoted"),
        ("**Status**: resolved\n- Promoted: AGENTS.md", "status", "promoted"),
        ("- Promoted: no", "status", ""),
        ("**状态**：已解决", "status", "resolved"),
        ("**Status**: unresolved", "status", ""),
        ("- Recurrence-Count: 3 (this week)", "count", 3),
        ("- Recurrence-Count: many", "count", 1),
        ("- Recurrence-Count: 0", "count", 1),
        ("- Source: conversation, user_feedback", "source", "user"),
        ("- Source: code_review", "source", "agent"),
        ("- Source: External", "source", "external"),
        ("### Summary\n- Source: user_feedback\n### Metadata\n- Source: external", "source", "external"),
        ("**时间**：2026年4月5日", "date", "2026-04-05"),
        ("**Logged**: 2026-13-45", "date", "2026-03-01"),
        ("No fields at all.", "date", "2026-03-01"),
    ],
)
def test_short_fields_are_read_in_their_usual_spellings(body, field, value):
    assert getattr(read(body), field) == value


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("## LRN-20260301-002: 先备份", ("LRN-20260301-002", "2026-03-01", "先备份")),
        ("# ERR12: `make` hangs", ("ERR12", "", "`make` hangs")),
        ("## 2026-03-06 (UTC) — no rg", (None, "2026-03-06", "no rg")),
        ("## Pin the linter", (None, "", "Pin the linter")),
        ("## [LRN-7]", ("LRN-7", "", "It broke.")),
    ],
)
def test_a_heading_gives_id_date_and_subject(heading, expected):
    entry = read("It broke.", heading)
    assert (entry.id, entry.date, entry.subject) == expected


def test_a_heading_without_a_body_is_its_own_text():
    assert read("").what == "title"


def test_gbk_bytes_are_read_as_chinese():
    assert read(decoding.decode("**问题**：没有备份".encode("gbk"))).what == "没有备份"


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("Não use configuração padrão", "cp1252"), ("Größe prüfen", "cp1252"), ("npm安装", "gbk"), ("用 pnpm", "gbk")],
)
def test_western_and_chinese_bytes_are_told_apart(words, encoding):
    assert read(decoding.decode(f"**Problem**: {words}".encode(encoding))).what == words


def test_the_end_of_a_long_error_stays_searchable():
    entry = read("### Error\n```\n" + "frame\n" * 2000 + "KeyError: 'tenant'\n```")
    assert len(entry.what) <= 1500
    assert "KeyError: 'tenant'" in entry.context
