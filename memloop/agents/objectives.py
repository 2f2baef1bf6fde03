"""Which of ruff's rules serve an objective that is given in words."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    cue: str
    """A regular expression for the beginnings of the words that ask for it."""
    rules: str
    sample: str
    """Code that breaks one of the rules, for the generated tests."""
    broad: bool = False
    """Chosen only when no narrower topic fits: "security bugs" asks for security."""


TOPICS = (
    Topic(
        "security",
        r"secur|insecur|vulnerab|injection|exploit|unsafe|secret|credential|password|owasp|xss",
        "S",
        "def calculate(formula):\n    return eval(formula)\n",
    ),
    Topic(
        "performance",
        r"perform(?:ance|ant)|slow|speed|(?:in)?efficien|optimi[sz]",
        "PERF,C4",
        "def squares(numbers):\n    return list(n * n for n in numbers)\n",
    ),
    Topic(
        "error handling",
        r"exception|except\b|error.handling|handl\w* (?:of )?errors|swallow",
        "BLE,E722,B904,S110,S112,TRY002,TRY004,TRY201,TRY400",
        "def attempt(action):\n    try:\n        action()\n    except:\n        pass\n",
    ),
    Topic(
        "unused code",
        r"unused|dead\b|commented.out",
        "F401,F811,F841,ARG,ERA",
        "def answer():\n    unused = 1\n    return 42\n",
    ),
    Topic("docstrings", r"docstring|undocumented|document(?:ed|ation)", "D1", "def undocumented():\n    return 1\n"),
    Topic(
        "type annotations",
        r"typing|untyped|type.(?:hint|annot|safe)|annotat",
        "ANN",
        "def untyped(value):\n    return value\n",
    ),
    Topic(
        "complexity",
        r"complex|simplif|maintainab|refactor|readab",
        "C90,SIM,PLR09",
        "def both(a, b):\n    if a:\n        if b:\n            print(a)\n",
    ),
    Topic("naming", r"naming|names\b", "N", "def badName():\n    return 1\n"),
    Topic(
        "outdated syntax",
        r"moderni[sz]|(?:outdated|legacy|old|deprecated) (?:python|syntax|code|idiom)|pyupgrade",
        "UP",
        "class Old(object):\n    size = 1\n",
    ),
    Topic(
        "async code", r"async|blocking|event.loop", "ASYNC", "async def wait():\n    import time\n\n    time.sleep(1)\n"
    ),
    Topic(
        "logging",
        r"logging|logger",
        "LOG,G",
        'def report(name):\n    import logging\n\n    logging.getLogger(__name__).info(f"saw {name}")\n',
    ),
    Topic("debugging leftovers", r"debug|print (?:call|statement)|breakpoint", "T10,T20", "breakpoint()\n"),
    Topic(
        "time zones",
        r"time.?zone|datetime",
        "DTZ",
        "def now():\n    import datetime\n\n    return datetime.datetime.now()\n",
    ),
    Topic("open tasks", r"todo|fixme", "FIX", "# TODO: finish this\n"),
    Topic("test style", r"pytest|test (?:style|quality|smell)", "PT", "def test_both(a, b):\n    assert a and b\n"),
    Topic(
        "likely bugs",
        r"bugs?\b|buggy|defect|mistake|correctness|errors\b|pitfall",
        "F,B,PLE",
        "def gather(item, items=[]):\n    return [*items, item]\n",
        broad=True,
    ),
    Topic(
        "style",
        r"style|pep.?8|lint|convention|code.(?:quality|review|smell)|imports\b",
        "E,W,F,I",
        "def missing(value):\n    return value == None\n",
        broad=True,
    ),
)
# ruff reads Python, so none of its rules fits an objective about these.
_OTHER_LANGUAGE = re.compile(
    r"\b(?:java|javascript|typescript|golang|rust|ruby|php|kotlin|swift|terraform|dockerfiles?|kubernetes"
    r"|markdown|css|bash|shell scripts?)\b|\bc\+\+|\bc#|\bgo (?:code|files)"
)


def topics_for(objective: str) -> list[Topic]:
    """The topics that an objective asks for; none if ruff cannot serve it."""
    words = objective.lower()
    if _OTHER_LANGUAGE.search(words) and "python" not in words:
        return []
    named = [topic for topic in TOPICS if re.search(rf"\b(?:{topic.cue})", words)]
    return [topic for topic in named if not topic.broad] or named


def ruff_command(topics: list[Topic]) -> list[str]:
    """The command for these topics. It ignores a target's settings, which could have ruff rewrite files."""
    rules = ",".join(topic.rules for topic in topics)
    # Every `assert` breaks S101, which would bury what matters.
    ignored = ["--ignore=S101"] if "S" in rules.split(",") else []
    return ["ruff", "check", "--isolated", "--no-cache", "--output-format=sarif", f"--select={rules}", *ignored]
