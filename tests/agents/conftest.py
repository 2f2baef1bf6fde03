import textwrap

import pytest

from memloop.agents import Agent, FunctionChecker, MemoryConfig


@pytest.fixture
def write(repo):
    def write(name, content):
        path = repo / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")
        return path

    return write


def dangerous_calls(source):
    for number, line in enumerate(source.lines, 1):
        if "eval(" in line or "exec(" in line:
            yield source.finding(number, "danger", "runs text as code")


@pytest.fixture
def make_agent():
    def make_agent(check=dangerous_calls, **settings):
        return Agent("guard", FunctionChecker(check, ["*.py"]), MemoryConfig(**settings))

    return make_agent
