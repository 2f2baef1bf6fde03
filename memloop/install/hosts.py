"""The pieces that set one host up, made from what its file in `hosts/` says."""

import os

from memloop.hosts.base import Host
from memloop.install.pieces import Hooks, JsonServer, OwnFile, Piece, TomlServer
from memloop.workspace import Workspace


def hooks(host: Host) -> Piece | None:
    """The entries in the host's settings, or the plugin, that run memloop."""
    if host.plugin:
        return OwnFile(host.hooks_file, "plugin", host.plugin)
    if not host.hooks_file:
        return None
    entries = {event: host.hook_entry(_line(host, event), matcher) for event, matcher in host.events}
    return Hooks(host.hooks_file, entries, dict(host.hooks_header), host.earlier_matchers)


def skill(host: Host) -> Piece:
    return OwnFile(f"{host.skills}/memloop/SKILL.md", "skill", "skill/SKILL.md")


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


def pieces(host: Host, workspace: Workspace, *, mcp: bool) -> list[Piece]:
    """All that `init` gives a host."""
    return [piece for piece in (hooks(host), skill(host), server(host, workspace) if mcp else None) if piece]


def _line(host: Host, event: str) -> str:
    """The hook's command. Keep it stable: Codex asks for trust again when it changes.

    `|| true` is for teammates without memloop: on a missing program, some hosts deny every command.
    """
    return f"memloop hook {host.name} {event} 2>/dev/null || true"
