"""The command line as a process: the table of commands, each imported only when it runs, and how failures exit."""

import _sqlite3 as sqlite3
import errno
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module

import click

from memloop import workspace
from memloop.cli.common import warn
from memloop.errors import InvalidInput, MemloopError
from memloop.version import __version__

_HELP = """\
Usage: memloop [--dir DIR] COMMAND [ARGS]...

A memory for coding agents, so that a mistake is made once.

For agents:
  log, remember, recall    Keep a lesson, or what the user said; find it again
  repeat, prevented        Count that it happened again, or was avoided
  merge, unmerge           Join two entries that are one lesson; undo that
  edit, retire, propose    Correct a lesson; put it away; stage it as a rule
  show, list, move, fact   One entry; all; to the team or to you; exact facts

For people:
  init, uninstall          Set this repo and its coding agents up; undo that
  review, approve, reject  Decide which lessons become rules
  brief, stats, doctor     What agents start with; is it working; is it broken?
  check                    Do the changes break a rule? Also for CI
  tidy, tune               Archive what is old; fit recall to its history
  import, export           Take lessons in; hand them to other tools

For hosts and other agents:
  hook, mcp                What a coding agent calls by itself
  memory, agent            Any agent's experience store; agents that check code

`memloop COMMAND --help` has an example. `memloop --version` has the version.
"""
# Each command is the function `NAME_command` of its module in `memloop`.
_COMMANDS = {
    "cli.log": ["log", "remember"],
    "cli.recall": ["recall", "brief"],
    "cli.entries": ["repeat", "prevented", "merge", "unmerge", "edit", "retire", "move", "propose", "show", "list"],
    "cli.facts": ["fact"],
    "cli.setup": ["init", "uninstall"],
    "cli.review": ["review", "approve", "reject", "tidy"],
    "cli.stats": ["stats", "tune"],
    "cli.check": ["check"],
    "cli.doctor": ["doctor"],
    "cli.transfer": ["import", "export"],
    "cli.hosts": ["hook", "mcp"],
    "cli.memory": ["memory"],
    "agents.cli": ["agent"],
}
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names}


def run(command: Callable[[], object]) -> None:
    """Run `command`, and leave without the interpreter's slow clean-up."""
    streams = [stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = exit_code(command)
        for stream in streams:
            stream.flush()
    except OSError:  # There is no way left to say so.
        code = 1
    os._exit(code)


def exit_code(command: Callable[[], object]) -> int:
    """Run `command`. A failure that is no bug of ours is told in one line."""
    try:
        command()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except KeyboardInterrupt:
        warn("\nAborted!")
        return 1
    except MemoryError:
        warn("Error: there is too little memory for this input; send it in smaller parts")
        return 1
    except (MemloopError, OSError, sqlite3.Error) as error:
        if not _is_closed_pipe(error):
            warn(f"Error: {_sandbox_refusal(error) or error}")
        return 2 if isinstance(error, InvalidInput) else 1
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Whether the reader of our output has gone. Windows calls that an invalid argument, and names no file."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)


def _sandbox_refusal(error: Exception) -> str:
    """The message for an agent that may not write the user's own lessons; empty for any other error."""
    from memloop.hosts import HOSTS, host_named

    cause = error if isinstance(error, OSError) else error.__cause__
    if not isinstance(cause, OSError) or cause.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
        return ""
    running = [host for host in map(host_named, HOSTS) if any(map(os.environ.get, host.variables.split()))]
    repo = workspace.find(os.getcwd()) if running else None
    places = {os.path.realpath(workspace.user_folder()): "the home folder"}
    places |= {os.path.dirname(repo.clone_folder): ".git/"} if repo and repo.clone_folder else {}
    folder = next((folder for folder in places if folder in str(error)), "")
    if not folder or not running:
        return ""
    setting = running[0].writable_folders or "the folders that its sandbox may write"
    return (
        f"cannot write {folder}: {cause.strerror}. {running[0].title}'s sandbox keeps commands out of "
        f"{places[folder]}; ask to run this one outside it, or have the user add that folder to {setting}"
    )


class Commands(click.Group):
    """A group that loads its commands late."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"memloop.{_MODULES[cmd_name]}"), f"{cmd_name}_command")
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(_HELP)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--dir", "directory", metavar="DIR", help="The folder that holds .learnings/ (or MEMLOOP_DIR).")
@click.version_option(__version__, message="memloop %(version)s")
@click.pass_context
def memloop(ctx: click.Context, directory: str | None) -> None:
    """A memory for coding agents, so that a mistake is made once."""
    ctx.meta["dir"] = directory


def main() -> None:
    """Run the command line, and exit."""
    # On Windows, click would put the values of variables and the names of files into a lesson's text.
    run(lambda: memloop(prog_name="memloop", windows_expand_args=False))
