"""Writes a new agent that works as it is written."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from string import Template

from memloop import files, text
from memloop.agents import catalog, command, memory_config, objectives
from memloop.errors import InvalidInput, MemloopError
from memloop.redact import secrets_in
from memloop.store.experience_store import checked_name

# Tools whose files are known, and whether each judges a file by itself. ESLint's plug-ins follow imports.
_TOOLS = {
    "ruff": (["*.py", "*.pyi"], True),
    "bandit": (["*.py"], True),
    "semgrep": (["*"], True),
    "hadolint": (["*Dockerfile*"], True),
    "eslint": (["*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx"], False),
}
_LAUNCHERS = re.compile(r"python[\d.]*|uvx?|npx|pnpm|yarn|pipx|poetry|run|exec|-.*")


@dataclass(frozen=True)
class Generated:
    folder: str
    files: list[str]
    remarks: list[str]
    """What was chosen on the user's behalf."""


def generate(project: str, name: str, objective: str, *, memory: bool, check: str | None = None) -> Generated:
    """Write `agents/NAME/` in `project`. Nothing that is there is ever replaced."""
    objective = " ".join(text.inert(objective).split())
    _check(name, objective, check)
    topics = [] if check is not None else _topics(objective)
    words = objectives.ruff_command(topics) if check is None else command.split(check)
    patterns, per_file = _TOOLS.get(_tool(words), (["*"], False))
    checker = command.CommandChecker(words, patterns, per_file=per_file, base=project)
    checker.program()
    values = {
        "name": name,
        "objective": objective.replace("\\", "\\\\").replace('"', '\\"'),
        "command": "".join(f"\n    {json.dumps(word, ensure_ascii=False)}," for word in words),
        "files": json.dumps(patterns),
        "per_file": checker.per_file,
        "sample": "\n\n".join(topic.sample for topic in topics or objectives.TOPICS),
    }
    config = _template(memory_config.FILE)
    contents = {
        catalog.DEFINITION: Template(_template("agent.py.tmpl")).substitute(values),
        memory_config.FILE: config if memory else config.replace("enabled: true", "enabled: false", 1),
        "metrics.py": Template(_template("metrics.py.tmpl")).substitute(values),
        f"tests/test_{name.replace('-', '_')}.py": Template(_template("test.py.tmpl")).substitute(values),
    }
    folder = _claim(project, name)
    for path, content in contents.items():
        files.write(os.path.join(folder, path), text.encode(text.legible(content)))
    return Generated(folder, list(contents), _remarks(topics, checker, memory))


def _check(name: str, objective: str, check: str | None) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", checked_name(name)):
        raise InvalidInput(f"{name!r} cannot name a folder of code; use letters, digits, '-' and '_'")
    if name.lower() in catalog.BUILT_IN:
        raise InvalidInput(f"{name} comes with memloop; run it as it is, or choose another name")
    if not objective:
        raise InvalidInput("the objective is empty; say what the agent should find")
    if kinds := secrets_in(f"{objective}\n{check or ''}"):
        raise InvalidInput(f"a secret ({kinds[0]}) would be written into the agent; pass it in the environment")


def _topics(objective: str) -> list[objectives.Topic]:
    if topics := objectives.topics_for(objective):
        return topics
    raise MemloopError(
        "none of ruff's rules fits that objective; add --check COMMAND, naming a tool that prints SARIF.\n"
        f"ruff's rules cover these, in Python: {', '.join(topic.name for topic in objectives.TOPICS)}"
    )


def _tool(words: list[str]) -> str:
    names = (os.path.basename(word).removesuffix(".exe") for word in words)
    return next((name for name in names if not _LAUNCHERS.fullmatch(name)), "")


def _template(name: str) -> str:
    return files.read_text(os.path.join(os.path.dirname(__file__), "templates", name))


def _claim(project: str, name: str) -> str:
    """Make the agent's folder. That fails if anything has its name, even for two generators at once."""
    home = os.path.join(os.path.realpath(project), catalog.FOLDER)
    if os.path.islink(home):
        raise MemloopError(f"{home} is a link; generate the agent in the folder that it leads to")
    folder = os.path.join(home, name)
    if os.path.lexists(folder):
        raise MemloopError(f"{folder} exists already and stays as it is; choose another name, or delete it")
    try:
        os.makedirs(folder)
    except OSError as error:
        raise files.failure("create", folder, error) from error
    return folder


def _remarks(topics: list[objectives.Topic], checker: command.CommandChecker, memory: bool) -> list[str]:
    remarks = [f"It checks {topic.name} with ruff's rules {topic.rules}." for topic in topics]
    if not checker.takes_files:
        remarks.append("The command names the whole folder, so any change runs it on all. Drop the `.` to pass files.")
    elif not checker.per_file:
        remarks.append(
            "The command gets the target's files as arguments, and all of them after any change. "
            "If it judges each file by itself, set per_file=True in agent.py."
        )
    if not memory:
        remarks.append(f"Its memory is off, since --enable-memory was not given; see {memory_config.FILE}.")
    return remarks
