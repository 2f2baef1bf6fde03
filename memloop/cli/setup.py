"""`init` and `uninstall`: the folder, the snippet, the hosts and the embedding model."""

import os
import shutil
import sys
from collections.abc import Sequence

import click

from memloop import extras, instructions, workspace
from memloop.cli import common
from memloop.cli.common import say
from memloop.errors import InvalidInput
from memloop.hosts import HOSTS, host_named
from memloop.install import installer
from memloop.learnings import Learnings
from memloop.workspace import FOLDER, Workspace


@click.command("init")
@click.option(
    "--host",
    "names",
    multiple=True,
    type=click.Choice(HOSTS, case_sensitive=False),
    metavar="HOST",
    help=f"Install hooks and the skill for {', '.join(HOSTS[:-1])} or {HOSTS[-1]}. Repeatable.",
)
@click.option("--mcp", is_flag=True, help="Register the MCP server with those hosts too.")
@click.option("--snippet", metavar="FILE", help="Add the lines for agents to this instruction file.")
@click.option("--semantic", is_flag=True, help="Download an embedding model and rank by meaning too.")
@click.option("--model", metavar="NAME_OR_FOLDER", help="With --semantic: use this model.")
@common.folder_options
def init_command(names: Sequence[str], mcp: bool, snippet: str | None, semantic: bool, model: str | None) -> None:
    """Create .learnings/ and connect your coding agents to it.

    At a terminal it offers the hosts that it finds, and the snippet. A second run changes nothing.

    \b
    Example:
      memloop init --host claude --host codex --snippet AGENTS.md
    """
    place = Workspace(_root())
    _check_options(place, bool(names), mcp, snippet, semantic, model)
    if not names and not place.personal:
        names = _choose_hosts(place, mcp)
    plan = installer.plan_install(place, names, mcp=mcp)

    existed = place.exists()
    with Learnings.init(place.root) as learnings:
        say(f"{'Using' if existed else 'Created'} {place.folder}")
        plan.apply()
        _show(plan)
        if not place.personal:
            _offer_snippet(place, snippet)
        if semantic:
            _enable_semantic(learnings, model)
    if not place.personal:
        _show_next_steps(place, names, bool(plan.edits))


def _root() -> str:
    if named := common.named_directory():
        return named
    nearest = workspace.find(os.getcwd())
    return nearest.root if nearest else workspace.repository_root(os.getcwd()) or os.getcwd()


def _check_options(
    place: Workspace, hosts: bool, mcp: bool, snippet: str | None, semantic: bool, model: str | None
) -> None:
    """Refuse now what would otherwise fail when half of the work is done."""
    if place.personal and (hosts or mcp or snippet):
        raise InvalidInput("--host, --mcp and --snippet set up a repo; run them there, without --global")
    if model and not semantic:
        raise InvalidInput("--model needs --semantic; pass both")
    if snippet is not None:
        instructions.checked_path(place, snippet)
    if mcp:
        extras.require("mcp")
    if semantic:
        extras.require("semantic")


def _choose_hosts(place: Workspace, mcp: bool) -> list[str]:
    """Without --host: those that the person accepts and, for --mcp, those that are set up already."""
    ready = [found.host for found in installer.installed(place)]
    chosen = ready.copy() if mcp else []
    if common.person_present():
        offered = [name for name in installer.detected(place) if name not in ready]
        chosen += [name for name in offered if common.confirm(f"Set up {host_named(name).title}?")]
    if mcp and not chosen:
        raise InvalidInput("--mcp needs a host to register with; add one, as in --host claude")
    return chosen


def _show(plan: installer.Plan) -> None:
    for edit in plan.edits:
        say(f"  {edit.verb} {edit.name} ({', '.join(edit.labels)})")
    for piece in plan.kept:
        say(f"  kept    {piece.name} (your own version of the {piece.label})")


def _offer_snippet(place: Workspace, target: str | None) -> None:
    if target is None:
        if instructions.has_snippet(place):
            return
        target = instructions.default_target(place)
        say(f"\nThese lines tell agents how to use it:\n\n{instructions.snippet()}\n")
        if not (common.person_present() and common.confirm(f"Add them to {target}?")):
            say(f"To add them: memloop init --snippet {target}")
            return
    existed = os.path.exists(place.inside(target))
    if instructions.add_snippet(place, target):
        say(f"  {'updated' if existed else 'created'} {target} (snippet)")


def _enable_semantic(learnings: Learnings, model: str | None) -> None:
    from memloop.recall import search
    from memloop.store import embeddings

    name = embeddings.fetch(model)
    search.embed(learnings.mirror, _show_progress if sys.stderr.isatty() else None)
    state = "is on" if embeddings.enabled() else "is ready, but MEMLOOP_SEMANTIC turns it off"
    say(f"Semantic ranking with {name} {state}.")


def _show_progress(done: int, total: int) -> None:
    click.echo(f"\rEmbedding entries: {done:,} of {total:,}", err=True, nl=done == total)


def _show_next_steps(place: Workspace, names: Sequence[str], changed: bool) -> None:
    if not names:
        if not installer.installed(place):
            say("Next: memloop init --host HOST brings lessons into your agent's loop.")
        return
    if not changed:
        say("The hosts were set up already.")
    for name in dict.fromkeys(names):
        say(f"{host_named(name).title}: {host_named(name).trust}")
    if not shutil.which("memloop"):
        common.warn("memloop is not on PATH, and the hooks do nothing until it is.")
    say("Commit these files to share the set-up. `memloop doctor` shows whether the hooks run.")


@click.command("uninstall")
@common.folder_options
def uninstall_command() -> None:
    """Take the hooks, skill, MCP server and snippet out of this repo.

    .learnings/ and the rules that were promoted stay.

    \b
    Example:
      memloop uninstall
    """
    place = Workspace(_root())
    plan = installer.plan_uninstall(place)
    had_snippet = instructions.remove_snippet(place)
    plan.apply()
    plan.forget()
    if not plan.edits and not had_snippet:
        say(f"Nothing to take out of {place.root}")
    else:
        say(f"Took memloop out of {place.root}")
    _show(plan)
    for name in had_snippet:
        say(f"  {'updated' if os.path.exists(place.inside(name)) else 'deleted'} {name} (snippet)")
    if place.exists():
        say(f"{FOLDER}/ and any promoted rules stay.")
