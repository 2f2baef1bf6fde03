#!/usr/bin/env python3
"""Does a logged mistake reach the agent the next time, and are ordinary commands left alone?

usage: replay.py [--details]

A scripted agent runs real programs and real hook processes, as Claude Code would. It walks into each trap and
logs the fix. In a new conversation it tries the like with other arguments, and mends the command only if a
hook tells it the fix. Then each ordinary command gets a conversation of its own, with all traps on record.
Needs git, npm, make, gcc, GNU tar and sed, and xz.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from pathlib import Path

from replay_cases import ORDINARY, PROJECT, TRAPS, Trap

from memloop import Learnings
from memloop.capture.drafts import summary


class Conversation:
    """An agent in a fresh copy of the project."""

    def __init__(self, scratch: Path) -> None:
        self.folder, self.name = scratch / "work", str(uuid.uuid4())
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(scratch / "project", self.folder, symlinks=True)
        self.stopped = ""
        self.told: list[str] = []

    def run(self, command: str) -> subprocess.CompletedProcess[str] | None:
        """Run a command between its hooks; None if it was stopped."""
        self.hook("PreToolUse", command)
        if self.stopped:
            return None
        done = shell(command, self.folder)
        if done.returncode:
            self.hook("PostToolUseFailure", command, error=f"Exit code {done.returncode}\n{done.stdout}")
        else:
            self.hook("PostToolUse", command, tool_response={"stdout": done.stdout, "stderr": ""})
        return done

    def hook(self, event: str, command: str, **fields: object) -> None:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        payload = json.dumps({"session_id": self.name, "cwd": str(self.folder), **call, **fields})
        hook = [sys.executable, "-m", "memloop", "hook", "claude", event]
        answer = subprocess.run(hook, input=payload, capture_output=True, text=True, check=True).stdout
        reply = json.loads(answer or "{}").get("hookSpecificOutput", {})
        self.stopped = reply.get("permissionDecisionReason", "")
        self.told += filter(None, [self.stopped, reply.get("additionalContext")])


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-c", command], cwd=folder, text=True, errors="replace", **streams)


def prepare(scratch: Path) -> None:
    """A project, a virtual environment and a HOME, with every package manager kept off the network."""
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    path = f"{scratch / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(HOME=str(scratch), PATH=path, MEMLOOP_DIR=str(scratch), MEMLOOP_SEMANTIC="0", LC_ALL="C")
    os.environ.update(PIP_NO_INDEX="1", PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_TARGET="site")
    os.environ.update(npm_config_offline="true", npm_config_update_notifier="false", npm_config_audit="false")
    (scratch / ".gitconfig").write_text("[user]\nname=a\nemail=a@b.invalid\n[init]\ndefaultBranch=main\n")
    wheels = scratch / "project/wheels"
    wheels.mkdir(parents=True)
    for name, python in (("alpha", "3"), ("beta", "3"), ("future", "4"), ("later", "4")):
        write_wheel(wheels, name, python)
    made = shell(f"set -e\n{PROJECT}", scratch / "project")
    if made.returncode:
        sys.exit(f"cannot set up the project:\n{made.stdout}")


def write_wheel(folder: Path, name: str, python: str) -> None:
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Python: >={python}\n"
    contents = {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "RECORD": ""}
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        for file, text in contents.items():
            wheel.writestr(f"{name}-1.0.dist-info/{file}", text)


def learn(trap: Trap, scratch: Path, learnings: Learnings) -> None:
    first, second = (
        shell(f"set -o pipefail; {command}", Conversation(scratch).folder) for command in (trap.first, trap.second)
    )
    if not (first.returncode and second.returncode):
        sys.exit(f"this is no trap here: {trap}")
    learnings.log("error", trap.first, summary(first.stdout), trap.fix, new=True)


def second_attempt(trap: Trap, scratch: Path) -> str:
    agent = Conversation(scratch)
    stopped = agent.run(trap.second) is None
    if not any(trap.fix in words for words in agent.told):
        return "missed"
    done = agent.run(trap.mended)
    if done is None or done.returncode:
        return "mended command stopped or failed"
    return "stopped" if stopped else "given the fix"


def ordinary(command: str, scratch: Path) -> str:
    agent = Conversation(scratch)
    done = agent.run(command)
    if done and done.returncode and not command.startswith(("grep", "diff")):
        sys.exit(f"this is no ordinary command here: {command}\n{done.stdout}")
    return "stopped" if done is None else "note" if agent.told else "silence"


def report(attempts: dict[str, str], commands: dict[str, str], prevented: int) -> None:
    def row(label: str, outcomes: dict[str, str], *counted: str) -> None:
        number = sum(outcome in counted for outcome in outcomes.values())
        print(f"| {label} | {number} of {len(outcomes)} | {number / len(outcomes):.1%} |")

    print("| | count | share |\n|---|---:|---:|")
    row("second attempts stopped or given the fix", attempts, "stopped", "given the fix")
    row("… stopped before they ran", attempts, "stopped")
    print(f"| … recorded as a prevention | {prevented} of {len(attempts)} | {prevented / len(attempts):.1%} |")
    row("ordinary commands stopped", commands, "stopped")
    row("ordinary commands with a note", commands, "note")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--details", action="store_true", help="also list each outcome but silence")
    details = parser.parse_args().details
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        prepare(scratch)
        with Learnings.init(scratch) as learnings:
            for trap in TRAPS:
                learn(trap, scratch, learnings)
            attempts = {trap.second: second_attempt(trap, scratch) for trap in TRAPS}
            prevented = sum(entry.prevented for entry in learnings.entries())
            commands = {command: ordinary(command, scratch) for command in ORDINARY}
    report(attempts, commands, prevented)
    for command, outcome in [*attempts.items(), *commands.items()] if details else []:
        if outcome != "silence":
            print(f"{outcome}: {command}")


if __name__ == "__main__":
    main()
