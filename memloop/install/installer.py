"""Setting hosts up, taking memloop out again, and finding what is set up."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memloop.errors import MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.hosts.base import Host
from memloop.install import hosts, permissions, private
from memloop.install.hooks import Hooks
from memloop.install.hosts import Scope
from memloop.install.pieces import Piece
from memloop.install.plan import Plan, path_of, source_of
from memloop.workspace import Workspace


@dataclass(frozen=True)
class Wanted:
    """What `init` is to give one host, besides its hooks."""

    host: Host
    scope: Scope = Scope.SHARED
    mcp: bool = False
    allow: bool = False

    def pieces(self, workspace: Workspace) -> list[Piece]:
        found: list[Piece | None] = [*hosts.hooks(self.host, workspace, self.scope)]
        if self.scope is not Scope.USER:  # A skill of the user's would cost tokens in repos without lessons.
            found.append(hosts.skill(self.host))
        if self.mcp:
            found.append(hosts.server(self.host, workspace))
        if self.allow:
            found.append(hosts.rule(self.host, workspace, self.scope))
        return [piece for piece in found if piece]


def plan_install(workspace: Workspace, wanted: Iterable[Wanted]) -> Plan:
    """The edits that set the hosts up."""
    plan = Plan(workspace)
    for each in wanted:
        for piece in each.pieces(workspace):
            plan.add(piece)
    return plan


def plan_private(workspace: Workspace, wanted: Iterable[Wanted], also_hidden: Iterable[str] = ()) -> Plan:
    """The edits that set the hosts up and hide their files from git. It refuses to change a tracked file."""
    plan = Plan(workspace)
    hidden = [workspace.inside(name) for name in also_hidden]
    for each in wanted:
        for piece in each.pieces(workspace):
            if os.path.isabs(piece.name):
                plan.add(piece)
            elif not private.is_tracked(workspace, path := path_of(workspace, piece.name)):
                plan.add(piece)
                hidden.append(path)
            elif not _holds(workspace, piece) and piece.label != "skill":
                way_out = f"use `memloop init --global --host {each.host.name}` for the hooks"
                raise MemloopError(
                    f"{each.host.title} has no place in a repo for the {piece.label} but {piece.name}, which git "
                    f"tracks; {'leave out --mcp' if piece.label == 'MCP server' else way_out}. Nothing was changed"
                )
    plan.add(private.required_exclusion(workspace, list(dict.fromkeys(hidden))))
    return plan


def plan_uninstall(workspace: Workspace) -> Plan:
    """The edits that take out whatever `init` can have put in. Of a private set-up, only that is taken out."""
    plan = Plan(workspace)
    exclusion = private.exclusion(workspace, []) if private.is_private(workspace) else None
    for piece in _possible_pieces(workspace):
        if workspace.personal and isinstance(piece, permissions.AllowFile):
            piece.holder = ""  # whichever repo wanted it
        shared = (
            exclusion and _holds(workspace, piece) and private.is_tracked(workspace, path_of(workspace, piece.name))
        )
        if not shared:
            plan.remove(piece)
    if exclusion:
        plan.remove(exclusion)
    return plan


def _possible_pieces(workspace: Workspace) -> Iterator[Piece]:
    for host in map(host_named, HOSTS):
        for scope in [Scope.USER] if workspace.personal else _repo_scopes(host):
            yield from Wanted(host, scope, allow=True).pieces(workspace)
        if not workspace.personal:
            yield from hosts.servers(host)


def _repo_scopes(host: Host) -> list[Scope]:
    """The scopes for which the host has a file of hooks in a repo."""
    return [Scope.SHARED, Scope.PRIVATE] if host.private_hooks_file else [Scope.SHARED]


def detected(workspace: Workspace) -> list[str]:
    """The hosts that are on PATH, or have a folder in the workspace."""
    return [name for name in HOSTS if shutil.which(name) or os.path.isdir(os.path.join(workspace.root, f".{name}"))]


def is_allowed(workspace: Workspace, host: Host) -> bool:
    """Whether the allow rule stands in a file that the host reads here."""
    rules = [hosts.rule(host, workspace, scope) for scope in Scope]
    return any(rule and _holds(workspace, rule) for rule in rules)


def init_command(host: Host, scope: Scope) -> str:
    """The command that brings the host's set-up in `scope` up to date, where it is."""
    options = {Scope.SHARED: f" --host {host.name}", Scope.PRIVATE: "", Scope.USER: f" --global --host {host.name}"}
    return f"memloop init{options[scope]}"


def overriding_rules(workspace: Workspace, host: Host) -> list[tuple[str, str]]:
    """The user's settings that defeat the allow rule, as problems with their remedies."""
    names = [hosts.placed(host, host.hooks_file, scope) for scope in (Scope.SHARED, Scope.USER)]
    return [
        (f"{found[1]} in {name} denies other commands, whatever our rule allows", "delete it, or make it a policy")
        for name in names
        if host.overriding_rule and (found := re.search(host.overriding_rule, source_of(workspace, name)))
    ]


@dataclass
class Installation:
    """How one host is set up in one scope. Each problem comes with its remedy."""

    host: str
    scope: Scope
    events: list[str] = field(default_factory=list)
    mcp: bool = False
    problems: list[tuple[str, str]] = field(default_factory=list)


def installed(workspace: Workspace) -> list[Installation]:
    """The hooks that run memloop in this workspace, the user's own among them."""
    return [
        found
        for host in map(host_named, HOSTS)
        for scope in [*([] if workspace.personal else _repo_scopes(host)), Scope.USER]
        if (found := _inspect(workspace, host, scope))
    ]


def _inspect(workspace: Workspace, host: Host, scope: Scope) -> Installation | None:
    hooks, server = hosts.hooks(host, workspace, scope), hosts.server(host, workspace)
    if not hooks or not _holds(workspace, hooks[0]):
        return None
    found = Installation(host.name, scope, [event for event, _ in host.events])
    found.mcp = bool(scope is not Scope.USER and server and _holds(workspace, server))
    again = f"run `{init_command(host, scope)}`"
    for piece in Wanted(host, scope, found.mcp).pieces(workspace):
        source = source_of(workspace, piece.name)
        try:
            if isinstance(piece, Hooks):
                found.events = piece.events(source)
                for event in piece.changed_by_the_user(source):
                    problem = f"{piece.name} has its own matcher for {event}, so memloop may miss some tools"
                    found.problems.append((problem, f"to go back to the usual one, delete that hook and {again}"))
            if piece.add(source, {}) != source:
                state = "incomplete or out of date" if source else "missing"
                found.problems.append((f"{piece.name} ({piece.label}) is {state}", again))
        except ValueError as error:
            problem = f"{piece.name} ({piece.label}) cannot be read: {error}"
            found.problems.append((problem, f"correct it, then {again}"))
    return found


def _holds(workspace: Workspace, piece: Piece) -> bool:
    """Whether the piece is in its file. A broken file that names memloop is taken to hold it."""
    source = source_of(workspace, piece.name)
    try:
        return piece.present(source)
    except ValueError:
        return "memloop" in source
