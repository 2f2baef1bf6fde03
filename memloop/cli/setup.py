"""`init` and `uninstall`: the folder, the snippet, the hosts and the embedding model."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace

import click

from memloop import extras, git, instructions, progress, workspace
from memloop.cli import common
from memloop.cli.common import say, warn
from memloop.config import ranks_by_meaning
from memloop.errors import InvalidInput
from memloop.hosts import HOSTS, host_named
from memloop.install import installer, permissions, private
from memloop.install.installer import Scope, Wanted
from memloop.install.plan import Plan
from memloop.learnings import Learnings
from memloop.ledger import checks
from memloop.ledger.writing import scaffold
from memloop.transfer import importing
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
@click.option("--allow", is_flag=True, help="Let those hosts run log, recall and their like without asking.")
@click.option("--private", "privately", is_flag=True, help="Set up only this clone, and hide the files from git.")
@click.option("--mcp", is_flag=True, help="Register the MCP server with those hosts too.")
@click.option("--snippet", metavar="FILE", help="Add the lines for agents to this instruction file.")
@click.option("--semantic", is_flag=True, help="Download an embedding model and rank by meaning too.")
@click.option("--model", metavar="NAME_OR_FOLDER", help="With --semantic: use this model.")
@common.folder_options
def init_command(
    names: Sequence[str],
    allow: bool,
    privately: bool,
    mcp: bool,
    snippet: str | None,
    semantic: bool,
    model: str | None,
) -> None:
    """Create .learnings/ and connect your coding agents to it.

    At a terminal it offers the hosts that it finds. A second run only brings the set-up up to date.
    With --global, the hooks go into your own settings and serve every repo.

    \b
    Example:
      memloop init --host claude --host codex --allow
    """
    place, here = _places()
    _check_options(here, privately, mcp, snippet, semantic, model)
    scope = Scope.USER if place.is_global else Scope.PRIVATE if privately or private.is_private(here) else Scope.SHARED
    if scope is Scope.SHARED:
        place = here  # What is to be committed cannot lie in another work tree.
    scaffold.check_not_left_out(place)
    wanted = [Wanted(host_named(name), scope) for name in dict.fromkeys(names)] or _choose_hosts(here, scope)
    if not wanted and (mcp or allow):
        raise InvalidInput(f"{'--mcp' if mcp else '--allow'} needs a host; add one, as in --host claude")
    wanted = [replace(each, mcp=mcp, allow=allow or _offer_rule(here, each)) for each in wanted]
    hiding = scope is Scope.PRIVATE
    plan = installer.plan_private(place, here, wanted, snippet) if hiding else installer.plan_install(here, wanted)

    say(f"{'Using' if place.exists() else 'Created'} {place.folder}")
    untouchable = hiding and private.is_tracked(place, place.folder)
    with Learnings(place) if untouchable else Learnings.init(place.root) as learnings:
        plan.apply()
        _show(plan)
        if snippet is not None:
            _add_snippet(here, snippet)
        elif scope is Scope.SHARED and not wanted and not installer.serving(here):
            _offer_snippet(here)
        for found in checks.exclusions(place):
            say(f"To keep {found.where} off memloop's files, {found.remedy}.")
        if semantic:
            _enable_semantic(learnings, model)
        _show_next_steps(here, wanted, scope, plan, named=bool(names or allow))
        for host, cause, remedy in installer.unread(here, os.getcwd()):
            say(f"{host.title}: {cause}; {remedy}.", fg="yellow")
        for notice in importing.not_imported(learnings):
            say(f"{notice.where} {notice.message}: {notice.remedy}")


def _places() -> tuple[Workspace, Workspace]:
    """The workspace that has the lessons, and the one for the hosts' files.

    They differ in a worktree that borrows the main checkout's `.learnings/`.
    """
    if named := common.named_directory():
        return Workspace(named), Workspace(named)
    found = workspace.find(os.getcwd())
    if found and found.checkout != found.root:
        return found, Workspace(found.checkout)
    here = workspace.nearest(os.getcwd()) or Workspace(workspace.repository_root(os.getcwd()) or os.getcwd())
    return here, here


def _check_options(
    place: Workspace, privately: bool, mcp: bool, snippet: str | None, semantic: bool, model: str | None
) -> None:
    """Refuse now what would otherwise fail when half of the work is done."""
    if place.is_global and (privately or mcp or snippet):
        raise InvalidInput("--private, --mcp and --snippet set up a repo; run them there, without --global")
    if model and not semantic:
        raise InvalidInput("--model needs --semantic; pass both")
    if snippet is not None:
        instructions.checked_path(place, snippet)
    if mcp:
        extras.require("mcp")
    if semantic:
        extras.require("semantic")


def _choose_hosts(here: Workspace, scope: Scope) -> list[Wanted]:
    """Without --host: those that are set up already, and those that the person accepts."""
    ready = installer.installed(here)
    chosen = [
        Wanted(host_named(found.host), found.scope if scope is Scope.SHARED else scope)
        for found in ready
        if found.scope is not Scope.PLUGIN and (found.scope is Scope.USER) == (scope is Scope.USER)
    ]
    for found in ready:
        if found.scope is Scope.PLUGIN and all(found.host != each.host.name for each in chosen):
            chosen.append(Wanted(host_named(found.host), scope, has_plugin=True))
    if common.person_present() and scope is not Scope.USER:
        offered = [host_named(name) for name in installer.detected(here) if all(name != one.host for one in ready)]
        chosen += [Wanted(host, scope) for host in offered if common.confirm(f"Set up {host.title}?")]
    return list(dict.fromkeys(chosen))


def _offer_rule(here: Workspace, wanted: Wanted) -> bool:
    """Whether the person wants the allow rule, where it is needed, missing and has a safe place."""
    host = wanted.host
    rule = installer.allow_rule(host, here, wanted.scope)
    if not (rule and host.asks and common.person_present()) or installer.is_allowed(here, host):
        return False
    say(f"{host.title} asks you before each memloop command. A rule in {rule.name} can allow just these:")
    say(f"  {', '.join(permissions.ALLOWED)}")
    return common.confirm(f"{host.allow_note} Add the rule?".lstrip())


def _show(plan: Plan) -> None:
    for edit in plan.edits:
        say(f"  {edit.verb} {edit.name.removeprefix(plan.workspace.root + os.sep)} ({', '.join(edit.labels)})")
    for piece in plan.kept:
        say(f"  kept    {piece.name} (your own version of the {piece.label})")


def _offer_snippet(place: Workspace) -> None:
    if instructions.has_snippet(place):
        return
    target = instructions.default_target(place)
    say(f"\nThese lines tell agents how to use it:\n\n{instructions.snippet(place)}\n")
    if common.person_present() and common.confirm(f"Add them to {target}?"):
        _add_snippet(place, target)
    else:
        say(f"To add them: memloop init --snippet {target}")


def _add_snippet(place: Workspace, target: str) -> None:
    existed = os.path.exists(place.inside(target))
    if instructions.add_snippet(place, target):
        say(f"  {'updated' if existed else 'created'} {target} (snippet)")


def _enable_semantic(learnings: Learnings, model: str | None) -> None:
    from memloop.recall import search
    from memloop.store import embeddings

    name = embeddings.fetch(model)
    with progress.shown("Embedding entries") as report:
        search.embed(learnings.caught_up(), report)
    state = "is on" if ranks_by_meaning() else "is ready, but MEMLOOP_SEMANTIC turns it off"
    say(f"Semantic ranking with {name} {state}.")


def _show_next_steps(here: Workspace, wanted: list[Wanted], scope: Scope, plan: Plan, *, named: bool) -> None:
    if scope is Scope.PRIVATE:
        for path in private.showing(here, [edit.path for edit in plan.edits]):
            warn(f"git still lists {path}, because a .gitignore asks for it with a `!`.")
    elif scope is Scope.SHARED and private.folder_is_hidden(here):
        say(f"The lessons are hidden from git. To share them, delete {FOLDER}/.gitignore.")
    written = [edit.name for edit in plan.edits if not os.path.isabs(edit.name)]
    if scope is Scope.SHARED and written and (ignored := git.run(here.root, "check-ignore", "--", *written)):
        say(f"git ignores {', '.join(ignored.splitlines())}; teammates get what you add with `git add -f`.")
    if not wanted:
        if scope is not Scope.USER and not installer.serving(here):
            say("Next: memloop init --host HOST brings lessons into your agent's loop.")
        return
    if not plan.edits and not any(each.has_plugin for each in wanted):
        say("The hosts were set up already.")
        if not named:
            return
    for each in wanted:
        say(
            f"{each.host.title}: {'the plugin brings the hooks and the skill.' if each.has_plugin else each.host.trust}"
        )
        _show_rule(here, each)
    if launcher := installer.plugin_command():
        say(f"To decide on rules, run this in your own terminal: {launcher} review")
    elif not shutil.which("memloop"):
        warn("memloop is not on PATH, and the hooks do nothing until it is.")
    last = {
        Scope.SHARED: "Commit these files to share the set-up.",
        Scope.PRIVATE: "Only this clone is set up; `memloop uninstall` undoes it.",
        Scope.USER: f"Global lessons act in every repo. For its own, a repo needs the {FOLDER}/ of `memloop init`.",
    }
    say(f"{last[scope]} `memloop doctor` shows whether the hooks run.")


def _show_rule(here: Workspace, wanted: Wanted) -> None:
    """Say what the person still has to know or do for the agent to run memloop unasked."""
    host = wanted.host
    if host.asks and not host.allow_file:
        say(f"  It asks before each memloop command. {host.allow_note}")
        say("\n".join(f"    {line}" for line in permissions.rule(host)))
    elif host.asks and not installer.is_allowed(here, host):
        command = f"{installer.init_command(host, Scope.PLUGIN if wanted.has_plugin else wanted.scope)} --allow"
        say(f"  It asks before each memloop command. To allow log, recall and their like: {command}")
    elif wanted.allow and host.allow_note:
        say(f"  The allow rule: {host.allow_note}")
    for problem, remedy in installer.overriding_rules(here, host):
        say(f"  {problem}; {remedy}.")


@click.command("uninstall")
@common.folder_options
def uninstall_command() -> None:
    """Take the hooks, skill, allow rule, MCP server and snippet out of this repo.

    .learnings/ and the rules that were promoted stay. With --global, it takes them out of your own settings.

    \b
    Example:
      memloop uninstall
    """
    _, place = _places()
    plan = installer.plan_uninstall(place)
    snippet = instructions.has_snippet(place)
    of_the_team = snippet and private.is_private(place) and private.is_tracked(place, place.inside(snippet))
    had_snippet = [] if of_the_team else instructions.remove_snippet(place)
    plan.apply()
    where = "your own settings" if place.is_global else place.root
    if not plan.edits and not had_snippet:
        say(f"Nothing to take out of {where}")
    else:
        say(f"Took memloop out of {where}")
    _show(plan)
    for name in had_snippet:
        say(f"  {'updated' if os.path.exists(place.inside(name)) else 'deleted'} {name} (snippet)")
    if place.exists():
        hidden = " It is still hidden from git." if private.folder_is_hidden(place) else ""
        say(f"{FOLDER}/ and any promoted rules stay.{hidden}")
    if left := dict.fromkeys(found.host for found in installer.installed(place) if found.scope is Scope.USER):
        say(f"Your own settings still have hooks for {', '.join(left)}; `memloop uninstall --global` takes them out.")
    for found in installer.installed(place):
        if found.scope is Scope.PLUGIN:
            say(f"{host_named(found.host).title} still has the plugin, whose hooks act here; remove it in that host.")
