"""The pieces that set one host up, made from what its file in `hosts/` says."""

import os
from enum import Enum

import memloop
from memloop.hosts.base import Host
from memloop.install import permissions
from memloop.install.hooks import Hooks
from memloop.install.pieces import MARKER, JsonServer, OwnFile, Piece, TomlServer, UnmarkedFile
from memloop.install.plan import source_of
from memloop.workspace import Workspace


class Scope(Enum):
    """Whom a set-up serves."""

    SHARED = "everyone who clones the repo"
    PRIVATE = "this clone"
    USER = "all the user's repos"


def placed(host: Host, name: str, scope: Scope) -> str:
    """Where the host keeps, for `scope`, the file that has this name in a shared set-up."""
    if scope is Scope.USER:
        return host.user_file(name)
    if scope is Scope.PRIVATE and name == host.hooks_file:
        return host.private_hooks_file or name
    return name


def hooks(host: Host, workspace: Workspace, scope: Scope) -> list[Piece]:
    """The entries in the host's settings, or the files of its plugin. The first is the one that runs memloop."""
    if not host.hooks_file:
        return []
    name = placed(host, host.hooks_file, scope)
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


def skill(host: Host) -> Piece:
    return OwnFile(f"{host.skills}/memloop/SKILL.md", "skill", "skill/SKILL.md")


def rule(host: Host, workspace: Workspace, scope: Scope) -> Piece | None:
    """The allow rule, if the host has a safe place for it."""
    if not host.allow_file:
        return None
    name = placed(host, host.allow_file, Scope.USER if host.allow_in_home else scope)
    if name.endswith(".json"):
        return permissions.AllowList(name, permissions.rule(host))
    return permissions.AllowFile(name, permissions.rule(host), workspace.root if host.allow_in_home else "")


def servers(host: Host) -> list[Piece]:
    """The MCP server, in each file that the host may keep it in."""
    entry, header = dict(host.mcp_entry), dict(host.mcp_header)
    return [
        TomlServer(name, entry) if name.endswith(".toml") else JsonServer(name, host.mcp_section, entry, header)
        for name in host.mcp_files
    ]


def server(host: Host, workspace: Workspace) -> Piece | None:
    """The MCP server, in the last of the host's files that exists, or else in the first."""
    options = servers(host)
    existing = [piece for piece in options if os.path.lexists(os.path.join(workspace.root, piece.name))]
    return next(iter(existing[-1:] or options), None)
