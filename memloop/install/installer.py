"""Setting hosts up, taking memloop out again, and finding what is set up."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

import memloop
from memloop.errors import InvalidInput, MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.hosts.base import Host
from memloop.install import permissions, private
from memloop.install.pieces import MARKER, Hooks, JsonServer, OwnFile, Piece, TomlServer, UnmarkedFile
from memloop.install.plan import Plan, path_of, source_of
from memloop.workspace import FOLDER, Workspace, common_directory, repository_root


class Scope(Enum):
    """Whom a set-up serves."""

    SHARED = "everyone who clones the repo"
    PRIVATE = "this clone"
    USER = "all the user's repos"
    PLUGIN = "the repos in which the host has memloop's plugin enabled"


def _placed(host: Host, name: str, scope: Scope) -> str:
    """Where the host keeps, for `scope`, the file that has this name in a shared set-up."""
    if scope is Scope.USER:
        return host.user_file(name)
    if scope is Scope.PRIVATE and name == host.hooks_file:
        return host.private_hooks_file or name
    return name


def _hooks(host: Host, workspace: Workspace, scope: Scope) -> list[Piece]:
    """The entries in the host's settings, or the files of its plugin."""
    name = _placed(host, host.hooks_file, scope)
    if not host.plugin:
        return [Hooks(name, host)]
    parts = _assets_in(host.plugin)
    if not parts:
        return [OwnFile(name, "plugin", host.plugin)]
    data = [part for part in parts if part.endswith(".json")]
    found: list[Piece] = [
        OwnFile(f"{name}/{part}", "plugin", f"{host.plugin}/{part}") for part in parts if part not in data
    ]
    script = source_of(workspace, found[0].name)
    if script and MARKER not in script:
        return found  # The user has made the plugin their own.
    return found + [UnmarkedFile(f"{name}/{part}", "plugin", f"{host.plugin}/{part}", bool(script)) for part in data]


def _assets_in(folder: str) -> list[str]:
    """The files of a folder in `assets/`, which a wheel carries inside the package and a checkout beside it."""
    paths = [os.path.join(memloop.__path__[0], parent, "assets", folder) for parent in (".", "..")]
    return next((sorted(os.listdir(path)) for path in paths if os.path.isdir(path)), [])


def allow_rule(host: Host, workspace: Workspace, scope: Scope) -> Piece | None:
    """The allow rule, if the host has a safe place for it."""
    if not host.allow_file:
        return None
    name = _placed(host, host.allow_file, Scope.USER if host.allow_in_home else scope)
    if name.endswith(".json"):
        return permissions.AllowList(name, permissions.rule(host))
    return permissions.AllowFile(name, permissions.rule(host), workspace.root if host.allow_in_home else "")


def _servers(host: Host) -> list[Piece]:
    """The MCP server, in each file that the host may keep it in."""
    entry, header = dict(host.mcp_entry), dict(host.mcp_header)
    return [
        TomlServer(name, entry) if name.endswith(".toml") else JsonServer(name, host.mcp_section, entry, header)
        for name in host.mcp_files
    ]


def _server(host: Host, workspace: Workspace) -> Piece | None:
    """The MCP server, in the last of the host's files that exists, or else in the first."""
    options = _servers(host)
    existing = [piece for piece in options if os.path.lexists(os.path.join(workspace.root, piece.name))]
    return next(iter(existing[-1:] or options), None)


@dataclass(frozen=True)
class Wanted:
    """What `init` is to give one host, besides its hooks."""

    host: Host
    scope: Scope = Scope.SHARED
    mcp: bool = False
    allow: bool = False
    has_plugin: bool = False  # which brings the hooks and the skill

    def pieces(self, workspace: Workspace) -> list[Piece]:
        found: list[Piece | None] = [] if self.has_plugin else [*_hooks(self.host, workspace, self.scope)]
        # A skill of the user's would cost tokens in repos without lessons.
        if self.scope is not Scope.USER and not self.has_plugin:
            found.append(OwnFile(f"{self.host.skills}/memloop/SKILL.md", "skill", "skill/SKILL.md"))
        if self.mcp:
            found.append(_server(self.host, workspace))
        if self.allow:
            found.append(allow_rule(self.host, workspace, self.scope))
        return [piece for piece in found if piece]


