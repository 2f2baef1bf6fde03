import time
from pathlib import Path

import pytest

from memloop.cli.screen import width
from memloop.evaluate import stats
from memloop.recall import history
from tests.support import commit, git

WEEK = 7 * 86400
NPM = "error", "npm install", "ERESOLVE unable to resolve the dependency tree", "run pnpm install"
MIGRATE = "learning", "gotcha", "migrations lock the orders table", "run them at night"


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some weeks."""

    def wait(weeks):
        later = time.time() + weeks * WEEK
        monkeypatch.setattr(time, "time", lambda: later)

    return wait


def series(figures, name):
    return [week[name] for week in figures.weeks]


def append(name, line):
    with Path(".learnings", name).open("a", encoding="utf-8") as ledger:
        ledger.write(line + "\n")


def test_entries_repeats_and_preventions_fall_in_their_own_weeks(learnings, wait):
    entry = learnings.log(*NPM).entry
    wait(1)
    learnings.log(*NPM)
    learnings.repeat(entry.key)
    wait(1)
    learnings.prevented(entry.key)
    figures = stats.gather(learnings)
    assert [series(figures, name)[-3:] for name in stats.SERIES] == [[1, 0, 0], [0, 2, 0], [0] * 3, [0, 0, 1]]
    assert figures.totals == {"entries": 1, "repeats": 2, "observed": 0, "reported": 1}


def test_a_prevention_that_a_hook_saw_is_observed_even_if_the_agent_reports_it_too(learnings):
    entry = learnings.log(*NPM).entry
    learnings.observe(entry, "prevented")
    learnings.prevented(entry.key)
    totals = stats.gather(learnings).totals
    assert (totals["observed"], totals["reported"]) == (1, 0)


def test_typed_numbers_count_in_the_totals_and_in_no_week(learnings):
    append("errors.md", f"[{time.strftime('%Y-%m-%d')}] id:ERR-1 | make | fails | fix | count:4 | prevented:2")
    learnings.repeat("ERR-1")
    figures = stats.gather(learnings)
    assert figures.totals == {"entries": 1, "repeats": 4, "observed": 0, "reported": 2}
    assert (sum(series(figures, "repeats")), sum(series(figures, "reported"))) == (1, 0)


def test_a_lowered_count_takes_its_repeats_out_of_the_weeks(learnings):
    entry = learnings.log(*NPM).entry
    learnings.repeat(entry.key)
    learnings.edit(entry.key, count=1)
    assert sum(series(stats.gather(learnings), "repeats")) == 0


def test_a_twin_is_a_duplicate_until_it_is_merged_and_then_a_repeat(learnings, wait):
    first = learnings.log(*NPM).entry
    learnings.log(*MIGRATE)
    wait(1)
    second = learnings.log(*NPM, new=True).entry
    assert stats.gather(learnings).duplicates == {"entries": 1, "share": 0.333}
    learnings.merge(first.key, second.key)
    figures = stats.gather(learnings)
    assert figures.duplicates["entries"] == 0
    assert (series(figures, "entries")[-2:], series(figures, "repeats")[-2:]) == ([2, 0], [0, 1])


def test_an_idle_log_shows_its_last_active_weeks(learnings):
    for day in ("2020-03-04", "2999-01-01"):
        append("errors.md", f"[{day}] make | fails on {day} | fix")
    last = stats.gather(learnings).weeks[-1]
    assert (last["week"], last["entries"]) == ("2020-03-02", 1)


def test_the_queue_has_the_age_of_its_oldest_rule(learnings, wait):
    learnings.log(*NPM, severity="critical")
    wait(2)
    learnings.log(*MIGRATE, severity="critical", source="user")
    figures = stats.gather(learnings)
    assert figures.queue == {"waiting": 2, "oldest_days": pytest.approx(14, abs=1), "promoted": 0}
    assert figures.sources == {"agent": 1, "user": 1, "external": 0}


def test_a_lesson_recurs_in_spite_of_being_shown_only_if_it_was_shown_beforehand(learnings, wait):
    warned, looked_up = learnings.log(*MIGRATE).entry, learnings.log(*NPM).entry
    learnings.recall("write migrations for the orders table", "task")
    learnings.repeat(warned.key)
    wait(1)
    learnings.recall(NPM[2], "error")
    learnings.repeat(looked_up.key)
    assert [(entry.key, times) for entry, times in stats.gather(learnings).recurring] == [(warned.key, 1)]


def test_recalls_are_counted_by_what_followed(learnings, wait):
    entry = learnings.log(*NPM).entry
    for query, then in (("npm install", learnings.prevented), ("pnpm", str), ("a haiku", learnings.repeat)):
        wait(1)
        learnings.recall(query)
        then(entry.key)
    expected = {"asked": 3, "shown": 2, "used": 1, "recurred": 0, "ignored": 0, "unknown": 1, "missed": 1}
    assert stats.gather(learnings).recalls == expected


def test_only_a_lesson_whose_use_a_hook_would_see_counts_as_ignored(learnings):
    for lesson in (NPM, MIGRATE):
        history.warned(learnings.workspace, [learnings.log(*lesson).entry.key], conversation="one")
    recalls = stats.gather(learnings).recalls
    assert (recalls["ignored"], recalls["unknown"]) == (1, 1)


def test_the_report_begins_with_what_helped_and_what_waits(learnings, cli):
    entry = learnings.log(*NPM, severity="critical").entry
    learnings.log(*NPM, new=True)
    learnings.observe(entry, "prevented")
    assert cli("stats").stdout.splitlines()[:3] == [
        "Prevented   1 mistake: 1 seen by a hook, 0 self-reported",
        "Repeated    none",
        "Waiting     1 rule and 1 probable duplicate; run `memloop review`",
    ]


def test_an_empty_log_says_how_to_start(learnings, cli):
    assert "memloop log" in cli("stats").stdout
    assert cli.json("stats")["duplicates"] == {"entries": 0, "share": 0}


def test_the_report_fits_80_columns_is_inert_and_touches_no_tracked_file(learnings, cli, repo):
    secret = "ghp_" + "a1B2" * 9
    what = f"\x1b[2J {secret} " + "数据库迁移之前必须先备份" * 20
    append("learnings.md", f"[2026-01-05] id:LRN-1 | 迁移 | {what} | 备份 | count:3 | prevented:2")
    commit(repo)
    report = cli.terminal("stats")
    assert "Prevented   2 mistakes" in report and "Repeated    2 times" in report and "2× LRN-1 迁移" in report
    assert "█" in report and max(map(width, report.splitlines())) <= 80
    assert "\x1b" not in report and secret not in report + cli("stats", "--json").stdout
    assert git(repo, "status", "--porcelain") == ""
