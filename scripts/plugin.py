"""Runs memloop from the plugin's own source, and fetches its dependencies once. bin/memloop starts this.

Every hook passes through here, so what only the set-up needs is imported late. Hooks work without the dependencies.
"""

import os
import sys
from zlib import crc32

REQUIREMENTS = ("click>=8.2", "rapidfuzz>=3.0")
WAIT = 3  # seconds that the start of a conversation waits for them; the download goes on after that

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def main(data: str, arguments: list[str]) -> None:
    # rapidfuzz is compiled for one version of Python.
    packages = os.path.join(data, f"{sys.implementation.cache_tag}-{crc32(' '.join(REQUIREMENTS).encode()):08x}")
    sys.path[:0] = [ROOT, packages]
    os.environ["PYTHONPATH"] = os.pathsep.join([ROOT, packages])  # for the catch-up in the background
    link, launcher = os.path.join(data, "memloop"), os.path.join(ROOT, "bin", "memloop")
    if arguments[:1] == ["start-plugin"]:
        start(arguments[1], packages, link, launcher)
        return
    if arguments[:1] != ["hook"] and not os.path.isdir(packages):
        fetch(packages)
        sys.path_importer_cache.pop(packages, None)  # where Python noted that the folder was missing
    os.environ["MEMLOOP_PLUGIN"] = link if os.path.exists(link) else launcher
    sys.argv = ["memloop", *arguments]
    from memloop.__main__ import main as run

    run()


def start(host: str, packages: str, link: str, launcher: str) -> None:
    """A conversation starts: begin the set-up if it is due, and print what the person and the agent need to know."""
    import json
    import shlex
    import shutil

    from memloop import workspace

    if os.environ.get("MEMLOOP_OFF", "0") not in ("", "0"):
        return
    is_new = not os.path.lexists(link)
    command = shlex.quote(link if point(link, launcher) else launcher)
    notices, answer = [], {}
    if is_new:
        init = "/memloop:init" if host == "claude" else f"`{command} init`"
        notices.append(
            f"memloop acts in each repo that has a .learnings/, which {init} creates. "
            f"To decide on rules, run `{command} review` in your own terminal."
        )
    if not os.path.isdir(packages) and (trouble := fetch_in_background(launcher)):
        notices.append(trouble)
    if notices:
        answer["systemMessage"] = "\n".join(notices)
    if workspace.find(os.getcwd()) and not shutil.which("memloop"):
        # Every message names the command as `memloop`, and those for the person reach them through the agent.
        if host == "claude":  # It puts the plugin's bin/ on the agent's PATH only.
            context = f"`memloop` is on your PATH but not the user's. When they must run it, give them {command}."
        else:
            context = f"`memloop` is not on PATH here. You and the user run {command} in its place."
        answer["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": context}
    if answer:
        print(json.dumps(answer))


def point(link: str, launcher: str) -> bool:
    """Make `link` lead to this launcher, whose own path changes with each version. False if that cannot be done."""
    try:
        os.symlink(launcher, new := f"{link}.{os.getpid()}")
        os.replace(new, link)
    except OSError:
        return False
    return True


def fetch_in_background(launcher: str) -> str:
    """Start a command, which fetches the dependencies. Returns what to tell the person if they are not soon there."""
    import subprocess
    import tempfile

    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": errors}
        try:
            subprocess.Popen(["sh", launcher, "--version"], start_new_session=True, **quiet).wait(WAIT)
        except subprocess.TimeoutExpired:
            return "memloop is downloading its two dependencies in the background. If this recurs, check the network."
        errors.seek(0)
        return errors.read().removeprefix("Error: ").strip()


def fetch(packages: str) -> None:
    """Install the dependencies, all or nothing. Exits with the cause if that fails."""
    import shutil
    import subprocess
    import tempfile
    from importlib.util import find_spec

    if find_spec("pip"):
        install = [sys.executable, "-I", "-m", "pip", "install", "--retries", "1", "--timeout", "15", "--no-user"]
    elif uv := shutil.which("uv"):
        install = [uv, "pip", "install", "--python", sys.executable]
    else:
        sys.exit(f"Error: memloop needs pip or uv to fetch its dependencies, and {sys.executable} has no pip.")
    data = os.path.dirname(packages)
    try:
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            # It runs away from the repo, whose settings could name another index.
            command = [*install, "--quiet", "--only-binary", ":all:", "--target", "new", *REQUIREMENTS]
            environment = os.environ | {"PIP_REQUIRE_VIRTUALENV": "0"}
            done = subprocess.run(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
            if done.returncode == 0:
                os.rename(os.path.join(scratch, "new"), packages)
                return
        from memloop.redact import redact

        last_line = redact(done.stderr.decode(errors="replace")).strip().rpartition("\n")[2]
        cause = f"Is the network away? The installer said: {last_line}"
    except OSError as error:
        cause = f"{data} cannot be written: {error.strerror}"
    if not os.path.isdir(packages):  # Another process may have been quicker.
        sys.exit(
            "Error: memloop could not download click and rapidfuzz. Its hooks work without them, but its commands "
            f"do not. It tries again at the next command or conversation. {cause}"
        )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
