"""The scenes of `demo.sh`, which gives this a throw-away HOME to play in."""

import json
import os
import pty
import subprocess
from pathlib import Path

FIXED = "git push -u origin HEAD"
LOG = f'memloop log error "git push" "the current branch has no upstream branch" "run {FIXED}"'


def scene(title):
    print(f"\n# {title}", flush=True)


def run(command, lines=6):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"$ {command}", *done.stdout.splitlines()[:lines], sep="\n", flush=True)
    return done


def succeed(command, lines=6):
    run(command, lines).check_returncode()


def quietly(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


def hook(event, command, **more):
    """Send what Claude Code sends around a shell command. Returns what the model would read."""
    payload = {
        "session_id": "demo",
        "cwd": os.getcwd(),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    reply = subprocess.check_output(["memloop", "hook", "claude", event], input=json.dumps(payload | more), text=True)
    return json.loads(reply or "{}").get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def review_and_press(key):
    """Stand in for the person, on a real terminal."""
    ours, theirs = pty.openpty()
    review = subprocess.Popen(["memloop", "review"], stdin=theirs, stdout=theirs, stderr=theirs)
    screen = b""
    while b"[q]uit" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, key.encode())
    if review.wait(timeout=60):
        raise SystemExit("review failed")
    print("$ memloop review", (screen + os.read(ours, 4096)).decode().replace("\r", ""), sep="\n", end="")


def main():
    os.chdir(Path.home())
    quietly("git config --global user.name demo && git config --global user.email demo@example.invalid")
    quietly("git init --bare origin.git && git clone origin.git shop")
    os.chdir("shop")
    quietly("memloop init && git commit --allow-empty -m start")

    for number in (1, 2, 3):
        scene(f"Run {number}: an agent with no memory pushes a new branch, fails, and logs it.")
        quietly(f"git checkout -b feature-{number}")
        if run("git push", lines=1).returncode == 0:
            raise SystemExit("git push was meant to fail")
        succeed(LOG)
    scene("Three logs are one line, and one rule waits.")
    succeed("grep -h upstream .learnings/errors.md .learnings/promotion-queue.md")

    scene("A person approves the rule with one key.")
    review_and_press("a")
    succeed("cat AGENTS.md")

    scene("Run 4, with hooks: the agent is about to run `git push` again, and reads this instead.")
    quietly("git checkout -b feature-4")
    print(hook("PreToolUse", "git push"))
    hook("PreToolUse", FIXED)
    succeed(FIXED)
    hook("PostToolUse", FIXED, tool_response={"stdout": "", "stderr": ""})

    scene("The prevention was counted without a call. Recall finds the lesson, and other tools can read it.")
    succeed('memloop recall "publish my new branch"')
    succeed("memloop list --json")
    succeed("memloop export")


if __name__ == "__main__":
    main()