def plan_install(workspace: Workspace, wanted: Iterable[Wanted]) -> Plan:
    """The edits that set the hosts up."""
    plan = Plan(workspace)
    for each in wanted:
        for piece in each.pieces(workspace):
            plan.add(piece)
    return plan


def plan_private(lessons: Workspace, workspace: Workspace, wanted: Iterable[Wanted], snippet: str | None) -> Plan:
    """The edits that set the hosts up, and hide their files and the `lessons` from git. No tracked file is changed."""
    if snippet and private.is_tracked(workspace, workspace.inside(snippet)):
        raise InvalidInput(f"git tracks {snippet}, and this set-up is private; name a new file, as CLAUDE.local.md")
    plan = Plan(workspace)
    hidden = [workspace.inside(snippet)] if snippet else []
    if not private.is_tracked(lessons, lessons.folder):
        # Both, since `git clean -x` deletes the folder's own ignore file, and `uninstall` takes out the other.
        hidden.append(workspace.inside(FOLDER))
        plan.add(private.folder_ignore(lessons))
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
        if workspace.is_global and isinstance(piece, permissions.AllowFile):
            piece.holder = ""  # whichever repo wanted it
        shared = (
            exclusion and _holds(workspace, piece) and private.is_tracked(workspace, path_of(workspace, piece.name))
        )
        if not shared:
            plan.remove(piece)
    if exclusion:
        plan.remove(exclusion)
        if workspace.exists() and not private.is_tracked(workspace, workspace.folder):
            plan.add(private.folder_ignore(workspace))  # `git clean` may have taken it.
    return plan


def _possible_pieces(workspace: Workspace) -> Iterator[Piece]:
    for host in map(host_named, HOSTS):
        for scope in [Scope.USER] if workspace.is_global else _repo_scopes(host):
            yield from Wanted(host, scope, allow=True).pieces(workspace)
        if not workspace.is_global:
            yield from _servers(host)


def _repo_scopes(host: Host) -> list[Scope]:
    """The scopes for which the host has a file of hooks in a repo."""
    return [Scope.SHARED, Scope.PRIVATE] if host.private_hooks_file else [Scope.SHARED]


def detected(workspace: Workspace) -> list[str]:
    """The hosts that are on PATH, or have a folder in the workspace."""
    return [name for name in HOSTS if shutil.which(name) or os.path.isdir(os.path.join(workspace.root, f".{name}"))]


def is_allowed(workspace: Workspace, host: Host) -> bool:
    """Whether the allow rule stands in a file that the host reads here."""
    rules = [allow_rule(host, workspace, scope) for scope in Scope]
    return any(rule and _holds(workspace, rule) for rule in rules)


def plugin_command() -> str:
    """The plugin's launcher as the person must type it, if that is what runs and no memloop is installed."""
    launcher = os.environ.get("MEMLOOP_PLUGIN", "")
    return shlex.quote(launcher) if os.path.isabs(launcher) else ""


def init_command(host: Host, scope: Scope) -> str:
    """The command that brings the host's set-up in `scope` up to date, where it is."""
    options = {Scope.SHARED: f" --host {host.name}", Scope.USER: f" --global --host {host.name}"}
    return f"memloop init{options.get(scope, '')}"


def overriding_rules(workspace: Workspace, host: Host) -> list[tuple[str, str]]:
    """The user's settings that defeat the allow rule, as problems with their remedies."""
    names = [_placed(host, host.hooks_file, scope) for scope in (Scope.SHARED, Scope.USER)]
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
    problems: list[tuple[str, str]] = field(default_factory=list)


