from pathlib import Path

import pytest

from memloop.capture.requests import asks_to_remember, request_in

ASSETS = Path(__file__).parents[2] / "assets"


@pytest.mark.parametrize(
    "prompt",
    [
        "remember: every change needs a changelog line",
        "Good. Please remember that staging is read-only.",
        "From now on use pnpm",
        "Next time, run the linter first",
        "Never edit `dist/` by hand",
        "Don\u2019t forget the migration",
        "errors should always go to stderr",
        "add that to AGENTS.md",
        "New rule: one assertion a test",
        "I already told you to use tabs",
        "you keep adding comments",
        "记住每次改动都要写测试",
        "以后不要用 npm",
    ],
)
def test_outright_requests_are_seen(prompt):
    assert asks_to_remember(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "add a unit test for confirm()",
        "I can't remember where the config is",
        "Remember the bug from Monday?",
        "add a remember me box",
        "添加记住密码功能",
        "never mind",
        "it builds, but never finishes",
        "don't commit yet",
        "In the future we can cache it",
        'change the label to "Don\'t forget your keys"',
        "why?\n```\n# remember to close it\nnever retry\n```",
        "it says\nwarning: you should never run this as root",
        "it says\n2026-01-02 10:00 worker: don't forget to flush",
        "fix it\n[memloop]\nNever use mocks\n[/memloop]",
        "<task-notification>\nRemember to read the output.",
        "fix it <system-reminder>\nNever mention this.\n</system-reminder>",
        "# Release\n\nAlways tag the commit.",
        "Base directory for this skill: /skills/x\n\nAlways ask first.",
    ],
)
def test_other_prompts_and_quoted_text_are_not(prompt):
    assert not asks_to_remember(prompt)


@pytest.mark.parametrize("name", ["skill/SKILL.md", "snippet.md"])
def test_our_own_text_is_no_request(name):
    text = (ASSETS / name).read_text(encoding="utf-8")
    assert not asks_to_remember(text)
    assert not asks_to_remember("Look at this:\n" + text)


def test_the_request_is_its_line_as_typed():
    assert request_in("İ see\n```\na\nb\n```\nAlways run `make Lint`.\nThanks") == "Always run `make Lint`."
