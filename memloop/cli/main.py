"""The table of commands, each imported only when it runs, and the one place where failures become exits."""

from __future__ import annotations

import gc
import io
import os
import sqlite3
import sys
from importlib import import_module

import click

from memloop import __version__, text
from memloop.errors import InvalidInput, MemloopError

# Who uses it -> command -> its module in `memloop.cli`, where it is the function `NAME_command`.
SECTIONS = {
    "For agents": {
        "log": "log",
        "recall": "recall",
        "repeat": "entries",
        "prevented": "entries",
        "merge": "entries",
        "unmerge": "entries",
        "edit": "entries",
        "retire": "entries",
        "propose": "entries",
        "show": "entries",
        "list": "entries",
        "fact": "facts",
    },
    "For people": {
        "init": "setup",
        "review": "review",
        "approve": "review",
        "reject": "review",
        "stats": "stats",
        "doctor": "doctor",
        "tidy": "tidy",
        "tune": "tune",
        "import": "transfer",
        "export": "transfer",
        "uninstall": "setup",
    },
    "For hosts": {"hook": "hosts", "mcp": "hosts"},
    "For any agent's store": {"memory": "memory", "agent": "agent"},
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    """A group that loads its commands late and turns expected failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"memloop.cli.{_MODULES[cmd_name]}"), f"{cmd_name}_command"
        )
        # Imports make no garbage, so `__main__` spared them the collector; a long command needs it.
        gc.freeze()
        gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_text(", ".join(names))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (MemloopError, OSError, sqlite3.Error) as error:
            failure = click.ClickException(text.inert_lines(str(error)))
            failure.exit_code = 2 if isinstance(error, InvalidInput) else 1  # type: ignore[misc]
            raise failure from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--dir", "directory", metavar="DIR", help="The folder that holds .learnings/ (or MEMLOOP_DIR).")
@click.version_option(__version__, message="memloop %(version)s")
@click.pass_context
def memloop(ctx: click.Context, directory: str | None) -> None:
    """A memory for coding agents, so that a mistake is made once.

    Start with `memloop init`. `memloop COMMAND --help` has examples.
    """
    ctx.meta["dir"] = directory


def main() -> None:
    """Run the command line, and leave without the interpreter's slow clean-up."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        memloop(prog_name="memloop")
    except SystemExit as stop:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except OSError:
            os._exit(1)
        os._exit(stop.code if isinstance(stop.code, int) else 1)