def installed(workspace: Workspace) -> list[Installation]:
    """The hooks that run memloop in this workspace, the user's own and the plugin's among them."""
    found = [
        _inspect(workspace, host, scope)
        for host in map(host_named, HOSTS)
        for scope in [*([] if workspace.is_global else _repo_scopes(host)), Scope.USER]
        if _placed(host, host.hooks_file, scope) in host.files_with_hooks(workspace.root)
    ]
    for host in map(host_named, HOSTS):
        if host.has_plugin(workspace.root):
            found.append(Installation(host.name, Scope.PLUGIN, [event for event, _ in host.events]))
    return found


def serving(workspace: Workspace) -> list[Installation]:
    """Like `installed`, with the hooks that a host takes from the main checkout."""
    found, main = installed(workspace), _main_checkout(workspace)
    for other in installed(main) if main else []:
        is_new = all((one.host, one.scope) != (other.host, other.scope) for one in found)
        # Codex looks there only from a worktree that has a folder of its own for it.
        looks = other.scope is Scope.PRIVATE or os.path.isdir(os.path.join(workspace.root, f".{other.host}"))
        if is_new and looks and _hooks_file(other) == host_named(other.host).main_hooks_file:
            found.append(other)
    return found


def unread(workspace: Workspace, start: str) -> Iterator[tuple[Host, str, str]]:
    """The hosts that will not find their hooks if they start in `start`, each with the cause and the remedy."""
    found, main = serving(workspace), _main_checkout(workspace)
    is_below = os.path.realpath(start).startswith(workspace.root + os.sep)
    for host in map(host_named, dict.fromkeys(one.host for one in found)):
        if any(one.host == host.name and one.scope in (Scope.USER, Scope.PLUGIN) for one in found):
            continue
        everywhere = f"or run `{init_command(host, Scope.USER)}`"
        names = {_hooks_file(one) for one in found if one.host == host.name}
        if main and host.main_hooks_file == host.hooks_file and host.hooks_file not in host.files_with_hooks(main.root):
            cause = "in a linked worktree it reads the hooks of the main checkout, which has none"
            yield host, cause, f"run `{init_command(host, Scope.SHARED)}` in {main.root}, {everywhere}"
        elif is_below and not host.looks_upward and host.main_hooks_file not in names:
            cause = f"started in this subfolder, it does not read {host.hooks_file}, so no hook runs"
            yield host, cause, f"start it in {workspace.root}, {everywhere}"


def next_step(workspace: Workspace, host: Host, scope: Scope) -> str:
    """What the person must do for the hooks to run."""
    anywhere = host.looks_upward or _placed(host, host.hooks_file, scope) == host.main_hooks_file
    if anywhere or scope in (Scope.USER, Scope.PLUGIN):
        return host.trust
    return f"{host.trust} It reads these hooks only if you start it in {workspace.root}, not in a subfolder."


def _hooks_file(found: Installation) -> str:
    host = host_named(found.host)
    return _placed(host, host.hooks_file, Scope.USER if found.scope is Scope.PLUGIN else found.scope)


def _main_checkout(workspace: Workspace) -> Workspace | None:
    """What stands for a linked worktree's workspace in the main checkout."""
    top = repository_root(workspace.root)
    main, name = os.path.split(common_directory(top) if top else "")
    is_linked = name == ".git" and main != top
    return Workspace(os.path.join(main, os.path.relpath(workspace.root, top))) if is_linked else None


def _inspect(workspace: Workspace, host: Host, scope: Scope) -> Installation:
    server = _server(host, workspace)
    found = Installation(host.name, scope, [event for event, _ in host.events])
    mcp = bool(scope is not Scope.USER and server and _holds(workspace, server))
    again = f"run `{init_command(host, scope)}`"
    for piece in Wanted(host, scope, mcp).pieces(workspace):
        source = source_of(workspace, piece.name)
        try:
            if isinstance(piece, Hooks):
                found.events = piece.events(source)
            if piece.add(source) != source:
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
