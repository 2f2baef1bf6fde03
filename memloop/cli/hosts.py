"""The commands that a coding agent's host runs: `hook` and `mcp`."""

import os

import click

from memloop import extras
from memloop.cli import common


@click.command("hook")
@click.argument("host")
@click.argument("event", required=False)
def hook_command(host: str, event: str | None) -> None:
    """Answer one hook event of HOST, read as JSON from standard input.

    `memloop init --host` installs the calls. HOST is claude, codex, gemini, copilot, opencode, cursor or openclaw,
    and EVENT is that host's own name for the event. It always exits 0; `memloop doctor` shows its errors.

    \b
    Example:
      memloop hook claude PreToolUse < event.json
    """
    from memloop.hooks.hook import run

    run([host, event] if event else [host])


@click.command("mcp")
@common.folder_options
def mcp_command() -> None:
    """Serve the learnings over MCP, on standard input and output.

    The tools are recall, log, remember, repeat, prevented, merge, memorize_fact and get_facts.
    `memloop init --host HOST --mcp` registers the server.

    \b
    Example:
      memloop mcp --dir ~/src/shop
    """
    extras.require("mcp")
    from memloop.mcp import serve

    if common.wants_global():
        common.open_learnings().close()  # which makes the user's own folder on first use
    serve(common.named_directory() or os.getcwd())
